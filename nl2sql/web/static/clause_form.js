// The form that changes, drops or adds one clause. It offers only what the server says may be done.

import { panel, reporting, textBox } from "./controls.js";
import { button, counted, el, field, outlet, redraw, select } from "./dom.js";
import { drafts } from "./state.js";

const TITLES = {
  filter: "Count only the rows where…",
  measure: "Work out…",
  group: "Give one line for each…",
  order: "Sort by…",
  limit: "Keep the first few",
  source: "Count each thing once",
};
const HOW_LABELS = { filter: "Test", measure: "Figure", group: "By its", order: "Order", source: "How" };
const HOW_TEXTS = {
  share: "percentage of rows where it is",
  count: "count of rows",
  "count different": "count of different values",
};
const OF_TWO = ["minus", "divided by", "as a percentage of"];
const OF_A_FIGURE = {
  filter: ["over", "at least", "under", "at most", "is", "between"],
  order: ["highest first", "lowest first"],
};
const LISTED = ["is", "is not", "share"];
const TYPED = ["over", "at least", "under", "at most", "contains", "does not contain"];
const AS_IT_IS = ["", "(as it is)"];

export function clauseForm(choices, editing, close) {
  const draft = drafts.get(editing.key);
  const [, step = "", kind] = draft.clause.match(/^(step\d+\.)?([a-z]+)/);
  const clause = choices.clauses.find(({ id }) => id === draft.clause);
  const figures = choices.clauses
    .filter(({ id }) => OF_A_FIGURE[kind] && id.startsWith(`${step}measure`))
    .map(({ id, text }) => ({ id, heading: `In the answer: ${text}`, holds: "numbers", hows: OF_A_FIGURE }));
  const columns = [...(choices.columns[step] ?? []), ...figures];
  const firstColumn = clause
    ? (clause.column ?? "")
    : ((kind === "order" && figures.at(-1)) || columns[0])?.id;
  const edit = { column: firstColumn, how: clause?.how ?? "", values: clause?.values ?? [], ...draft };
  const [fields, said] = [el("div.fields"), outlet()];
  const column = () => columns.find(({ id }) => id === edit.column);

  function hows() {
    const allowed = clause?.hows ?? (kind === "source" ? ["each once"] : null);
    const suited = column()?.hows[kind] ?? allowed ?? [];
    return suited.filter((how) => how !== "drop" && (!allowed || allowed.includes(how)));
  }

  function change(changes) {
    drafts.set(editing.key, Object.assign(edit, changes));
  }

  function picker(label, name, options, reset = () => ({})) {
    function onchange({ target }) {
      change({ [name]: target.value, ...reset(target.value) });
      show();
    }
    return field(label, select(options, edit[name], { onchange, "data-key": name }));
  }

  function typed(label, place = 0) {
    const oninput = ({ target }) =>
      change({ values: Object.assign([...edit.values], { [place]: target.value }) });
    return field(label, textBox({ value: edit.values[place], oninput, required: true, "data-key": label }));
  }

  function show() {
    if (kind === "limit") return redraw(fields, typed("How many rows"));
    const names = columns.map(({ id, heading }) => [id, heading]);
    const options = hows().map((how) => [how, HOW_TEXTS[how] ?? how]);
    if (clause && !clause.how && kind !== "source") options.unshift(AS_IT_IS);
    if (!options.some(([how]) => how === edit.how)) edit.how = options[0]?.[0] ?? "";
    edit.other = OF_TWO.includes(edit.how) ? (edit.other ?? names[0][0]) : undefined;
    const isListed = (how) => LISTED.includes(how) && column() && !figures.includes(column());
    const wasListed = isListed(edit.how);
    const label = edit.how === "each once" ? "The column that tells one from another" : "Column";
    redraw(
      fields,
      picker(label, "column", [...(firstColumn ? [] : [AS_IT_IS]), ...names], () => ({ values: [] })),
      options.length > 1 &&
        picker(HOW_LABELS[kind], "how", options, (how) =>
          wasListed && isListed(how) ? {} : { values: edit.values.slice(0, 1) },
        ),
      edit.other && picker("Second column", "other", names),
      edit.how === "between" && [typed("From"), typed("To", 1)],
      wasListed && column().holds !== "dates"
        ? valueList(edit, editing, change)
        : (LISTED.includes(edit.how) || TYPED.includes(edit.how)) && typed("Value"),
    );
  }

  function apply() {
    const takesValues = kind === "limit" || [...LISTED, ...TYPED, "between"].includes(edit.how);
    const values = takesValues ? edit.values : [];
    if (takesValues && !values.length) throw new Error("Tick one value or more.");
    // A count of rows has no column, and one that is not changed need not be named.
    const isKept = edit.how === "count" || (edit.column === clause?.column && kind !== "filter");
    const named = (kind !== "limit" && !isKept && edit.column) || undefined;
    return editing.apply(
      { clause: draft.clause, how: edit.how || undefined, column: named, other: edit.other, values },
      close,
    );
  }

  const canChange = !clause || kind === "limit" || clause.hows.some((how) => how !== "drop");
  const drop = reporting(said, () => editing.apply({ clause: draft.clause, how: "drop" }, close));
  if (canChange) show();
  return el(
    "form.editor",
    { onsubmit: reporting(said, apply), onkeydown: ({ key }) => key === "Escape" && close() },
    el("p.title", clause && (kind !== "source" || !canChange) ? `Change: ${clause.text}` : TITLES[kind]),
    canChange
      ? fields
      : el("p.note", "This part has no choices. You can say in words what is wrong with it."),
    el(
      "div.actions",
      canChange && el("button.primary", editing.action),
      clause?.hows.includes("drop") &&
        button(kind === "filter" ? "Remove this filter" : "Remove this part", drop),
      button("Cancel", close, "quiet"),
    ),
    said,
  );
}

/** The column's commonest values, or those that hold some text. Those that are ticked always show. */
function valueList(edit, editing, change) {
  const isTicked = (value) => edit.values.some((other) => String(other) === String(value));
  const search = el("input", { type: "search", "aria-label": "Find a value", placeholder: "Find a value" });
  const list = panel(async () => {
    const found = await editing.values(edit.column, search.value.trim());
    const ticked = edit.values.filter((value) => !found.some((one) => String(one.value) === String(value)));
    const items = [...ticked.map((value) => ({ value })), ...found].map(({ value, rows }) => {
      const others = () => edit.values.filter((other) => String(other) !== String(value));
      const onchange = ({ target }) => change({ values: [...others(), ...(target.checked ? [value] : [])] });
      const box = el("input", {
        type: "checkbox",
        checked: isTicked(value),
        onchange,
        "data-key": `value ${value}`,
      });
      return el("label", box, el("span", String(value)), rows && el("span.note", counted(rows, "row")));
    });
    return items.length > 0 ? items : el("p.note", "No value has that text.");
  }, "div.values");
  let typing;
  search.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(list.load, 200);
  });
  search.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  list.load();
  return el("fieldset", el("legend", "Values"), search, list);
}
