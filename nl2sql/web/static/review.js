// Saying whether an answer was right, and keeping it as an example.

import { send } from "./api.js";
import { reporting } from "./controls.js";
import { button, el, exampleLink, outlet, warnings } from "./dom.js";
import { views } from "./state.js";

export function marksView(run, turn) {
  const said = outlet();
  const marks = Object.entries({ right: "Right", wrong: "Wrong" }).map(([mark, label]) => {
    const control = button(
      label,
      reporting(said, async () => {
        await send("PUT", `/runs/${run.run_id}/mark`, { mark });
        await turn.load();
      }),
    );
    control.ariaPressed = String(run.mark === mark);
    return control;
  });
  const blame = run.mark === "wrong" &&
    run.is_stored && [
      "It rested on ",
      exampleLink(run.stored.id, "an example"),
      ", which vouches for no answer until you correct this one and keep the correction.",
    ];
  return [el("div.actions", el("b", "Is this right?"), marks), blame && el("p.note", blame), said];
}

/** What it would replace is shown first, and only that very text is replaced. */
export function teachView(run, turn) {
  const { stored } = run;
  const key = `${run.run_id} taught`;
  const outcome = views.get(key) ?? {};
  if (!run.question || run.mark === "wrong") return null;
  if (run.is_stored) {
    const link = exampleLink(stored.id, "an example");
    const text = [
      el("p.saved", "Kept as ", link, "."),
      stored.lesson && el("p.note", "It teaches: ", stored.lesson),
    ];
    return (
      (outcome.warnings || run.corrects) &&
      el("div.teach", { role: "status" }, text, warnings(outcome.warnings ?? []))
    );
  }
  const said = outlet();
  const keep = reporting(said, async () => {
    const replacing = stored ? { replace: true, before: stored.text } : {};
    try {
      const added = await send("POST", "/examples", { run: run.run_id, ...replacing });
      views.set(key, { warnings: added.warnings });
    } catch (error) {
      if (error.status !== 409) throw error;
      views.set(key, { hasChanged: true });
    }
    await turn.load();
  });
  const label = run.corrects ? "Keep this correction" : "Keep as an example";
  const changed =
    "Someone changed the saved example after you opened this, so it was left as it is. Read it first.";
  return el(
    "div.teach",
    outcome.hasChanged && el("p.problem", { role: "alert" }, changed),
    el(
      "div.actions",
      button(label, keep, run.corrects ? "primary" : "plain"),
      el("span.note", "Then this question is answered this way, and similar ones follow it."),
    ),
    stored &&
      el("p.note", "It will replace ", exampleLink(stored.id, "the saved example"), ". ", stored.explanation),
    said,
  );
}
