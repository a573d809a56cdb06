// The answers that a story uses, and the fact-check sheet that is made of them.

import { download, get, withQuery } from "./api.js";
import { panel, reporting, textBox } from "./controls.js";
import { button, counted, el, field, fill, link, outlet, runLink } from "./dom.js";
import { sheet, watchValue } from "./state.js";

export function sheetToggle(runId) {
  const control = button("", () => sheet.pick(runId, !sheet.has(runId)));
  const show = () => fill(control, sheet.has(runId) ? "Take off the sheet" : "Add to the fact-check sheet");
  control.dataset.key = "sheet";
  return watchValue(show(), () => sheet.has(runId), show);
}

export const stillHolds = async (runId) => (await get(`/runs/${runId}`, { verify: true })).verification.holds;

/** For after a load. */
export async function sheetWarning() {
  const broken = (await figuresOf(sheet.runs(), new Map())).filter((run) => !run.holds).length;
  return (
    broken > 0 &&
    el(
      "p.problem",
      `${counted(broken, "figure")} on `,
      link("/sheet", "your sheet"),
      ` no longer hold${broken === 1 ? "s" : ""}.`,
    )
  );
}

/** One after another, as each runs a query. */
async function figuresOf(runIds, known) {
  for (const runId of runIds.filter((id) => !known.has(id))) {
    try {
      const run = await get(`/runs/${runId}/wording`);
      known.set(runId, { ...run, holds: await stillHolds(runId) });
    } catch (error) {
      if (![400, 404].includes(error.status)) throw error;
      known.set(runId, { run_id: runId, question: `Run ${runId}`, headline: error.message, warnings: [] });
    }
  }
  return runIds.map((id) => known.get(id));
}

function item(run, place) {
  const named = (text, act) => {
    const control = button(text, act, "quiet");
    control.ariaLabel = `${text}: ${run.question}`;
    control.dataset.key = `${text} ${run.run_id}`;
    return control;
  };
  const moveUp = () =>
    sheet.arrange(
      sheet
        .runs()
        .toSpliced(place, 1)
        .toSpliced(place - 1, 0, run.run_id),
    );
  const fault = run.mark === "wrong" ? "Marked wrong" : !run.holds && "No longer holds";
  return el(
    "li.entry",
    el("p", runLink(run.run_id, run.question || run.asked)),
    run.corrects && el("p.note", run.asked),
    el("p.figure", run.headline),
    el(
      "div.actions",
      el(fault ? "span.badge.low" : "span.badge.high", fault || "Still holds"),
      run.warnings.length > 0 && el("span.badge.medium", counted(run.warnings.length, "warning")),
      el("span.gap"),
      place > 0 && named("Move up", moveUp),
      named("Remove", () => sheet.pick(run.run_id, false)),
    ),
  );
}

export async function sheetView() {
  const title = textBox({
    value: sheet.title(),
    oninput: () => sheet.rename(title.value),
    "data-key": "title",
  });
  const [said, known] = [outlet(), new Map()];
  const onsubmit = reporting(said, async () => {
    const query = [...sheet.runs().map((id) => ["run", id]), ["title", title.value]];
    await download(withQuery("/report.html", query), "fact-check.html");
    return el("p", "Downloaded. Open fact-check.html to read or print it. It holds rows of your data.");
  });
  const form = el(
    "form.stack",
    { onsubmit },
    field("The story's name", title),
    el("div.actions", el("button.primary", "Download the sheet")),
  );
  const list = panel(async () => {
    const figures = await figuresOf(sheet.runs(), known);
    form.hidden = !figures.length;
    if (figures.length) return el("ol.list.figures", figures.map(item));
    return el(
      "p",
      "It has no answers yet. Add each one below its figure, or tick them in ",
      link("/runs", "History"),
      ".",
    );
  });
  watchValue(list, sheet.runs, list.load);
  return [
    el("h1", "Fact-check sheet"),
    el(
      "p.note",
      "One page for your editor: each figure, what was counted, its sources, and whether it still holds.",
    ),
    await list.load(),
    form,
    said,
  ];
}
