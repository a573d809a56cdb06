// Examples that nl2sql wrote from the data, for someone to check and keep.

import { save } from "./adding.js";
import { get, send } from "./api.js";
import { reporting } from "./controls.js";
import { button, el, focusOn, outlet } from "./dom.js";
import { about } from "./state.js";
import { triedView } from "./trying.js";

/** It is kept by its text, as its id may stand for another once the data has changed. */
function item({ question, sql, explanation }) {
  const said = outlet();
  const read = () => ({ question, sql });

  function saved() {
    controls.remove();
    focusOn(said);
  }

  const showRows = async () => triedView(await send("POST", "/drafts", read()), { isExplained: true });
  const controls = el(
    "div.actions",
    button("Show its rows", reporting(said, showRows)),
    !about.read_only &&
      button(
        "Keep",
        reporting(said, () => save(read, said, saved)),
      ),
  );
  return el("li.entry", el("p", question), el("p.note", explanation), controls, said);
}

export async function suggestionsView() {
  const found = await get("/entries-suggested");
  const note = found.length
    ? "Written by nl2sql from your tables. Keep those whose rows answer their question."
    : "There is nothing to suggest that your examples lack.";
  return [el("h1", "Suggested examples"), el("p.note", note), el("ul.list", found.map(item))];
}
