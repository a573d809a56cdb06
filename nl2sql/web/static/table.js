// One table: what its columns hold, its first rows, and the notes on it.

import { get, send } from "./api.js";
import { kept, panel, reporting, textBox } from "./controls.js";
import { button, el, field, link, outlet, redraw } from "./dom.js";
import { rowsView } from "./rows.js";
import { about, drafts } from "./state.js";

const OUTCOMES = {
  name: ({ value }) => `It will go by ${value}.`,
  expression: ({ column }) => `This adds the column ${column}.`,
  joins: () =>
    "Accept this if the two mean the same. Questions can then match one table's rows with the other's.",
};

export async function tableView(name) {
  let table = await get("/table", { name });
  const view = el("div");
  const advice = panel(async () => adviceView(await get("/advice", { table: name }), refresh));

  async function refresh() {
    table = await get("/table", { name });
    show();
    advice.load();
  }

  /** The draft remembers the note that it began from, so that it never undoes someone else's. */
  function note(place, text, label, invitation) {
    const key = `note ${JSON.stringify([table.name, place])}`;
    const [node, said] = [el("div.annotation"), outlet()];
    const named = (control) => Object.assign(control, { ariaLabel: `${control.textContent}: ${label}` });

    function close() {
      drafts.set(key);
      drafts.set(`${key} before`);
    }

    function read() {
      const opener = named(button(text ? "Edit" : invitation, edit, "quiet"));
      opener.dataset.key = key;
      return redraw(node, el("p", text && el("span", text), " ", !about.read_only && opener));
    }

    function edit() {
      drafts.set(`${key} before`, drafts.get(`${key} before`) ?? text);
      const box = kept(key, textBox({ "aria-label": label, maxlength: 1000 }), text);
      const onsubmit = reporting(said, async () => {
        await send("PUT", "/notes", {
          table: table.name,
          ...place,
          value: box.value,
          before: drafts.get(`${key} before`),
        });
        close();
        box.focus();
        await refresh();
      });
      const cancel = button("Cancel", () => [box.focus(), close(), read()], "quiet");
      return redraw(node, el("form.bar", { onsubmit }, box, el("button.primary", "Save"), cancel), said);
    }

    return drafts.get(`${key} before`) === undefined ? read() : edit();
  }

  function columnItem({ name: column, heading, about: text, comment, values, missing }) {
    return el(
      "li.entry.column",
      el("h3", heading),
      el(
        "div",
        el(
          "p",
          values || "No values",
          " ",
          el(missing.startsWith("0 ") ? "span.note" : "span.badge.medium", missing),
        ),
        comment && el("p.note", comment),
        note({ column, key: "about" }, text, `What ${heading} means`, "Say what it means"),
      ),
    );
  }

  function show() {
    redraw(
      view,
      el("h1", table.title),
      el("p.note", table.size, " · ", link("/data", "All the data")),
      note({ key: "about" }, table.about, "What one row is", "Say what one row is"),
      table.caveat && el("p.label", "The caveat on every answer from it"),
      note({ key: "caveat" }, table.caveat, "The caveat on every answer", "Add a caveat to every answer"),
      el("h2.label", "Its first rows"),
      rowsView(table.rows, `rows of ${name}`),
      el("h2.label", "Its columns"),
      el("ul.list", table.columns.map(columnItem)),
      advice,
    );
  }

  show();
  advice.load();
  return view;
}

function adviceView(found, refresh) {
  function item({ message, entries }) {
    const said = outlet();
    const boxes = entries.map(({ table, column, key, value }) =>
      ["about", "caveat"].includes(key)
        ? kept(`advice ${table} ${column} ${key}`, textBox({ required: true }), value)
        : null,
    );
    const told = entries.map(({ column, key, value }, n) => {
      if (boxes[n])
        return field(
          key === "caveat" ? "A caveat for every answer" : `A note on ${column}, for the model`,
          boxes[n],
        );
      return el("p.note", OUTCOMES[key]({ column, value }));
    });
    const onsubmit = reporting(said, async () => {
      await send("POST", "/advice", {
        entries: entries.map((entry, n) => ({ ...entry, value: boxes[n]?.value ?? entry.value })),
      });
      for (const box of boxes.filter(Boolean)) drafts.set(box.dataset.key);
      await refresh();
    });
    const form = el("form.stack", { onsubmit }, told, el("div.actions", el("button.plain", "Accept")), said);
    return el("li.entry", el("p", message), entries.length > 0 && !about.read_only && form);
  }

  return [
    el("h2.label", "What nl2sql noticed"),
    found.length > 0 ? el("ul.list", found.map(item)) : el("p.note", "Nothing to mend."),
  ];
}
