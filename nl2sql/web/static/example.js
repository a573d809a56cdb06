// One example: reading, editing and deleting it, and the answers that it touched.

import { about, get, send } from "./api.js";
import {
  button,
  code,
  el,
  field,
  fill,
  focusOn,
  link,
  outlet,
  reporting,
  textArea,
  warnings,
} from "./dom.js";
import { runList } from "./history.js";
import { tryQuery } from "./saving.js";

/** A warning is worded for a terminal. */
const withoutCommands = (warning) =>
  warning
    .replace(/Mend it with `.+?`\./, "Edit its query to mend it.")
    .replace(/confirm it with `.+?`\./, "delete it and add it again.");

export async function exampleView(id) {
  let example = await get(`/examples/${encodeURIComponent(id)}`);
  const path = `/examples/${encodeURIComponent(example.id)}`;
  const runs = await get("/runs", { example: example.id, limit: 20 });
  const view = el("div");
  const said = outlet();

  function show(...content) {
    fill(said);
    fill(view, el("h1", example.question), content, said);
  }

  function read() {
    show(
      warnings(example.warnings.map(withoutCommands)),
      code(example.text.trim()),
      el(
        "div.actions",
        example.sql &&
          button(
            "Show its rows",
            reporting(said, () => tryQuery(example.sql)),
          ),
        !about.read_only && [button("Edit", edit), button("Delete", confirmDeleting)],
      ),
    );
    if (view.isConnected) focusOn(view.firstChild);
  }

  function edit() {
    const text = textArea(example.text, Math.min(example.text.split("\n").length + 3, 24));
    const onsubmit = reporting(said, async () => {
      const saved = await send("PUT", path, { text: text.value, before: example.text });
      example = await get(path);
      read();
      return [el("p", "Saved."), warnings(saved.warnings)];
    });
    const controls = el("div.actions", el("button.primary", "Save"), button("Cancel", read));
    const hint =
      "The question follows “Question:”, and its query “Action Input:”. It is run before it is saved.";
    show(el("form.stack", { onsubmit }, field("The example's text", text), el("p.note", hint), controls));
    text.focus();
  }

  function confirmDeleting() {
    const remove = reporting(said, async () => {
      await send("DELETE", path);
      show(el("p", "Deleted. ", link("/examples", "Back to the examples")));
      focusOn(view.firstChild);
    });
    const keep = button("Keep it", read);
    fill(
      said,
      el(
        "div.actions",
        "Delete it for good? Past answers keep its text.",
        button("Yes, delete", remove, "danger"),
        keep,
      ),
    );
    keep.focus();
  }

  read();
  return [view, runs.length > 0 && [el("h2.label", "The latest answers that it touched"), runList(runs)]];
}
