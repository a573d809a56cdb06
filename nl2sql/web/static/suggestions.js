// Examples that nl2sql wrote from the database, for someone to check and keep.

import { about, get, send } from "./api.js";
import { button, code, el, focusOn, outlet, reporting } from "./dom.js";
import { savedNotice, tryQuery } from "./saving.js";

function item(example) {
  const said = outlet();
  const keep = reporting(said, async () => {
    const [added] = await send("POST", "/suggestions", { ids: [example.id] });
    controls.remove();
    focusOn(said);
    return savedNotice(added);
  });
  const controls = el(
    "div.actions",
    button(
      "Show its rows",
      reporting(said, () => tryQuery(example.sql)),
    ),
    !about.read_only && button("Keep", keep),
  );
  return el("li.entry", el("p", example.question), code(example.sql), controls, said);
}

export async function suggestionsView() {
  const found = await get("/suggestions", { limit: 20 });
  const note = found.length
    ? "Written by nl2sql from your tables. Keep those whose rows answer their question."
    : "There is nothing to suggest that your examples lack.";
  return [el("h1", "Suggested examples"), el("p.note", note), el("ul.list", found.map(item))];
}
