// Work for the model while it lasts: the place in the queue, the steps so far, and a way to cancel.

import { follow, send } from "./api.js";
import { button, code, el, fill } from "./dom.js";

export function stepItem(step) {
  return el(
    step.failed ? "li.failed" : "li",
    el("p", step.title, " ", el("span.note", step.source)),
    step.input && code(step.input),
    el("p.note.observation", step.observation),
  );
}

/** Shows the job in `place` until it ends, and returns its last event. */
export async function runJob(place, path, body, doing = "Working on it…") {
  const status = el("p.working", { role: "status" }, "Sending…");
  const clock = el("span.note", { "aria-hidden": "true" });
  const steps = el("ol.steps");
  const began = Date.now();
  const ticking = setInterval(() => fill(clock, `${Math.round((Date.now() - began) / 1000)} s`), 1000);
  const say = (text) => isCancelled || fill(status, text);
  let jobId = null;
  let isCancelled = false;

  function cancel() {
    say("Cancelling…");
    isCancelled = true;
    // If this fails, the job has ended or the server has gone, and the job's own stream says which.
    if (jobId) send("DELETE", `/jobs/${jobId}`).catch(() => {});
  }

  function onEvent(event) {
    if (event.job_id && !jobId) {
      jobId = event.job_id;
      if (isCancelled) cancel();
    }
    if (event.event === "queued") say(`The model is busy. You are number ${event.place} in the queue.`);
    if (event.event === "started") say(doing);
    if (event.event === "notice") {
      // A notice stays in view long after the loading has ended.
      const text = event.text.replace(/^Loading (.+)\.$/, "This one takes longer, as $1 is loaded first.");
      steps.append(el("li.notice.note", text));
    }
    if (event.event === "step") steps.append(stepItem(event.wording));
  }

  fill(place, el("section.job", el("div.actions", status, clock, button("Cancel", cancel)), steps));
  try {
    return await follow(path, body, onEvent);
  } finally {
    clearInterval(ticking);
    fill(place);
  }
}
