// A result as a table. A number is written as the server says, or else as it is stored.

import { button, counted, el, fill, focusOn } from "./dom.js";

const FIRST_ROWS = 10;
const MORE_ROWS = 200;
const LONGEST_CELL = 500;

function cell(value, tag, text = String(value)) {
  if (value === null) return el(tag, el("span.missing", "empty"));
  if (typeof value === "number" && text !== String(value)) return el(tag, { title: value }, text);
  return el(tag, text.length > LONGEST_CELL ? `${text.slice(0, LONGEST_CELL)}…` : text);
}

/** `controls` go below it, beside the count. */
export function rowsView({ columns, rows, texts, truncated }, controls) {
  const kinds = columns.map((_, n) => (rows.some((row) => typeof row[n] === "string") ? "text" : "number"));
  const body = el("tbody");
  const count = el("span.note");
  const more = button("Show more", () => show(MORE_ROWS));

  function show(number) {
    const shown = body.childElementCount;
    for (const [place, row] of rows.slice(shown, shown + number).entries()) {
      body.append(
        el(
          "tr",
          row.map((value, n) => cell(value, `td.${kinds[n]}`, texts?.[shown + place][n])),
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
