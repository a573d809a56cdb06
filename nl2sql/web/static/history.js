// Past runs, the newest first, below those that wait.

import { get } from "./api.js";
import { kept, panel } from "./controls.js";
import { button, el, runLink, select } from "./dom.js";
import { isInHand, jobsWhere, server, sheet, views, watchValue } from "./state.js";

const FIRST_RUNS = 50;
const MOST_RUNS = 1000;
const STATUSES = { no_answer: "no answer", failed: "not finished" };
const MARKS = { "": "Any mark", right: "Marked right", wrong: "Marked wrong", none: "Not marked" };

function item(run) {
  const job = server.jobs.get(run.run_id);
  const when =
    run.started && new Date(run.started).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const status = isInHand(job) ? (job.place ? "Waiting" : "Running") : STATUSES[run.status];
  const name = run.question || run.sql || "A correction";
  const onchange = ({ target }) => sheet.pick(run.run_id, target.checked);
  const pick = el("input", {
    type: "checkbox",
    checked: sheet.has(run.run_id),
    onchange,
    "data-key": run.run_id,
  });
  pick.ariaLabel = `On the sheet: ${name}`;
  const anchor = runLink(run.run_id, name);
  anchor.dataset.key = `link ${run.run_id}`;
  return el(
    "li.entry.run",
    run.status === "answered" ? pick : el("span"),
    el("div", anchor, run.headline && el("p.figure", run.headline)),
    el(
      "span.note",
      [run.is_correction && "corrected", run.mark && `marked ${run.mark}`, status, when]
        .filter(Boolean)
        .join(" · "),
    ),
  );
}

export const runList = (runs) => el("ul.list", runs.map(item));

export async function historyView() {
  const text = el("input", {
    type: "search",
    "aria-label": "Search the history",
    placeholder: "Search past questions",
  });
  const mark = select(Object.entries(MARKS), "", { "aria-label": "Mark" });
  const inHand = () => jobsWhere((job) => isInHand(job) && ["ask", "correct"].includes(job.kind));
  kept("history words", text);
  kept("history mark", mark);

  const found = panel(async () => {
    const limit = views.get("history limit") ?? FIRST_RUNS;
    const isSearch = text.value.trim() || mark.value;
    const recorded = await get("/history", {
      limit,
      words: text.value,
      ...(mark.value && { mark: mark.value }),
    });
    const waiting = inHand().filter((job) => !isSearch && !recorded.some((run) => run.run_id === job.key));
    const runs = [...waiting.reverse().map((job) => ({ run_id: job.key, question: job.title })), ...recorded];
    if (!runs.length)
      return el("p.note", { role: "status" }, isSearch ? "Nothing matches." : "Nothing has been asked yet.");
    const more =
      limit < MOST_RUNS
        ? button("Show older ones", () => search(MOST_RUNS))
        : el("p.note", "These are the newest. Search to find older ones.");
    return [runList(runs), recorded.length === limit && more];
  });

  function search(limit) {
    views.set("history limit", limit);
    found.load();
  }

  function onsubmit(event) {
    event.preventDefault();
    search();
  }

  mark.addEventListener("change", onsubmit);
  watchValue(found, () => [server.jobs.size, inHand().map(({ key, state }) => [key, state])], found.load);
  return [
    el("h1", "History"),
    el("p.note", "Tick the answers that your story uses, to put them on the fact-check sheet."),
    el("form.bar", { onsubmit }, text, mark, el("button.plain", "Search")),
    await found.load(),
  ];
}
