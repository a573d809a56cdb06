// An explanation whose clauses are controls.

import { clauseForm } from "./clause_form.js";
import { panel } from "./controls.js";
import { button, el, fill } from "./dom.js";
import { drafts } from "./state.js";

const ADDITIONS = {
  filter: "Add a filter",
  group: "Split by",
  measure: "Add a figure",
  order: "Sort",
  limit: "Keep the first few",
  source: "Count each once",
};

/**
 * `editing` has the draft's `key`, `choices()` and `values(column, containing)` to ask the server,
 * `apply(edit, forget)`, and the name of that `action`. An answer also has `applyFurther`, for a follow-up.
 */
export function clausesView(explanation, clauses, editing, basis) {
  const openId = () => drafts.get(editing.key)?.clause;
  const controls = new Map();
  const editor = panel(async () => openId() && clauseForm(await editing.choices(), editing, close));

  function mark() {
    for (const [id, control] of controls) control.ariaExpanded = String(id === openId());
  }

  function close() {
    controls.get(openId())?.focus({ preventScroll: true });
    drafts.set(editing.key);
    fill(editor);
    mark();
  }

  async function toggle(id) {
    if (id === openId()) return close();
    drafts.set(editing.key, { clause: id });
    mark();
    await editor.load();
    editor.querySelector("select, input, button")?.focus();
  }

  // Not a button, which could not break across lines.
  function phrase({ id, text }) {
    function onkeydown(event) {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      toggle(id);
    }
    controls.set(
      id,
      el("span.clause", { role: "button", tabindex: 0, onclick: () => toggle(id), onkeydown }, text),
    );
    return controls.get(id);
  }

  const steps = explanation.split("\n");
  const lastStep = Math.max(0, ...clauses.map(stepOf));
  const sentences = steps.map((line, n) => {
    const own = clauses.filter((clause) => (stepOf(clause) || lastStep + 1) === n + 1);
    return el("p", withControls(line, own, phrase));
  });
  const unplaced = clauses
    .filter(({ id }) => !controls.has(id))
    .map((clause, n) => [n ? "; " : " ", phrase(clause)]);
  const additions = Object.entries(ADDITIONS).map(([kind, name]) => {
    controls.set(
      kind,
      button(name, () => toggle(kind), "quiet"),
    );
    return controls.get(kind);
  });
  mark();
  if (openId()) editor.load();
  return [
    el("p.note.hint", "Press an underlined part to change it."),
    sentences,
    unplaced.length > 0 && el("p", el("span.note", "Its other parts:"), unplaced),
    basis,
    el("div.actions.additions", additions),
    editor,
  ];
}

const stepOf = ({ id }) => Number(id.match(/^step(\d+)\./)?.[1] ?? 0);

/** A clause's words may stand twice in a sentence, so each is sought after the one before it. */
function withControls(line, clauses, control) {
  const found = [];
  for (const clause of clauses) {
    const isFree = (start) =>
      start >= 0 && found.every((one) => start >= one.end || start + clause.text.length <= one.start);
    const start = [line.indexOf(clause.text, found.at(-1)?.end), line.indexOf(clause.text)].find(isFree);
    if (start !== undefined && clause.text) found.push({ clause, start, end: start + clause.text.length });
  }
  found.sort((one, other) => one.start - other.start);
  const parts = found.map(({ clause, start }, n) => [
    line.slice(found[n - 1]?.end ?? 0, start),
    control(clause),
  ]);
  return [parts, line.slice(found.at(-1)?.end ?? 0)];
}
