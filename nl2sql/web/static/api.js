// Talking to the server.

import { about, changed, isInHand, jobIds, jobsWhere, server, started } from "./state.js";

const TOKEN = "nl2sql-token";
const UNREACHABLE = "The server cannot be reached. Check that nl2sql is still running.";
/** The status of a request that the server never got. */
export const UNREACHED = 0;
const BUSY_POLL = 300;
const IDLE_POLL = 3000;

export async function connect(token) {
  if (token) localStorage.setItem(TOKEN, token);
  Object.assign(about, await get("/about"));
  await pollJobs();
}

export function signOut() {
  for (const key of Object.keys(localStorage)) if (key.startsWith("nl2sql-")) localStorage.removeItem(key);
  sessionStorage.clear();
  location.assign("/");
}

const failure = (message, status) => Object.assign(new Error(message), { status });

async function request(method, path, body, headers = {}) {
  const token = localStorage.getItem(TOKEN);
  if (token) headers.Authorization = `Bearer ${token}`;
  if (body && !(body instanceof Blob)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(`/api/v1${path}`, { method, headers, body }).catch(() =>
    Promise.reject(failure(UNREACHABLE, UNREACHED)),
  );
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("tokenrefused"));
  // A proxy answers in its own way.
  const own =
    response.status === 413
      ? failure("It is larger than the proxy allows.", 413)
      : failure(UNREACHABLE, UNREACHED);
  const { error } = await response.json().catch(() => Promise.reject(own));
  const wait = response.headers.get("Retry-After");
  throw failure(wait ? `${error} Try again in about ${wait} s.` : error, response.status);
}

/** JavaScript would round a long number, such as an id, into another one. It stays text. */
function parse(text) {
  return JSON.parse(text, (key, value, context) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) ? (context?.source ?? `≈${value}`) : value,
  );
}

export async function send(method, path, body, headers) {
  const text = await (await request(method, path, body, headers)).text();
  return text && parse(text);
}

export const withQuery = (path, query) => (query ? `${path}?${new URLSearchParams(query)}` : path);
export const get = (path, query) => send("GET", withQuery(path, query));

/** Not a plain link, which could neither carry the token nor show a failure. */
export async function download(path, name) {
  const anchor = document.createElement("a");
  anchor.href = URL.createObjectURL(await (await request("GET", path)).blob());
  anchor.download = name;
  anchor.click();
  setTimeout(() => URL.revokeObjectURL(anchor.href), 60_000);
}

/** The job goes on without this page. `told` is kept with it, and its key is returned. */
export async function startJob(method, path, body, told = {}) {
  const { job_id, key } = await send(method, path, body, { Prefer: "respond-async" });
  jobIds.set(key, job_id);
  started.set(key, told);
  await pollJobs();
  return key;
}

export async function cancelJob(key) {
  await send("DELETE", `/jobs/${jobIds.get(key)}`).catch(
    (error) => error.status === 404 || Promise.reject(error),
  );
  await pollJobs();
}

let polls = 0;
let lastHeard = 0;
let nextPoll;

async function pollJobs() {
  const poll = ++polls;
  const [jobs, error] = await get("/jobs").then(
    (found) => [found, null],
    (error) => [null, error],
  );
  if (poll < lastHeard) return; // A later poll has been answered, and may know of a newer job.
  lastHeard = poll;
  server.failure = error;
  if (jobs) server.jobs = new Map(jobs.map((job) => [job.key, job]));
  clearTimeout(nextPoll);
  if (error?.status !== 401)
    nextPoll = setTimeout(pollJobs, jobs && jobsWhere(isInHand).length ? BUSY_POLL : IDLE_POLL);
  changed();
}
