// Browsing and searching the examples, beside the questions that lack one.

import { addingView } from "./adding.js";
import { get } from "./api.js";
import { kept, panel } from "./controls.js";
import { button, counted, el, exampleLink, runLink } from "./dom.js";
import { about, views } from "./state.js";

const AT_ONCE = 20;
const MOST = 1000;
const MOST_GAPS = 8;
const REASONS = { no_answer: "no answer", wrong: "marked wrong", warned: "had warnings" };

function item(example) {
  const fault = example.problem
    ? "Its file is broken"
    : example.warnings.length > 0 && "Vouches for no answer";
  return el(
    "li.entry",
    el(
      "p",
      exampleLink(example.id, example.question),
      " ",
      fault && el("span.badge.low", fault),
      " ",
      el("span.note", example.notes.join(" · ")),
    ),
    el("p.note", example.problem || example.explanation),
  );
}

async function gapsView() {
  const gaps = await get("/gaps");
  const gap = ({ runs: [latest], count }) =>
    el(
      "li.entry",
      el("p", runLink(latest.run_id, latest.question)),
      el("p.note", REASONS[latest.reason], count > 1 && ` · ${count} like it went badly`),
    );
  if (!gaps.length)
    return el("p.note", "None. A question that goes badly is listed here until an example covers it.");
  return [
    el(
      "p.note",
      "These went badly, and no example covers them. Open one, correct it, and keep the correction.",
    ),
    el("ul.list", gaps.slice(0, MOST_GAPS).map(gap)),
    gaps.length > MOST_GAPS && el("p.note", `And ${gaps.length - MOST_GAPS} rarer ones.`),
  ];
}

export async function examplesView() {
  const text = el("input", {
    type: "search",
    "aria-label": "Search the examples",
    placeholder: "Words or a question",
  });
  kept("examples words", text);
  const found = panel(async () => {
    const [words, limit] = [text.value.trim(), views.get("examples limit") ?? AT_ONCE];
    const { entries, count, similar } = await get("/entries", { words, limit });
    if (!count && !words)
      return el("p.note", "There are none yet. Ask a question, check its answer, and keep it.");
    const more =
      limit < MOST
        ? button("Show more", () => search(Math.min(3 * limit, MOST)))
        : el("p.note", "Search to find the others.");
    return [
      el("h2.label", counted(count, "example"), words && " with these words"),
      el("ul.list", entries.map(item)),
      count > entries.length && more,
      similar.length > 0 && [el("h2.label", "Closest in meaning"), el("ul.list", similar.map(item))],
    ];
  });
  const gaps = panel(gapsView);

  function search(limit) {
    views.set("examples limit", limit);
    found.load();
  }

  function onsubmit(event) {
    event.preventDefault();
    search();
  }

  gaps.load();
  return [
    el("h1", "Examples"),
    el(
      "p.note",
      "Questions with what is to be counted for them. One good example mends a whole kind of question.",
    ),
    !about.read_only && addingView(() => [found.load(), gaps.load()]),
    el(
      "div.beside",
      el("div", el("form.bar", { onsubmit }, text, el("button.plain", "Search")), await found.load()),
      el("section", el("h2.label", "Gaps"), gaps),
    ),
  ];
}
