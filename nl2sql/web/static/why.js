// "Why this answer?": the examples that had a part in it, and how much each mattered.

import { button, code, el, exampleLink, fill, focusOn, problem } from "./dom.js";
import { runJob } from "./job.js";

const SIGNS = { kept: ["span", " "], removed: ["del", "−"], added: ["ins", "+"] };

export function whyView(run, why) {
  const view = el("div.why");
  const progress = el("div");
  const offer = el(
    "div.actions",
    button("Measure their influence", measure),
    el("span.note", "It takes the model about as long as a few questions."),
  );

  async function measure() {
    offer.hidden = true;
    const job = runJob(
      progress,
      `/runs/${run.run_id}/influence`,
      null,
      "Measuring each example's influence…",
    );
    focusOn(progress);
    try {
      show((await job).wording.why);
      focusOn(view.firstChild);
    } catch (error) {
      fill(progress, problem(error));
      offer.hidden = false;
    }
  }

  function show({ summary, method, can_measure, examples, changes }) {
    fill(
      view,
      el(method ? "p.finding" : "p", summary),
      can_measure && [offer, progress],
      el(
        "ul.list",
        examples.map((example) => exampleItem(example, run.sql_source === "model")),
      ),
      changes.length > 0 && [
        el("h2.label", "From the leading example's query (−) to the answer's (+)"),
        diff(changes),
      ],
      method && el("p.note", method),
    );
  }

  show(why);
  return view;
}

function exampleItem(example, isMeasured) {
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
    isMeasured && example.influence !== null && influenceBar(example),
    example.sql && code(example.sql),
    example.steps_text.map((text) => el("p.note", text)),
    parts("Made likelier:", example.supports),
    parts("Made less likely:", example.opposes),
  );
}

function influenceBar({ bar, effect, effect_text, influence }) {
  const length = el(`div.${effect ?? "little"}`);
  length.style.width = `${100 * bar}%`;
  const figure = influence.toLocaleString("en", {
    signDisplay: "exceptZero",
    minimumFractionDigits: 1,
    maximumFractionDigits: 1,
  });
  return el(
    "div.influence",
    el("div.track", length),
    el("span", el("b", effect_text), " ", el("span.note", figure)),
  );
}

function diff(changes) {
  return el(
    "pre.diff",
    changes.map(({ change, text }) => el(SIGNS[change][0], `${SIGNS[change][1]} ${text}`)),
  );
}
