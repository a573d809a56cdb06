// One run: its answer, how far to trust it, its rows, and where it came from.

import { about, download, get } from "./api.js";
import { chartView } from "./chart.js";
import { button, code, disclosure, el, exampleLink, outlet, reporting, warnings } from "./dom.js";
import { stepItem } from "./job.js";
import { reviewView } from "./review.js";
import { rowsView } from "./rows.js";
import { whyView } from "./why.js";

const LONGEST_HEADLINE = 50;

export function answerView(run, wording, ask) {
  const isAnswered = run.status === "answered";
  const isLong = wording.headline.length > LONGEST_HEADLINE;
  const canReview = !about.read_only && run.question && (run.status !== "failed" || wording.steps.length > 0);
  const forReader = { ...run, columns: run.labels.length ? run.labels : run.columns, texts: wording.rows };
  return el(
    "article",
    el("h1.asked", run.question || "A query typed by hand"),
    wording.headline && el(isLong ? "p.answer.long" : "p.answer", wording.headline),
    wording.reason && el("p.reason", wording.reason),
    (run.explanation || wording.basis) && countedView(run, wording),
    wording.band && confidenceLine(run, wording),
    wording.support && supportLine(run, wording),
    run.mark && el(`p.marked.${run.mark}`, `This answer was marked ${run.mark}.`),
    warnings(wording.warnings),
    run.alternatives.length > 0 && alternativesView(run.alternatives),
    wording.chart && chartView(wording.chart),
    isAnswered && downloadable(run, forReader, "rows", { csv: "Download CSV", xlsx: "Download for Excel" }),
    run.sql && el("section.sql", el("h2.label", "The query"), code(run.sql)),
    canReview && reviewView(run, wording, ask),
    el(
      "div.more",
      run.question &&
        disclosure(isAnswered ? "Why this answer?" : "The examples shown", whyView(run, wording.why)),
      isAnswered && disclosure("The records behind it", () => recordsView(run)),
      disclosure("Steps and record", [el("ol.steps", wording.steps.map(stepItem)), facts(wording.facts)]),
    ),
  );
}

function countedView(run, wording) {
  const lines = run.explanation ? run.explanation.split("\n") : [];
  return el(
    "section.counted",
    el("h2.label", "What was counted"),
    lines.map((line) => el("p", line)),
    wording.basis && el("p.note", wording.basis),
  );
}

function confidenceLine(run, wording) {
  return el("p.confidence", el(`span.badge.${run.confidence_band}`, wording.band), el("span", wording.confidence));
}

function alternativesView(alternatives) {
  const items = alternatives.map((other) => el("li", other.difference, " That gives: ", el("b", other.answer)));
  return el("section.alternatives", el("h2.label", "Other readings"), el("ol", items));
}

function supportLine(run, wording) {
  return el(
    "p.support",
    el(`span.badge.${run.support}`, run.supported_by ? "Supported" : "Unverified"),
    el("span", wording.support, " ", run.supported_by && exampleLink(run.supported_by, "See the example")),
  );
}

/** `labels` has a button's label for each ending. */
function downloadable(run, result, what, labels) {
  const said = outlet();
  const buttons = Object.entries(labels).map(([ending, label]) =>
    button(
      label,
      reporting(said, () => download(run.run_id, `${what}.${ending}`)),
    ),
  );
  return [rowsView(result, buttons), said];
}

async function recordsView(run) {
  const { records } = await get(`/runs/${run.run_id}`, { rows: true });
  return [
    el("p.note", "The rows of the database that this answer was worked out from."),
    warnings(records.warnings),
    downloadable(run, records, "records", { csv: "Download the records", xlsx: "The records for Excel" }),
  ];
}

function facts(named) {
  return el(
    "dl.facts",
    Object.entries(named).map(([name, fact]) => [el("dt", name), el("dd", fact)]),
  );
}
