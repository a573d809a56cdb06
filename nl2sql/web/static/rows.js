// A result as a table. Numbers get no separators, which would spoil a year or an id.

import { button, counted, el, fill, focusOn } from "./dom.js";

const FIRST_ROWS = 10;
const MORE_ROWS = 200;
const LONGEST_CELL = 500;

function cell(value, tag) {
  if (value === null) return el(tag, el("span.missing", "empty"));
  if (typeof value === "number" && !Number.isInteger(value)) {
    // As many digits as the answer's words have. The download has them all.
    return el(tag, { title: value }, String(Number(value.toPrecision(Math.abs(value) < 1e6 ? 8 : 15))));
  }
  const text = String(value);
  return el(tag, text.length > LONGEST_CELL ? `${text.slice(0, LONGEST_CELL)}…` : text);
}

/** `controls` go below it, beside the count. */
export function rowsView({ columns, rows, truncated }, controls) {
  const kinds = columns.map((_, n) => (rows.some((row) => typeof row[n] === "string") ? "text" : "number"));
  const body = el("tbody");
  const count = el("span.note");
  const more = button("Show more", () => show(MORE_ROWS));

  function show(number) {
    const shown = body.childElementCount;
    for (const row of rows.slice(shown, shown + number)) {
      body.append(
        el(
          "tr",
          row.map((value, n) => cell(value, `td.${kinds[n]}`)),
        ),
      );
    }
    const total = `${truncated ? "more than " : ""}${counted(rows.length, "row")}`;
    const isWhole = body.childElementCount === rows.length;
    const part = (truncated || !isWhole) && `The first ${body.childElementCount.toLocaleString("en")} of `;
    // Some columns may be out of sight, to the side.
    fill(count, part, total, columns.length > 2 && `, ${counted(columns.length, "column")}`);
    if (isWhole && more === document.activeElement) focusOn(count);
    more.hidden = isWhole;
  }

  show(rows.length <= 1.5 * FIRST_ROWS ? rows.length : FIRST_ROWS);
  const head = el(
    "thead",
    el(
      "tr",
      columns.map((name, n) => el(`th.${kinds[n]}`, { scope: "col" }, name)),
    ),
  );
  return el(
    "section.rows",
    el("div.scrolls", { tabindex: 0, role: "region", "aria-label": "Rows" }, el("table", head, body)),
    el("div.actions", count, more, controls),
  );
}
