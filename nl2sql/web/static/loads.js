// Dropping files, and following each load to what it changed.

import { get, startJob, withQuery } from "./api.js";
import { panel } from "./controls.js";
import { announce, button, el, field, focusOn, lines, problem, runLink, select, warnings } from "./dom.js";
import { jobView } from "./job.js";
import { go } from "./places.js";
import { rowsView } from "./rows.js";
import { sheetWarning } from "./sheet.js";
import { about, changed, isInHand, jobIds, server, started, until, views, watchValue } from "./state.js";

export const ENCODINGS = [
  ["cp1252", "Windows, Western European"],
  ["latin-1", "Latin-1, which takes any file"],
  ["mac-roman", "Mac, Western European"],
  ["cp1250", "Windows, Central European"],
  ["cp1251", "Windows, Cyrillic"],
  ["cp1253", "Windows, Greek"],
  ["cp1254", "Windows, Turkish"],
  ["cp1256", "Windows, Arabic"],
  ["cp932", "Japanese"],
  ["gb18030", "Chinese, simplified"],
  ["utf-16", "UTF-16"],
];

/** The files that were sent, by their job's key, in case one must be sent again. A reload loses these. */
const files = new Map();
/** The keys of the loads to show, and those that never became a job. */
const loads = () => views.get("loads") ?? [];
const setLoads = (list) => changed(views.set("loads", list));
const without = (key) => loads().filter((load) => load.key !== key);

export const isLoading = () => loads().some(({ key }) => isInHand(server.jobs.get(key)));

/** What earlier loads said is cleared, unless it still wants an answer. */
function clearDone() {
  setLoads(
    loads().filter(({ key }) => isInHand(server.jobs.get(key)) || server.jobs.get(key)?.needs_encoding),
  );
}

export async function change(title, method, path, body) {
  const key = await startJob(method, path, body, { title });
  clearDone();
  setLoads([...loads(), { key }]);
  const place = document.querySelector(".loads");
  if (!place) return;
  focusOn(place);
  place.scrollIntoView({ block: "center" });
}

async function upload(file, name, encoding) {
  const sending = { key: String(Math.random()), title: name, since: performance.timeOrigin };
  const ending = (text) => text.split(".").at(-1).toLowerCase();
  setLoads([...loads(), sending]);
  try {
    if (file.size > about.max_upload_bytes)
      throw new Error(`The file is larger than the limit of ${about.max_upload_bytes / 1e6} MB.`);
    if (ending(file.name) !== ending(name))
      throw new Error(`The new version must be a .${ending(name)} file too.`);
    const key = await startJob("PUT", withQuery("/sources", { name, ...(encoding && { encoding }) }), file, {
      title: name,
    });
    files.set(key, file);
    setLoads([...without(sending.key), { key }]);
    await until(() => !isInHand(server.jobs.get(key))); // So that many files never fill the queue.
  } catch (error) {
    setLoads([...without(sending.key), { ...sending, error: error.message }]);
  }
}

async function uploadAll(given, name) {
  clearDone();
  document.querySelector(".loads")?.scrollIntoView({ block: "center" });
  for (const file of given) await upload(file, name ?? file.name);
}

/** With a `name`, the file that is chosen takes the place of that one. */
export function filePicker(label, name, kind) {
  const input = el("input", { type: "file", hidden: true, multiple: !name, accept: about.endings.join(",") });
  input.addEventListener("change", () => {
    uploadAll([...input.files], name);
    input.value = "";
  });
  return [input, button(label, () => input.click(), kind)];
}

export function dropView() {
  return el(
    "div.drop",
    el("p", "Drop spreadsheets here, or ", filePicker("Choose files", undefined, "primary")),
    el(
      "p.note",
      `CSV, Excel, ODS or JSON, up to ${about.max_upload_bytes / 1e6} MB. A file with the name of an earlier one updates it.`,
    ),
  );
}

// A file may be dropped anywhere. The browser would otherwise leave the page to show it.
for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", name === "dragover" && about.takes_files);
    if (name !== "drop" || !about.takes_files) return;
    if (location.pathname !== "/data") go("/data");
    uploadAll([...event.dataTransfer.files]);
  });
}

export function loadsView() {
  const view = panel(async () => {
    const isDone = !isLoading() && loads().some(({ key }) => server.jobs.get(key)?.state === "done");
    return [await Promise.all(loads().map(loadView)), isDone && (await sheetWarning())];
  }, "div.loads");
  view.load();
  return watchValue(
    view,
    () => loads().map((load) => [load, isInHand(server.jobs.get(load.key))]),
    view.load,
  );
}

async function loadView(load) {
  const job = server.jobs.get(load.key);
  const title = load.title ?? started.get(load.key)?.title;
  const shown = (...content) => el("div.load", el("p.title", title), content);
  if (load.error) return shown(problem({ message: `${load.error} Nothing was changed.` }));
  if (load.since === performance.timeOrigin) return shown(el("p.working", "Sending…"));
  if (load.since)
    return shown(problem({ message: "The page was closed while it was being sent. Drop it again." }));
  if (!job) return null;
  if (isInHand(job)) return shown(jobView(load.key, "Loading…"));
  if (job.needs_encoding && files.has(load.key)) return shown(encodingForm(load.key, title, job.error));
  if (job.error) return shown(problem({ message: job.error }));
  files.delete(load.key);
  announce(`Done: ${title}`);
  return updateView(title, await get(`/jobs/${jobIds.get(load.key)}`));
}

function encodingForm(key, name, reason) {
  const encoding = select(ENCODINGS, "", { "data-key": `encoding ${key}` });

  function onsubmit(event) {
    event.preventDefault();
    setLoads(without(key));
    upload(files.get(key), name, encoding.value);
  }

  const leave = button("Leave it out", () => setLoads(without(key)), "quiet");
  return el(
    "form.decision",
    { onsubmit },
    el(
      "p",
      { role: "alert" },
      reason,
      " How was it saved? If you are not sure, try the first two. You will see some of its letters afterwards.",
    ),
    el("div.fields", field("It was saved as", encoding), el("button.primary", "Read it that way"), leave),
  );
}

function updateView(name, { summary, warnings: texts, changes }) {
  const changeView = ({ title, lines: told, rows, run_id }) =>
    el(
      "div.entry",
      el("p", el("b", run_id ? runLink(run_id, title) : title)),
      lines(told.join("\n")),
      rows && rowsView(rows),
    );
  return el(
    "div.load",
    el("p", el("b", `${name}: `), "Done. ", summary),
    warnings(texts),
    changes.map(changeView),
  );
}
