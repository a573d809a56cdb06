// Trying a query, and saving it as an example.

import { send } from "./api.js";
import {
  button,
  el,
  exampleLink,
  field,
  focusOn,
  outlet,
  problem,
  reporting,
  textArea,
  warnings,
} from "./dom.js";
import { rowsView } from "./rows.js";

const OUTCOMES = {
  added: "Saved as ",
  replaced: "Saved in place of the old ",
  duplicate: "It was already saved as ",
};

export async function tryQuery(sql) {
  const result = await send("POST", "/query", { sql, log: false });
  return [warnings(result.warnings), rowsView(result)];
}

/** `next` is a control to offer afterwards. */
export function savedNotice(added, next) {
  const name = exampleLink(added.id, added.outcome === "replaced" ? "example" : "an example");
  return [
    el("div.actions.saved", el("span", OUTCOMES[added.outcome], name, "."), next),
    warnings(added.warnings),
  ];
}

/** Another example's query is replaced only after the reader has seen it. */
export async function save(example, next) {
  try {
    return savedNotice(await send("POST", "/examples", example), next);
  } catch (error) {
    if (error.status !== 409) throw error;
    const place = el("div");
    const replace = reporting(place, () => {
      focusOn(place);
      return save({ ...example, replace: true }, next);
    });
    place.append(problem(error), button("Replace the saved example", replace, "primary"));
    return place;
  }
}

/** With a `run`, the question is that run's. Otherwise the form asks for one. */
export function queryForm({ run }, sql, next) {
  const question = !run && el("input", { required: true, autocomplete: "off" });
  const query = textArea(sql, 4);
  const said = outlet();
  const example = () => (run ? { run, sql: query.value } : { question: question.value, sql: query.value });
  return el(
    "form.stack",
    { onsubmit: reporting(said, () => save(example(), next)) },
    question && field("Question", question),
    field("The right query, in SQL", query),
    el(
      "div.actions",
      button(
        "Try it",
        reporting(said, () => tryQuery(query.value)),
      ),
      el("button.primary", run ? "Save the correction" : "Save the example"),
    ),
    said,
  );
}
