// The form that changes, drops or adds one clause. It offers only what the server says may be done.

import { reporting, textBox } from "./controls.js";
import { button, el, field, fill, outlet, select } from "./dom.js";
import { drafts } from "./state.js";
import { valueList } from "./values.js";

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
const BY_LETTER = [
  ["lowest first", "A to Z"],
  ["highest first", "Z to A"],
];
const LISTED = ["is", "is not", "share"];
const TYPED = ["over", "at least", "under", "at most", "contains", "does not contain"];
const NO_TOTALS = "This is a list, with no figure to split. First change a column to its total or its count.";
const AS_IT_IS = ["", "(as it is)"];

export function clauseForm(choices, editing, close) {
  const draft = drafts.get(editing.key);
  const [, step = "", kind] = draft.clause.match(/^(step\d+\.)?([a-z]+)/);
  const clause = choices.clauses.find(({ id }) => id === draft.clause);
  const figures = choices.clauses
    .filter(({ id }) => OF_A_FIGURE[kind] && id.startsWith(`${step}measure`))
    .map(({ id, text }) => ({ id, heading: `In the answer: ${text}`, holds: "numbers", hows: OF_A_FIGURE }));
  // A new filter goes into every step that reads its table, or a share would keep its old whole.
  const isEverywhere = draft.clause === "filter" && Object.keys(choices.columns).length > 1;
  const offered = isEverywhere ? Object.values(choices.columns).flat() : (choices.columns[step] ?? []);
  const columns = [...new Map([...offered, ...figures].map((one) => [one.id, one])).values()];
  const firstColumn = clause
    ? (clause.column ?? "")
    : ((kind === "order" && figures.at(-1)) || columns[0])?.id;
  const edit = {
    column: firstColumn,
    how: clause?.how ?? "",
    values: clause?.values ?? [],
    isFurther: false,
    ...draft,
  };
  const [howPlace, valuesPlace, said] = [el("div.contents"), el("div.contents"), outlet()];
  const names = columns.map(({ id, heading }) => [id, heading]);
  const column = () => columns.find(({ id }) => id === edit.column);

  function hows() {
    const allowed = clause?.hows ?? (kind === "source" ? ["each once"] : null);
    const suited = column()?.hows[kind] ?? allowed ?? [];
    return suited.filter((how) => how !== "drop" && (!allowed || allowed.includes(how)));
  }

  function change(changes) {
    drafts.set(editing.key, Object.assign(edit, changes));
  }

  /** A list is never drawn again by its own change, which would cut short the name being typed into it. */
  function picker(label, name, options, then = () => {}) {
    function onchange({ target }) {
      const before = edit[name];
      change({ [name]: target.value });
      then(before);
    }
    return field(label, select(options, edit[name], { onchange, "data-key": name }));
  }

  function typed(label, place = 0) {
    const oninput = ({ target }) =>
      change({ values: Object.assign([...edit.values], { [place]: target.value }) });
    return field(label, textBox({ value: edit.values[place], oninput, required: true, "data-key": label }));
  }

  const isListed = (how) =>
    LISTED.includes(how) && column() && !figures.includes(column()) && column().holds !== "dates";

  function showHows() {
    const isByLetter = kind === "order" && column()?.holds === "text";
    const options = isByLetter ? [...BY_LETTER] : hows().map((how) => [how, HOW_TEXTS[how] ?? how]);
    if (clause && !clause.how && kind !== "source") options.unshift(AS_IT_IS);
    if (!options.some(([how]) => how === edit.how)) edit.how = options[0]?.[0] ?? "";
    const changed = (before) => {
      if (!(isListed(before) && isListed(edit.how))) change({ values: edit.values.slice(0, 1) });
      showValues();
    };
    fill(howPlace, options.length > 1 && picker(HOW_LABELS[kind], "how", options, changed));
    showValues();
  }

  function showValues() {
    edit.other = OF_TWO.includes(edit.how) ? (edit.other ?? names[0][0]) : undefined;
    const takesOne = LISTED.includes(edit.how) || TYPED.includes(edit.how);
    fill(
      valuesPlace,
      edit.other && picker("Second column", "other", names),
      edit.how === "between" && [typed("From"), typed("To", 1)],
      isListed(edit.how) ? valueList(edit, editing, change) : takesOne && typed("Value"),
    );
  }

  function fields() {
    if (kind === "limit") return typed("How many rows");
    showHows();
    const label = edit.how === "each once" ? "The column that tells one from another" : "Column";
    const changed = () => {
      change({ values: [], ...(kind === "order" && !clause && { how: "" }) });
      showHows();
    };
    return [
      picker(label, "column", [...(firstColumn ? [] : [AS_IT_IS]), ...names], changed),
      howPlace,
      valuesPlace,
    ];
  }

  function madeEdit() {
    const takesValues = kind === "limit" || [...LISTED, ...TYPED, "between"].includes(edit.how);
    const values = takesValues ? edit.values : [];
    if (takesValues && !values.length) throw new Error("Tick one value or more.");
    // A count of rows has no column, and one that is not changed need not be named.
    const isKept =
      edit.how === "count" || (edit.column === clause?.column && (kind !== "filter" || clause.how));
    if (clause && kind !== "limit" && !edit.how && edit.column === firstColumn)
      throw new Error("Choose what to change first.");
    const place = isEverywhere && !figures.includes(column()) ? "every.filter" : draft.clause;
    const named = (kind !== "limit" && !isKept && edit.column) || undefined;
    return { clause: place, how: edit.how || undefined, column: named, other: edit.other, values };
  }

  // A further question must not mark a right answer wrong, nor teach its filter as a rule.
  const further = el("input", { type: "checkbox", checked: edit.isFurther, "data-key": "further" });
  const submit = el("button.primary");
  const showAction = () => fill(submit, edit.isFurther ? "Ask it" : editing.action);
  const send = (made) =>
    (edit.isFurther ? editing.applyFurther : editing.apply)({ clause: draft.clause, ...made }, close);
  further.addEventListener("change", () => showAction(change({ isFurther: further.checked })));

  const hasNoTotals = draft.clause === "group" && !choices.has_totals;
  const canChange = clause ? kind === "limit" || clause.hows.some((how) => how !== "drop") : !hasNoTotals;
  const isCut = kind === "order" && choices.clauses.some(({ id }) => id.startsWith(`${step}limit`));
  const canDrop = clause?.hows.includes("drop");
  const drop = reporting(said, () => send({ how: "drop" }));
  return el(
    "form.editor",
    {
      onsubmit: reporting(said, () => send(madeEdit())),
      onkeydown: ({ key }) => key === "Escape" && close(),
    },
    el("p.title", clause && (kind !== "source" || !canChange) ? `Change: ${clause.text}` : TITLES[kind]),
    canChange
      ? el("div.fields", fields())
      : el(
          "p.note",
          hasNoTotals ? NO_TOTALS : "This part has no choices. You can say in words what is wrong with it.",
        ),
    isCut && el("p.note", "Only the first rows are kept, so another order keeps other rows."),
    editing.applyFurther &&
      (canChange || canDrop) &&
      el("label.tick", further, "This is a further question. The answer above is not wrong."),
    el(
      "div.actions",
      canChange && showAction(),
      canDrop && button(kind === "filter" ? "Remove this filter" : "Remove this part", drop),
      button("Cancel", close, "quiet"),
    ),
    said,
  );
}
