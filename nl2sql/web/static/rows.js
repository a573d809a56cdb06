// Rows as a table.

import { button, counted, el, fill, focusOn } from "./dom.js";
import { views } from "./state.js";

const FIRST_ROWS = 10;
const MORE_ROWS = 200;
const PADDING = 10; // Of a cell, which may be cut off.

/** `key` remembers how many are shown. `controls` go below, beside the count. */
export function rowsView({ headings, are_numbers, rows, exact, truncated, total: whole }, key, controls) {
  const kinds = are_numbers.map((isNumber) => (isNumber ? "number" : "text"));
  const body = el("tbody");
  const count = el("span.note");
  const more = button("Show more", () => show(body.childElementCount + MORE_ROWS));

  function cell(text, n, place) {
    const content = text === null ? el("span.missing", "empty") : el("span", text);
    return el(`td.${kinds[n]}`, { title: exact[place][n] }, content);
  }

  function show(number) {
    for (let place = body.childElementCount; place < Math.min(number, rows.length); place++) {
      body.append(
        el(
          "tr",
          rows[place].map((text, n) => cell(text, n, place)),
        ),
      );
    }
    const isWhole = body.childElementCount === rows.length;
    const total = `${truncated && !whole ? "more than " : ""}${counted(whole ?? rows.length, "row")}`;
    const part = (truncated || !isWhole) && `The first ${body.childElementCount.toLocaleString("en")} of `;
    // Some columns may be out of sight, to the side.
    fill(count, part, total, headings.length > 2 && `, ${counted(headings.length, "column")}`);
    if (isWhole && more === document.activeElement) focusOn(count);
    more.hidden = isWhole;
    if (key && number > 2 * FIRST_ROWS) views.set(key, number);
    veilCutFigures();
  }

  /** At the edge of a table that scrolls, 2378827 would read as 2378. Such a column shows dots until it is whole. */
  function veilCutFigures() {
    const edges = scrolls.getBoundingClientRect();
    head.childNodes.forEach((heading, n) => {
      const { left, right } = heading.getBoundingClientRect();
      const isCut =
        (left < edges.left - PADDING || right > edges.right + PADDING) && right - left < edges.width;
      if (heading.veiled === `${isCut} ${body.childElementCount}`) return;
      heading.veiled = `${isCut} ${body.childElementCount}`;
      for (const row of body.children)
        row.children[n].classList.toggle("cut", isCut && /\d/.test(row.children[n].textContent));
    });
  }

  const head = el(
    "tr",
    headings.map((name, n) => el(`th.${kinds[n]}`, { scope: "col" }, name)),
  );
  const scrolls = el(
    "div.scrolls",
    { tabindex: 0, role: "group", "aria-label": "Rows", onscroll: veilCutFigures },
    el("table", el("thead", head), body),
  );
  new ResizeObserver(veilCutFigures).observe(scrolls);
  show(views.get(key) ?? (rows.length <= 1.5 * FIRST_ROWS ? rows.length : FIRST_ROWS));
  return el("div.rows", scrolls, el("div.actions", count, more, controls));
}
