// The ways to say what is wrong with an answer: its clauses, words, another reading, or SQL.

import { get, send, startJob } from "./api.js";
import { clausesView } from "./clauses.js";
import { codeBox, kept, reporting, sent, textBox } from "./controls.js";
import { button, el, field, lines, outlet, redraw } from "./dom.js";
import { jobView } from "./job.js";
import { isInHand, jobsWhere } from "./state.js";
import { triedView } from "./trying.js";

/** The parts, for the answer to lay out. Each gives a new answer below it. */
export function correcting(run, turn, canCorrect) {
  const path = `/runs/${run.run_id}`;

  /** `forget` drops the draft, once the server has taken it. */
  async function correct(correction, forget) {
    const kind = correction.follow_up ? "Follow-up" : "Correction";
    const asked = correction.text ? `${kind}: ${correction.text}` : kind;
    const runId = await startJob("POST", `${path}/correct`, correction, { asked, isCorrection: true });
    forget?.();
    turn.thread.add(runId);
  }

  const basis = el("p.note", run.basis);
  if (!canCorrect) return { explanation: [lines(run.explanation), basis], readings: readingsView(run) };
  return {
    explanation: clausesView(
      run.explanation,
      run.clauses,
      {
        key: `${run.run_id} clause`,
        choices: () => get(`${path}/choices`),
        values: (column, containing) => get(`${path}/values`, { column, containing }),
        apply: (edit, forget) => correct({ edit }, forget),
        action: "Correct the answer",
        applyFurther: (edit, forget) => correct({ edit, follow_up: true }, forget),
      },
      basis,
    ),
    redo: () => correct({ sql: run.sql_to_correct, follow_up: true }),
    words: wordsForm(run, correct),
    readings: readingsView(run, correct),
    sql: sqlForm(run, correct),
  };
}

function wordsForm(run, correct) {
  const label = run.status === "answered" ? "Say what is wrong" : "Say what you meant";
  const box = kept(
    `${run.run_id} words`,
    textBox({ "aria-label": label, placeholder: label, required: true }),
  );
  const said = outlet();
  const onsubmit = reporting(said, () => {
    const text = box.value;
    return correct({ text }, () => sent(box, text));
  });
  return [el("form.bar", { onsubmit }, box, el("button.plain", "Correct it")), said];
}

function readingsView(run, correct) {
  const said = outlet();
  const item = ({ difference, answer }, n) => {
    const take =
      correct &&
      button(
        "Use this reading",
        reporting(said, () => correct({ pick: n + 1 })),
      );
    return el("li", el("p", difference, " That gives: ", el("b", answer)), take);
  };
  if (run.alternatives.length > 0) {
    return el(
      "div.alternatives",
      el("h3.label", "Other readings"),
      el("ol", run.alternatives.map(item)),
      said,
    );
  }
  if (!correct || run.status !== "answered" || !run.question) return null;
  const place = el("div");
  const job = jobsWhere((one) => one.about === run.run_id && one.kind === "alternatives").at(-1);
  const drawing = (key) => jobView(key, "Looking for other readings…");
  const draw = async () => {
    const key = await startJob("POST", `/runs/${run.run_id}/alternatives`);
    redraw(place, drawing(key));
  };
  const offer = button("Look for other readings", reporting(said, draw));
  const outcome = job && el("span.note", job.error ?? "No other reading was found.");
  return [redraw(place, isInHand(job) ? drawing(job.key) : el("div.actions", offer, outcome)), said];
}

function sqlForm(run, correct) {
  const box = kept(`${run.run_id} sql`, codeBox(4), run.sql_to_correct);
  const said = outlet();
  const tryIt = async () =>
    triedView(await send("POST", "/drafts", { question: run.question || run.asked, sql: box.value }));
  const onsubmit = reporting(said, () => {
    const sql = box.value;
    return correct({ sql }, () => sent(box, sql));
  });
  return el(
    "form.stack",
    { onsubmit },
    field("The right query, in SQL", box),
    el(
      "div.actions",
      button("Try it", reporting(said, tryIt)),
      el("button.plain", "Correct with this query"),
    ),
    said,
  );
}
