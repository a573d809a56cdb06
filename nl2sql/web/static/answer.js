// One answer: its figure, what was counted, how far to trust it, its rows, and where it came from.

import { download, get, withQuery } from "./api.js";
import { chartView } from "./chart.js";
import { disclosure, panel, reporting } from "./controls.js";
import { correcting } from "./correcting.js";
import { button, code, el, exampleLink, lines, linked, outlet, warnings } from "./dom.js";
import { stepItem } from "./job.js";
import { marksView, teachView } from "./review.js";
import { rowsView } from "./rows.js";
import { sheetToggle, stillHolds } from "./sheet.js";
import { about } from "./state.js";
import { whyView } from "./why.js";

const LONGEST_HEADLINE = 50;

export function answerView(run, turn) {
  const isAnswered = run.status === "answered";
  const isOneFigure = run.rows.rows.length === 1 && run.rows.headings.length === 1;
  const canCorrect = !about.read_only && run.status !== "failed" && Boolean(isAnswered || run.question);
  const ways = correcting(run, turn, canCorrect);
  const more = (name, title, content) => disclosure(`${run.run_id} ${name}`, title, content);
  const said = outlet();
  const files = [
    downloadButton("Download CSV", said, run, "rows.csv"),
    downloadButton("Download for Excel", said, run, "rows.xlsx"),
  ];
  const askAgain = reporting(said, () => turn.thread.askAgain(run.question));
  return [
    el("h2.asked", run.asked),
    run.corrects && el("p.note.of", "To: ", run.question),
    el(run.headline.length > LONGEST_HEADLINE ? "p.answer.long" : "p.answer", run.headline),
    run.reason && el("p.reason", linked(run.reason)),
    run.mark === "wrong" && el("p.marked.wrong", "This answer was marked wrong."),
    run.data_changed && changedView(run, ways.redo),
    isAnswered && run.change && el("div.change", lines(run.change)),
    isAnswered && el("section.counted", el("h3.label", "What was counted"), ways.explanation),
    run.band_text && badged("confidence", run.band, run.band_text, linked(run.confidence)),
    run.support && supportLine(run),
    warnings(run.warnings),
    isAnswered && canCorrect && run.corrects && teachView(run, turn),
    run.chart_is_held &&
      el("p.note", "There is no chart while it has a warning. If you find it right, mark it so."),
    run.chart && chartView(run.chart, run.run_id),
    isAnswered && (isOneFigure ? null : rowsView(run.rows, `${run.run_id} rows`)),
    isAnswered && el("div.actions", sheetToggle(run.run_id), files),
    run.status === "failed" &&
      run.question &&
      !run.is_open &&
      el("div.actions", button("Ask again", askAgain)),
    said,
    (canCorrect || run.alternatives.length > 0) &&
      el(
        "section.review",
        isAnswered && canCorrect && marksView(run, turn),
        ways.words,
        ways.readings,
        isAnswered && canCorrect && !run.corrects && teachView(run, turn),
      ),
    el(
      "div.more",
      isAnswered && more("records", "The records behind it", () => recordsView(run)),
      run.question && more("why", isAnswered ? "Why this answer?" : "The examples shown", whyView(run)),
      (run.sql || canCorrect) && more("sql", "The SQL", [run.sql && code(run.sql), ways.sql]),
      more("steps", "Steps and record", [el("ol.steps", run.steps.map(stepItem)), facts(run.facts)]),
    ),
  ];
}

/** The query is run again, as most changes to the data leave most figures as they were. */
function changedView(run, redo) {
  const said = outlet();
  const view = panel(async () => {
    if (await stillHolds(run.run_id)) return null;
    return el(
      "div.decision",
      el("p", el("b", "This no longer holds."), " The data has changed since it was worked out."),
      redo && el("div.actions", button("Work it out again", reporting(said, redo))),
      said,
    );
  });
  view.load();
  return view;
}

const badged = (kind, band, badge, text) =>
  el(`p.${kind}`, el(`span.badge.${band}`, badge), el("span", text));

function supportLine({ supported_by: example, support }) {
  const text = [support, " ", example && exampleLink(example, "See the example")];
  return example
    ? badged("support", "high", "Supported", text)
    : badged("support", "medium", "Unverified", text);
}

function downloadButton(label, said, { run_id }, file, query) {
  const path = withQuery(`/runs/${run_id}/${file}`, query);
  return button(
    label,
    reporting(said, () => download(path, `${run_id}-${file}`)),
  );
}

async function recordsView(run) {
  const { rows, shown, warnings: texts } = await get(`/runs/${run.run_id}/records`);
  const said = outlet();
  return [
    el("p.note", "The rows of the data that this answer was worked out from."),
    warnings(texts),
    rowsView(rows, `${run.run_id} records shown`, [
      downloadButton("Download the records", said, run, "records.csv", { shown }),
      downloadButton("The records for Excel", said, run, "records.xlsx", { shown }),
    ]),
    said,
  ];
}

function facts(named) {
  return el(
    "dl.facts",
    Object.entries(named).map(([name, fact]) => [el("dt", name), el("dd", fact)]),
  );
}
