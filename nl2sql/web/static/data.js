// The files and tables: how each file was read, and the doubts that only its owner can settle.

import { get } from "./api.js";
import { confirmIn, disclosure, panel, reporting } from "./controls.js";
import { button, el, field, link, linked, outlet, select, warnings } from "./dom.js";
import { change, dropView, ENCODINGS, filePicker, isLoading, loadsView } from "./loads.js";
import { about, isInHand, jobsWhere, watchValue } from "./state.js";

const tableLink = (name, text) => link(`/data/${encodeURIComponent(name)}`, text);
const choose = ({ table, key }, value, title) => change(title, "POST", "/choices", { table, key, value });

export async function dataView() {
  const heading = el("div");
  const content = panel(async () => {
    Object.assign(about, await get("/about"));
    heading.replaceChildren(...(about.has_workspace ? [el("h1", "Data")] : beginning()));
    if (!about.has_workspace) return null;
    const { tables, files } = await get("/data");
    const said = outlet();
    const reload = reporting(said, () => change("Loading the files again", "POST", "/reload"));
    return [
      files.length > 0 &&
        el(
          "div.actions",
          link("/", "Ask a question", "button"),
          about.takes_files && button("Load the files again", reload),
        ),
      said,
      files.map(fileView),
      tables.length > 0 &&
        el(
          "ul.list",
          tables.map(({ name, title }) => el("li.entry", tableLink(name, title))),
        ),
    ];
  });
  watchValue(
    content,
    () => jobsWhere((job) => job.kind === "load" && !isInHand(job)).map(({ key }) => key),
    content.load,
  );
  await content.load();
  return [heading, about.takes_files && [dropView(), loadsView()], content];
}

function beginning() {
  return [
    el("h1", "Begin with a spreadsheet"),
    el(
      "p",
      "Your first file makes a workspace in the folder ",
      el("b", about.workspace),
      ". It will hold a copy of your files, your answers and your examples. Your own files are never changed.",
    ),
  ];
}

function fileView(file) {
  const said = outlet();
  const remove = () =>
    change(`Removing ${file.title}`, "DELETE", `/sources?${new URLSearchParams({ name: file.name })}`);
  const askToRemove = () =>
    confirmIn(said, "Stop using it? Past answers stay, and so does the file.", "Yes, remove", remove);
  return el(
    "section.file",
    el("h2", file.title),
    file.state && warnings([file.state]),
    file.tables.map((table) => tableView(table, file)),
    about.takes_files &&
      el("div.actions", filePicker("Update this file", file.title), button("Remove", askToRemove, "quiet")),
    said,
  );
}

function tableView(table, file) {
  const said = outlet();
  const choosing = (option, value, title) =>
    reporting(said, () => !isLoading() && choose(option, value, title));

  function decision({ problem, options }) {
    const buttons = options.map((one) =>
      button(one.label, choosing(one, one.value, `${file.title}: ${one.label}`)),
    );
    return el(
      "div.decision",
      { role: "group", "aria-label": "A doubt to settle" },
      el("p", linked(problem)),
      about.takes_files && el("div.actions", buttons),
    );
  }

  const chosen = (one) =>
    el(
      "li",
      one.label,
      ". ",
      about.takes_files && button("Undo", choosing(one, null, `Undoing: ${one.label}`), "quiet"),
    );
  return el(
    "div.sheet",
    file.tables.length > 1 && el("h3", table.title),
    el("p", table.size, ". ", tableLink(table.name, "See its rows and columns")),
    table.decisions.map(decision),
    warnings(table.warnings),
    table.non_ascii.length > 0 && lettersView(table, file, said),
    table.chosen.length > 0 && [el("p.label", "Your choices"), el("ul.notes", table.chosen.map(chosen))],
    table.notes.length > 0 &&
      el(
        "ul.notes",
        table.notes.map((note) => el("li", note)),
      ),
    said,
    table.columns.length > 0 &&
      disclosure(`read ${table.name}`, "How each column was read", columnsView(table.columns)),
  );
}

function lettersView(table, file, said) {
  const encoding = select([["utf-8", "UTF-8"], ...ENCODINGS], "", { "data-key": `encoding ${table.name}` });
  const onsubmit = reporting(said, () =>
    choose({ table: table.name, key: ["encoding"] }, encoding.value, `Reading ${file.title} again`),
  );
  const form = el(
    "form.fields",
    { onsubmit },
    field("It was saved as", encoding),
    el("button.plain", "Read it again"),
  );
  return [
    el(
      "p",
      "Do these letters look right? ",
      table.non_ascii.map((cell) => [el("q", cell), " "]),
    ),
    about.takes_files && disclosure(`letters ${table.name}`, "They look wrong", form),
  ];
}

function columnsView(columns) {
  const item = ([heading, holds, done]) => [el("dt", heading), el("dd", holds, done && `. ${done}`)];
  return [el("dl.facts", columns.map(item)), el("p.note", "Spaces around every cell are trimmed.")];
}
