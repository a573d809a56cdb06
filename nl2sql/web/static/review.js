// Saying whether an answer was right, and keeping it as an example.

import { send } from "./api.js";
import { kept, reporting, sent, textBox } from "./controls.js";
import { button, el, exampleLink, field, outlet, warnings } from "./dom.js";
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
  if (run.is_stored || outcome.under) {
    const text = [
      el("p.saved", "Kept as ", exampleLink(outcome.under ?? stored.id, "an example"), "."),
      run.is_stored && stored.lesson && el("p.note", "It teaches: ", stored.lesson),
    ];
    return (
      (outcome.warnings || run.corrects) &&
      el("div.teach", { role: "status" }, text, warnings(outcome.warnings ?? []))
    );
  }
  // A correction may have made it the answer to another question than the one that was asked.
  const question = kept(`${run.run_id} question`, textBox(), run.question_to_keep);
  const said = outlet();
  const keep = reporting(said, async () => {
    const isReworded = question.value !== run.question_to_keep;
    const replacing = stored && !isReworded ? { replace: true, before: stored.text } : {};
    try {
      const added = await send("POST", "/examples?for_reader=true", {
        run: run.run_id,
        question: question.value,
        ...replacing,
      });
      views.set(key, { warnings: added.warnings, under: isReworded ? added.id : undefined });
      sent(question);
    } catch (error) {
      if (error.status !== 409) throw error;
      if (isReworded)
        throw new Error("That question has an example already. Change that one, under Examples.");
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
    (run.corrects || run.follows) && field("The question that it answers", question),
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
