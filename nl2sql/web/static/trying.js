// What came of trying an example before it is stored.

import { el, lines, problem, warnings } from "./dom.js";
import { rowsView } from "./rows.js";

export function triedView(tried, { isExplained = false } = {}) {
  return [
    tried.problems.map((message) => problem({ message })),
    !isExplained && el("div.counted", lines(tried.explanation)),
    warnings(tried.warnings),
    tried.rows && rowsView(tried.rows),
  ];
}
