// One run of a conversation, from its wait in the queue to its answer.

import { answerView } from "./answer.js";
import { get } from "./api.js";
import { panel, reporting } from "./controls.js";
import { announce, button, el, outlet, redraw } from "./dom.js";
import { jobView } from "./job.js";
import { drafts, isInHand, jobsWhere, server, started, views, watchValue } from "./state.js";

export function turnView(runId, thread, hasEarlier) {
  const job = () => server.jobs.get(runId);
  const asked = () => started.get(runId)?.asked || job()?.title || "A correction";
  let run = null;
  let wasInHand = false;

  const turn = panel(async () => {
    if (isInHand(job())) {
      wasInHand = true;
      thread.name(runId, asked());
      return [el("h2.asked", asked()), jobView(runId, "Working on it…")];
    }
    run = await get(`/runs/${runId}/wording`).catch((error) =>
      error.status === 404 ? null : Promise.reject(error),
    );
    if (!run) return unanswered();
    thread.name(runId, run.question || run.asked);
    if (wasInHand) announce(`${run.headline} ${run.reason}`);
    wasInHand = false;
    if (views.get(`folded ${runId}`)) return folded();
    const isNew = hasEarlier && !(run.follows || run.corrects);
    return [
      isNew && el("p.note.subject", "A new question. It takes nothing from those above."),
      answerView(run, turn),
    ];
  }, "article.turn");

  function folded() {
    const show = button("Show", unfold, "quiet");
    show.ariaLabel = `Show the answer to: ${run.asked}`;
    return el(
      "div.folded",
      el("h2.asked", run.asked),
      el(
        "p",
        el("b", run.headline),
        " ",
        run.mark === "wrong" && el("span.marked.wrong", "Marked wrong"),
        " ",
        show,
      ),
    );
  }

  function unanswered() {
    const { asked: question, isCorrection } = started.get(runId) ?? {};
    const reason =
      job()?.error ?? "It is not on record. It was removed, or the server stopped before its turn.";
    const said = outlet();
    const again =
      question &&
      !isCorrection &&
      button(
        "Ask again",
        reporting(said, () => thread.askAgain(question)),
      );
    return [el("h2.asked", question ?? "An earlier question"), el("p.reason", reason), again, said];
  }

  function unfold() {
    views.set(`folded ${runId}`);
    turn.load();
  }

  // A correction marks it, and a measurement or other readings add to it.
  const ended = () =>
    jobsWhere((other) => other.about === runId && other.kind !== "ask" && !isInHand(other)).length;
  watchValue(turn, () => [isInHand(job()), ended()], turn.load);
  return Object.assign(turn, {
    runId,
    thread,
    canBuildOn: () => isInHand(job()) || run?.status === "answered" || Boolean(run?.question),
    /** Unless it is still to be read, or is being worked on. */
    fold() {
      const hasDraft = drafts.entries().some(([key]) => key.startsWith(runId));
      if (!run || hasDraft) return;
      views.set(`folded ${runId}`, true);
      redraw(turn, folded()); // At once, or the next turn would move after it was scrolled to.
    },
  });
}
