// Talking to the server.

const TOKEN = "nl2sql-token";
const UNREACHABLE = "The server cannot be reached. Check that nl2sql serve is still running.";

/** The workspace's name, and whether it is read-only. */
export const about = {};

export async function connect(token) {
  if (token) localStorage.setItem(TOKEN, token);
  try {
    Object.assign(about, await get("/about"));
  } catch (error) {
    if (error.status === 401) localStorage.removeItem(TOKEN);
    throw error;
  }
}

const failure = (message, status) => Object.assign(new Error(message), { status });

async function request(method, path, body, accept = "application/json") {
  const headers = { Accept: accept };
  const token = localStorage.getItem(TOKEN);
  if (token) headers.Authorization = `Bearer ${token}`;
  if (body) headers["Content-Type"] = "application/json";
  const response = await fetch(`/api/v1${path}`, {
    method,
    headers,
    body: body && JSON.stringify(body),
  }).catch(() => Promise.reject(failure(UNREACHABLE)));
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  const wait = response.headers.get("Retry-After");
  throw failure(wait ? `${error} Try again in about ${wait} s.` : error, response.status);
}

/** JavaScript would round a long number, such as an id, into another one. */
function parse(text) {
  return JSON.parse(text, (key, value, context) => {
    if (!Number.isInteger(value) || Number.isSafeInteger(value)) return value;
    if (!context) return `≈${value}`; // An older browser does not give the digits as they were sent.
    return /^-?\d+$/.test(context.source) ? BigInt(context.source) : value;
  });
}

export async function send(method, path, body) {
  const text = await (await request(method, path, body)).text();
  return text && parse(text);
}

export const get = (path, query) => send("GET", query ? `${path}?${new URLSearchParams(query)}` : path);

/** Start work that needs the model, pass on each event, and return the last. */
export async function follow(path, body, onEvent) {
  const response = await request("POST", path, body, "application/x-ndjson");
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const { done, value } = await reader.read().catch(() => ({ done: true }));
    if (done) throw failure(UNREACHABLE);
    const lines = value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    for (const event of lines.map(parse)) {
      if (event.event === "done") return event;
      if (event.event === "error") throw failure(event.error, event.status);
      onEvent(event);
    }
  }
}

/** Not a plain link, which could neither carry the token nor show a failure. */
export async function download(runId, file) {
  const response = await request("GET", `/runs/${runId}/${file}`, null, "*/*");
  const anchor = document.createElement("a");
  anchor.href = URL.createObjectURL(await response.blob());
  anchor.download = `${runId}-${file}`;
  anchor.click();
  setTimeout(() => URL.revokeObjectURL(anchor.href), 60_000);
}
