// One example: reading and deleting it, and the answers that it touched.

import { get, send } from "./api.js";
import { confirmIn, disclosure, reporting } from "./controls.js";
import { button, code, el, lines, link, outlet, problem, redraw, setTitle, warnings } from "./dom.js";
import { editView } from "./example_edit.js";
import { runList } from "./history.js";
import { about, drafts } from "./state.js";
import { triedView } from "./trying.js";

export async function exampleView(id) {
  const fetched = () => get(`/entries/${encodeURIComponent(id)}`);
  let example = await fetched();
  id = example.id;
  const runs = example.problem ? [] : await get("/history", { example: id, limit: 20 });
  const [view, key] = [el("div"), `example ${id}`];

  function show(...content) {
    if (view.isConnected) setTitle(example.question, about.workspace);
    redraw(view, el("h1", example.question), content);
  }

  function read(notice) {
    const said = outlet();
    const showRows = async () =>
      triedView(await send("POST", "/drafts", { text: example.text }), { isExplained: true });
    const remove = async () => {
      await send("DELETE", `/examples/${encodeURIComponent(id)}`, { before: example.text });
      show(el("p", "Deleted. ", link("/examples", "Back to the examples")));
    };
    const askToDelete = () =>
      confirmIn(said, "Delete it for good? Past answers keep its text.", "Yes, delete", remove);
    show(
      el("p.note", [id, ...example.notes].join(" · ")),
      notice && el("div", { role: "status" }, notice),
      example.problem &&
        problem({ message: `This file is not used, as it cannot be read. ${example.problem}` }),
      example.warnings.length > 0 && [
        el("p", el("b", "It vouches for no answer now.")),
        warnings(example.warnings),
      ],
      example.explanation &&
        el("section.counted", el("h2.label", "What it counts"), lines(example.explanation)),
      example.lesson && [el("h2.label", "What it teaches"), el("p", example.lesson)],
      el(
        "div.actions",
        example.sql && button("Show its rows", reporting(said, showRows)),
        !about.read_only && [button("Edit", edit), button("Delete", askToDelete)],
      ),
      said,
      disclosure(`${key} trace`, "The trace", code(example.text.trim())),
    );
  }

  async function edit() {
    if (!drafts.get(key)) drafts.set(key, { before: example.text, text: example.text });
    const leave = async (notice) => {
      drafts.set(key);
      example = await fetched();
      read(notice);
      if (!notice) [...view.querySelectorAll("button")].find((one) => one.textContent === "Edit").focus();
    };
    show(await editView(example, key, leave));
    view.querySelector("input:not([hidden] *), textarea").focus();
  }

  await (drafts.get(key) ? edit() : read());
  return [view, runs.length > 0 && [el("h2.label", "The latest answers that it touched"), runList(runs)]];
}
