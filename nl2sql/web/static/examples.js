// Browsing, searching and adding examples.

import { about, get } from "./api.js";
import { button, code, counted, el, exampleLink, fill, link, reporting } from "./dom.js";
import { queryForm } from "./saving.js";

const AT_ONCE = 50;

function item(example) {
  const doubt = example.warnings.length > 0 && "vouches for no answer: open it to see why";
  const notes = [doubt, example.pinned && "pinned", ...example.tags].filter(Boolean).join(" · ");
  return el(
    "li.entry",
    el("p", exampleLink(example.id, example.question), " ", el("span.note", notes)),
    example.sql && code(example.sql),
  );
}

function pagedList(examples) {
  const list = el("ul.list");
  const more = button("Show more", () => show()[0].querySelector("a").focus());
  function show() {
    const items = examples.slice(list.childElementCount, list.childElementCount + AT_ONCE).map(item);
    list.append(...items);
    more.hidden = list.childElementCount === examples.length;
    return items;
  }
  show();
  return [list, more];
}

/** Those that hold the words, and then those that a question like it would be shown. */
async function search(text) {
  const all = await get("/examples");
  if (!all.length) return el("p.note", "There are no examples yet. Save an answer that you have checked.");
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const holding = all.filter(({ question, sql, tags }) => {
    const whole = [question, sql, ...tags].join(" ").toLowerCase();
    return words.every((word) => whole.includes(word));
  });
  const others = new Set(all.map(({ id }) => id));
  holding.forEach(({ id }) => others.delete(id));
  const similar = others.size
    ? (await get("/search", { question: text, k: 5 })).filter(({ id }) => others.has(id))
    : [];
  return [
    el("h2.label", counted(holding.length, "example"), words.length > 0 && " with these words"),
    pagedList(holding),
    similar.length > 0 && [el("h2.label", "Closest in meaning"), pagedList(similar)],
  ];
}

export async function examplesView() {
  const text = el("input", {
    type: "search",
    "aria-label": "Search the examples",
    placeholder: "Words or a question",
  });
  const found = el("div");
  const adding = el("div");
  const refresh = reporting(found, () => search(text.value));

  function add() {
    const done = button("Done", () => {
      fill(adding);
      text.focus();
      refresh();
    });
    if (!adding.firstChild) fill(adding, el("section.review", queryForm({}, "", done)));
    adding.querySelector("input").focus();
  }

  await refresh();
  return [
    el("h1", "Examples"),
    el(
      "p.note",
      "Questions with their right queries. The model follows the closest, so one good example mends a whole kind of question.",
    ),
    !about.read_only &&
      el("div.actions", button("Add an example", add), link("/suggestions", "Review suggested examples")),
    adding,
    el("form.bar", { onsubmit: refresh }, text, el("button.plain", "Search")),
    found,
  ];
}
