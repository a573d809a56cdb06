// A column's values, to tick: its commonest, or those that hold some text.

import { panel } from "./controls.js";
import { button, counted, el } from "./dom.js";

const FIRST_VALUES = 8;
const isSame = (one, other) => String(one) === String(other);

/** Those that are ticked always show. */
export function valueList(edit, editing, change) {
  const search = el("input", { type: "search", "aria-label": "Find a value", placeholder: "Find a value" });
  const isTicked = (value) => edit.values.some((other) => isSame(other, value));
  let limit = FIRST_VALUES;
  let typing;

  function item({ value, rows }) {
    const others = () => edit.values.filter((other) => !isSame(other, value));
    const onchange = ({ target }) => change({ values: [...others(), ...(target.checked ? [value] : [])] });
    const box = el("input", {
      type: "checkbox",
      checked: isTicked(value),
      onchange,
      "data-key": `value ${value}`,
    });
    return el("label", box, el("span", String(value)), rows && el("span.note", counted(rows, "row")));
  }

  function showMore() {
    limit = Infinity;
    list.load();
  }

  const list = panel(async () => {
    const found = await editing.values(edit.column, search.value.trim());
    const shown = found.filter(({ value }, n) => n < limit || isTicked(value));
    const others = edit.values.filter((value) => !shown.some((one) => isSame(one.value, value)));
    return [
      [...others.map((value) => ({ value })), ...shown].map(item),
      !found.length && el("p.note", "No value has that text."),
      shown.length < found.length && button("More values", showMore, "quiet"),
    ];
  }, "div.values");
  search.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(list.load, 200);
  });
  search.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  list.load();
  return el("fieldset", el("legend", "Values, with their rows in the whole table"), search, list);
}
