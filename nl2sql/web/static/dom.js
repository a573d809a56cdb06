// Building the page. A string only ever becomes a text node, so nothing from data or a model is read as markup.

/** `el("p.note", { title: "…" }, "text", node)`. The attributes may be left out, and `onclick` is a listener. */
export function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(key, value === true ? "" : value);
  }
  return fill(node, children);
}

/** Replace a node's children. Lists are flattened, and what is false or empty is left out. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

const CONTROLS = "a, button, input, select, textarea, summary, [role=button]";
const nameOf = (control) => control.dataset.key ?? `${control.tagName} ${control.textContent}`;

/** `fill`, but the keyboard stays on the control that it was on, or else on `node`. */
export function redraw(node, ...children) {
  const before = node.contains(document.activeElement) && document.activeElement;
  fill(node, children);
  if (!before || before === document.activeElement) return node;
  const after = [...node.querySelectorAll(CONTROLS)].find((control) => nameOf(control) === nameOf(before));
  after?.focus({ preventScroll: true });
  if (after !== document.activeElement) focusOn(node);
  else if (before.selectionStart != null) after.setSelectionRange(before.selectionStart, before.selectionEnd);
  return node;
}

/** Move the keyboard to what has taken the place of the control that held it. */
export function focusOn(node) {
  node.tabIndex = -1;
  node.focus({ preventScroll: true });
}

export const link = (path, text, kind = "link") => el(`a.${kind}`, { href: path }, text);
export const runLink = (id, text) => link(`/runs/${id}`, text);
export const exampleLink = (id, text) => link(`/examples/${encodeURIComponent(id)}`, text);
export const button = (text, onclick, kind = "plain") =>
  el(`button.${kind}`, { type: "button", onclick }, text);
export const field = (label, control) => el("label.field", el("span", label), control);
export const code = (text) => el("pre", el("code", text));
export const lines = (text, name = "p") => text.split("\n").map((line) => line && el(name, line));
export const problem = (error) => el("p.problem", { role: "alert" }, linked(error.message));
export const outlet = () => el("div.outlet", { "aria-live": "polite" });
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** For a screen reader, where the keyboard is best left alone. */
export const announce = (text) => fill(document.getElementById("spoken"), text);

export const setTitle = (text, workspace) => (document.title = `${text} · ${workspace}`);

/** A message, with a link for each run, example and view that it names. */
export function linked(text) {
  return text
    .split(/((?<=\b[Rr]un )[0-9a-f]{12}\b|(?<=\bMend ).+?(?= under Examples)|(?<=\bunder )Data\b)/)
    .map((part, n) => {
      if (n % 2 === 0) return part;
      if (part === "Data") return link("/data", part);
      return /^[0-9a-f]{12}$/.test(part) ? runLink(part, part) : exampleLink(part, part);
    });
}

export function warnings(texts) {
  const items = [...new Set(texts)].map((text) => el("li", linked(text)));
  return items.length > 0 && el("ul.warnings", { "aria-label": "Warnings" }, items);
}

/** `options` are pairs of a value and its text. */
export function select(options, value, attributes = {}) {
  const items = options.map(([one, text]) => el("option", { value: one, selected: one === value }, text));
  return el("select", attributes, items);
}
