// Adding an example from a question and its SQL.

import { send } from "./api.js";
import { codeBox, confirmIn, kept, reporting, sent, textBox } from "./controls.js";
import { button, el, exampleLink, field, fill, link, outlet, warnings } from "./dom.js";
import { views } from "./state.js";
import { triedView } from "./trying.js";

const OUTCOMES = {
  added: "Saved as ",
  replaced: "Saved in place of the old ",
  duplicate: "It was already saved as ",
};

export function savedNotice(added, tried) {
  const name = exampleLink(added.id, added.outcome === "replaced" ? "example" : "an example");
  return [
    el("p.saved", OUTCOMES[added.outcome], name, "."),
    warnings([...tried.warnings, ...added.warnings]),
  ];
}

/**
 * Saves what `read` gives at that moment, and calls `saved`. Another query for the same question is replaced
 * only once the reader has seen it, and only if it is still as they saw it.
 */
export async function save(read, place, saved, seen) {
  const example = read();
  const tried = await send("POST", "/drafts", example);
  if (tried.problems.length > 0) return [triedView(tried), el("p", "Nothing was saved.")];
  const replacing = seen && seen.id === tried.stored?.id ? { replace: true, before: seen.text } : null;
  try {
    const added = await send("POST", "/examples?for_reader=true", { ...example, ...replacing });
    saved(example);
    return savedNotice(added, tried);
  } catch (error) {
    if (error.status !== 409 || replacing || !tried.stored) throw error;
  }
  const replace = reporting(place, () => save(read, place, saved, tried.stored));
  return el(
    "div.conflict",
    el(
      "p",
      "This question has ",
      exampleLink(tried.stored.id, "an example"),
      " already. ",
      tried.stored.explanation,
    ),
    el("div.actions", button("Replace the saved example", replace, "primary")),
  );
}

export function addingView(refresh) {
  const question = kept("new question", textBox({ required: true }));
  const sql = kept("new sql", codeBox(4));
  const said = outlet();
  const read = () => ({ question: question.value, sql: sql.value });

  function saved(example) {
    if (question.value === example.question && sql.value === example.sql)
      [question, sql].forEach((box) => sent(box));
    refresh();
  }

  function setOpen(isOpen) {
    views.set("adding", isOpen || undefined);
    form.hidden = !isOpen;
    opener.ariaExpanded = String(isOpen);
    fill(said);
    (isOpen ? question : opener).focus();
  }

  function discard() {
    [question, sql].forEach((box) => sent(box));
    setOpen(false);
  }

  function done() {
    if (!(question.value + sql.value).trim()) return discard();
    confirmIn(said, "What you typed is not saved.", "Discard it", discard, "Go on editing");
  }

  const tryIt = reporting(said, async () => triedView(await send("POST", "/drafts", read())));
  const opener = button("Add an example in SQL", () => setOpen(true));
  const form = el(
    "form.stack.review",
    {
      hidden: !views.get("adding"),
      onsubmit: reporting(said, () => save(read, said, saved)),
      // What was said of the text before is not true of this one. An offer to replace still is.
      oninput: () => said.querySelector(".conflict") || fill(said),
    },
    field("Question", question),
    field("The right query, in SQL", sql),
    el(
      "div.actions",
      button("Try it", tryIt),
      el("button.primary", "Save the example"),
      button("Done", done, "quiet"),
    ),
    said,
  );
  return [el("div.actions", link("/suggestions", "Review suggested examples"), opener), form];
}
