// Controls that wait for the server, or that remember.

import { UNREACHED } from "./api.js";
import { button, el, fill, focusOn, problem, redraw } from "./dom.js";
import { drafts, server, views, watch } from "./state.js";

/** A listener that shows in `place` what `work` returns, or why it failed. A press while it works is ignored. */
export function reporting(place, work) {
  let isWorking = false;
  return async (event) => {
    event?.preventDefault();
    if (isWorking) return;
    isWorking = true;
    const slow = setTimeout(() => redraw(place, el("p.note.working", "Working…")), 300);
    try {
      redraw(place, await work(event));
    } catch (error) {
      redraw(place, problem(error));
    } finally {
      clearTimeout(slow);
      isWorking = false;
    }
  };
}

/** Shows what `make` gives. The latest `load()` wins, and a failure is tried again once the server is back. */
export function panel(make, name = "div") {
  const node = el(name);
  let loads = 0;
  let wasUnreachable = false;
  node.load = async () => {
    const load = ++loads;
    wasUnreachable = false;
    if (!node.firstChild) fill(node, el("p.note.working", "Working…"));
    const failed = (error) => Object.assign([problem(error), button("Try again", node.load)], { error });
    const content = await Promise.resolve().then(make).catch(failed);
    if (load !== loads) return node;
    wasUnreachable = content?.error?.status === UNREACHED;
    return redraw(node, content);
  };
  return watch(node, () => wasUnreachable && !server.failure && node.load());
}

/** A section that opens, and stays as it was left. A function for its content is called each time it opens. */
export function disclosure(key, title, content) {
  const body = typeof content === "function" ? panel(content, "div.inside") : el("div.inside", content);
  const details = el("details", { open: views.get(key) }, el("summary", title), body);
  details.addEventListener("toggle", () => {
    views.set(key, details.open || undefined);
    if (details.open) body.load?.();
  });
  return details;
}

/** What is typed in `control` is kept under `key` until it is `sent`. */
export function kept(key, control, initial = "") {
  control.dataset.key = key;
  control.value = drafts.get(key) ?? initial;
  control.addEventListener("input", () =>
    drafts.set(key, control.value === initial ? undefined : control.value),
  );
  return control;
}

/** Forget a draft, unless more has been typed since `text` was sent. */
export function sent(control, text = control.value) {
  if (control.value !== text) return;
  drafts.set(control.dataset.key);
  control.value = "";
}

export const textBox = (attributes = {}) => el("input", { autocomplete: "off", ...attributes });
export const codeBox = (rows) =>
  el("textarea.code", { rows, required: true, spellcheck: "false", autocapitalize: "off" });

/** A box with the line numbers that messages cite. */
export function numbered(area) {
  const numbers = el("div.numbers.code", { "aria-hidden": "true" });
  area.wrap = "off";
  area.renumber = () => {
    area.rows = area.value.split("\n").length + 1;
    fill(numbers, Array.from({ length: area.rows - 1 }, (_, n) => n + 1).join("\n"));
  };
  area.addEventListener("input", area.renumber);
  area.renumber();
  return el("div.numbered", numbers, area);
}

/** Asks in `place`. The safe choice has the keyboard, and gives it back to where it was. */
export function confirmIn(place, question, yes, work, no = "Keep it") {
  const opener = document.activeElement;
  const keep = button(no, () => {
    fill(place);
    opener.isConnected ? opener.focus() : focusOn(place);
  });
  fill(place, el("div.actions", el("span", question), button(yes, reporting(place, work), "danger"), keep));
  keep.focus();
}
