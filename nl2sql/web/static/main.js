// Starting up, and showing the view that the address names.

import { about, connect } from "./api.js";
import { askView, runView } from "./ask.js";
import { el, field, fill, link, outlet, problem, reporting } from "./dom.js";
import { exampleView } from "./example.js";
import { examplesView } from "./examples.js";
import { historyView } from "./history.js";
import { suggestionsView } from "./suggestions.js";

// Each address with its view, its title, and the link that counts as current.
const VIEWS = [
  [/^\/runs\/(.+)/, runView, "Answer", "/"],
  [/^\/runs$/, historyView, "History", "/runs"],
  [/^\/examples\/(.+)/, exampleView, "Example", "/examples"],
  [/^\/examples$/, examplesView, "Examples", "/examples"],
  [/^\/suggestions$/, suggestionsView, "Suggested examples", "/examples"],
  [/^/, askView, "Ask", "/"],
];
const main = document.querySelector("main");
let visits = 0;

async function showView() {
  const visit = ++visits;
  const [pattern, view, title, current] = VIEWS.find(([pattern]) => pattern.test(location.pathname));
  document.title = `${title} · ${about.workspace}`;
  for (const anchor of document.querySelectorAll("nav a")) {
    anchor.ariaCurrent = anchor.pathname === current ? "page" : null;
  }
  let content;
  try {
    content = await view(decodeURIComponent(location.pathname.match(pattern)[1] ?? ""));
  } catch (error) {
    content = [problem(error), el("p", link("/", "Ask a question"))];
  }
  if (visit !== visits) return; // The reader has moved on.
  fill(main, content);
  (main.querySelector(".first-focus") ?? main).focus({ preventScroll: true });
  scrollTo(0, 0);
}

/** Links are followed without loading the page again, which would cancel a question that is running. */
function followLink(event) {
  const anchor = event.target.closest("a");
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  if (anchor.href !== location.href) history.pushState(null, "", anchor.href);
  showView();
}

async function start(token) {
  await connect(token);
  fill(document.getElementById("workspace"), about.workspace, about.read_only && " · read-only");
  addEventListener("click", followLink);
  addEventListener("popstate", showView);
  await showView();
}

function askForToken() {
  const token = el("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*" });
  const said = outlet();
  const form = el(
    "form.stack",
    { onsubmit: reporting(said, () => start(token.value.trim())) },
    field("Token", token),
    el("div.actions", el("button.primary", "Sign in")),
  );
  fill(
    main,
    el("h1", "Sign in"),
    el("p.note", "Open the whole address that nl2sql serve printed, or ask whoever runs it for the token."),
    form,
    said,
  );
  token.focus();
}

/** The token that the address carries. It is taken out, so that a copied link does not give it away. */
function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) history.replaceState(null, "", location.pathname);
  return token;
}

// A new address that differs only in its token, pasted into the same tab, loads nothing by itself.
addEventListener("hashchange", () => location.reload());
start(takeToken()).catch((error) => (error.status === 401 ? askForToken() : fill(main, problem(error))));
