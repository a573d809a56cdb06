// A job while it lasts: its place in the queue, its progress and steps, and a way to cancel.

import { cancelJob } from "./api.js";
import { reporting } from "./controls.js";
import { button, code, el, fill, outlet } from "./dom.js";
import { jobIds, server, watch, watchValue } from "./state.js";

export function stepItem(step) {
  return el(
    step.failed ? "li.failed" : "li",
    el("p", step.title, " ", el("span.note", step.source)),
    step.input && code(step.input),
    el("p.note.observation", step.observation),
  );
}

function progressText({ label, done, total, unit }) {
  const megabytes = (bytes) => Math.round(bytes / 1e6).toLocaleString("en");
  if (unit === "B") return `Downloading: ${megabytes(done)}${total ? ` of ${megabytes(total)}` : ""} MB`;
  return total
    ? `${label}: ${Math.floor((100 * done) / total)}%`
    : `${label}: ${done.toLocaleString("en")} ${unit}`;
}

/** Its controls are made once, so that a press is never lost to a redrawing. */
export function jobView(key, doing) {
  const job = () => server.jobs.get(key);
  const [status, clock] = [el("p.working", { role: "status" }), el("span.note", { "aria-hidden": "true" })];
  const [bar, barText] = [el("progress", { "aria-label": "Progress" }), el("span.note")];
  const [progress, steps, said] = [el("div.progress", bar, barText), el("ul.doing"), outlet()];
  const cancel = button(
    "Cancel",
    reporting(said, () => cancelJob(key).then(() => el("p.note", "Cancelling…"))),
  );

  function update() {
    if (!job()) return;
    const { state, place, seconds, kind, progress: now } = job();
    const text = state === "waiting" ? `Waiting. You are number ${place} in the queue.` : doing;
    if (status.textContent !== text) fill(status, text);
    fill(clock, seconds > 0 && `${seconds} s`);
    cancel.hidden = !jobIds.get(key) || (kind === "load" && state === "running");
    progress.hidden = !now;
    if (!now) return;
    fill(barText, progressText(now));
    now.total ? (bar.value = now.done / now.total) : bar.removeAttribute("value");
  }

  const told = () => [...(job()?.notices ?? []), ...(job()?.steps ?? []).map((step) => `${step.title}.`)];
  const showSteps = () =>
    fill(
      steps,
      told().map((text) =>
        el("li.note", text.replace(/^Loading (.+)\.$/, "This takes longer, as $1 is loaded first.")),
      ),
    );
  const view = el("div.job", el("div.actions", status, clock, cancel), progress, steps, said);
  update();
  showSteps();
  return watch(watchValue(view, told, showSteps), update);
}
