// "Why this answer?": the examples that had a part in it, and how much each mattered.

import { startJob } from "./api.js";
import { reporting } from "./controls.js";
import { button, code, el, exampleLink, linked, outlet, problem, redraw } from "./dom.js";
import { jobView } from "./job.js";
import { isInHand, jobsWhere } from "./state.js";

const SIGNS = { kept: ["span", " "], removed: ["del", "−"], added: ["ins", "+"] };

export function whyView({ run_id, why: { summary, method, can_measure, examples, changes } }) {
  return el(
    "div.why",
    el(method ? "p.finding" : "p", linked(summary)),
    can_measure && measuring(run_id),
    el("ul.list", examples.map(exampleItem)),
    changes.length > 0 && [
      el("h3.label", "From the leading example's query (−) to the answer's (+)"),
      diff(changes),
    ],
    method && el("p.note", method),
  );
}

/** The answer is drawn again when the job ends. */
function measuring(runId) {
  const [place, said] = [el("div"), outlet()];
  const job = jobsWhere((one) => one.about === runId && one.kind === "influence").at(-1);
  const working = (key) => jobView(key, "Measuring each example's influence…");
  const measure = async () => void redraw(place, working(await startJob("POST", `/runs/${runId}/influence`)));
  const offer = el(
    "div.actions",
    button("Measure their influence", reporting(said, measure)),
    el("span.note", "It takes the model about as long as a few questions."),
  );
  return [
    redraw(place, isInHand(job) ? working(job.key) : [job?.error && problem({ message: job.error }), offer]),
    said,
  ];
}

function exampleItem(example) {
  const notes = [
    example.similarity !== null && `similarity ${example.similarity.toFixed(2)}`,
    example.pinned && "pinned",
    !example.is_stored && "supplied by nl2sql",
  ];
  const parts = (label, texts) =>
    texts.length > 0 &&
    el(
      "p.parts",
      label,
      texts.map((text) => el("code", text)),
    );
  return el(
    "li.entry",
    el(
      "p",
      example.is_stored ? exampleLink(example.id, example.question) : example.question,
      " ",
      el("span.note", notes.filter(Boolean).join(" · ")),
    ),
    example.effect_text && influenceBar(example),
    example.sql && code(example.sql),
    example.steps_text.map((text) => el("p.note", text)),
    parts("Made likelier:", example.supports),
    parts("Made less likely:", example.opposes),
  );
}

function influenceBar({ bar, effect, effect_text }) {
  const length = el(`div.${effect}`);
  length.style.width = `${100 * bar}%`;
  return el("div.influence", el("div.track", length), el("b", effect_text));
}

function diff(changes) {
  return el(
    "pre.diff",
    changes.map(({ change, text }) => el(SIGNS[change][0], `${SIGNS[change][1]} ${text}`)),
  );
}
