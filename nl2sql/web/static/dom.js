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

export const link = (path, text) => el("a", { href: path }, text);
export const exampleLink = (id, text) => link(`/examples/${encodeURIComponent(id)}`, text);
export const button = (text, onclick, kind = "plain") =>
  el(`button.${kind}`, { type: "button", onclick }, text);
export const field = (label, control) => el("label.field", el("span", label), control);
export const code = (text) => el("pre", el("code", text));
export const problem = (error) => el("p.problem", { role: "alert" }, error.message);
export const outlet = () => el("div.outlet", { "aria-live": "polite" });
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function warnings(texts) {
  return (
    texts.length > 0 &&
    el(
      "ul.warnings",
      { "aria-label": "Warnings" },
      texts.map((text) => el("li", text)),
    )
  );
}

export function textArea(text, rows) {
  const area = el("textarea.code", { rows, required: true, spellcheck: "false", autocapitalize: "off" });
  area.value = text;
  return area;
}

/** Move the keyboard to what has taken the place of the control that held it. */
export function focusOn(node) {
  node.tabIndex = -1;
  node.focus({ preventScroll: true });
}

/** A listener that shows in `place` what `work` returns, or why it failed. A press while it works is ignored. */
export function reporting(place, work) {
  let isWorking = false;
  return async (event) => {
    event?.preventDefault();
    if (isWorking) return;
    isWorking = true;
    const slow = setTimeout(() => fill(place, el("p.note.working", "Working…")), 300);
    try {
      fill(place, await work());
    } catch (error) {
      fill(place, problem(error));
    } finally {
      clearTimeout(slow);
      isWorking = false;
    }
  };
}

/** A section that opens. With a function for its content, that is made when it first does. */
export function disclosure(title, content) {
  const body = el("div.inside");
  const details = el("details", el("summary", title), body);
  if (typeof content !== "function") fill(body, content);
  else details.addEventListener("toggle", reporting(body, content), { once: true });
  return details;
}
