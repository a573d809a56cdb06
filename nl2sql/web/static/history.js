// Past runs, the newest first.

import { get } from "./api.js";
import { button, el, link, outlet, reporting } from "./dom.js";

const FIRST_RUNS = 50;
const MOST_RUNS = 1000;
const STATUSES = { no_answer: "no answer", failed: "not finished" };
const MARKS = { "": "Any mark", right: "Marked right", wrong: "Marked wrong", none: "Not marked" };

export function runList(runs) {
  const item = (run) => {
    const when = new Date(run.started).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    const notes = [run.mark && `marked ${run.mark}`, STATUSES[run.status], when].filter(Boolean);
    return el(
      "li.entry.run",
      link(`/runs/${run.run_id}`, run.question || run.sql),
      el("span.note", notes.join(" · ")),
    );
  };
  return el("ul.list", runs.map(item));
}

export async function historyView() {
  const text = el("input", {
    type: "search",
    "aria-label": "Search the history",
    placeholder: "Search past questions",
  });
  const mark = el(
    "select",
    { "aria-label": "Mark" },
    Object.entries(MARKS).map(([value, name]) => el("option", { value }, name)),
  );
  const found = outlet();

  async function list(limit) {
    const runs = await get("/runs", {
      limit,
      containing: text.value,
      ...(mark.value && { mark: mark.value }),
    });
    if (!runs.length)
      return el("p.note", text.value || mark.value ? "Nothing matches." : "Nothing has been asked yet.");
    const more =
      limit < MOST_RUNS
        ? button(
            "Show older ones",
            reporting(found, () => list(MOST_RUNS)),
          )
        : el("p.note", "These are the newest. Search to find older ones.");
    return [runList(runs), runs.length === limit && more];
  }

  const search = reporting(found, () => list(FIRST_RUNS));
  mark.addEventListener("change", search);
  await search();
  return [
    el("h1", "History"),
    el("form.bar", { onsubmit: search }, text, mark, el("button.plain", "Search")),
    found,
  ];
}
