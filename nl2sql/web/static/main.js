// Starting up, signing in, and showing the view that the address names.

import { connect, signOut } from "./api.js";
import { reporting } from "./controls.js";
import { conversationView, currentAddress, welcomeView } from "./conversation.js";
import { dataView } from "./data.js";
import { announce, button, el, field, fill, link, outlet, problem, redraw, setTitle } from "./dom.js";
import { exampleView } from "./example.js";
import { examplesView } from "./examples.js";
import { historyView } from "./history.js";
import { go, onEachVisit, placeKey } from "./places.js";
import { sheetView } from "./sheet.js";
import { about, changed, places, server, sheet, watchValue } from "./state.js";
import { suggestionsView } from "./suggestions.js";
import { tableView } from "./table.js";

// Each address with its view, and the link that counts as current.
const VIEWS = [
  [/^\/?$/, welcomeView, "Ask"],
  [/^\/runs\/([^/]+)$/, conversationView, "Ask"],
  [/^\/runs$/, historyView, "History"],
  [/^\/data$/, dataView, "Data"],
  [/^\/data\/(.+)/, tableView, "Data"],
  [/^\/examples$/, examplesView, "Examples"],
  [/^\/examples\/(.+)/, exampleView, "Examples"],
  [/^\/suggestions$/, suggestionsView, "Examples"],
  [/^\/sheet$/, sheetView, "Sheet"],
  [/^/, () => Promise.reject(new Error("There is nothing at this address."))],
];
const main = document.querySelector("main");
const nav = document.querySelector("nav");
let visits = 0;
let isSignedIn = false;
let shownPlace = null;

function currentView() {
  const path = location.pathname.replace(/\/+$/, "");
  const [pattern, view, section] = VIEWS.find(([pattern]) => pattern.test(path));
  return { section, make: async () => view(decodeURIComponent(path.match(pattern)[1] ?? "")) };
}

function showNav() {
  const count = sheet.runs().length;
  const paths = {
    Ask: currentAddress(),
    Data: "/data",
    Examples: "/examples",
    History: "/runs",
    Sheet: "/sheet",
  };
  const links = Object.entries(paths).map(([name, path]) => {
    const anchor = link(path, [
      name,
      name === "Sheet" && count > 0 && [" ", el("span.count", String(count))],
    ]);
    anchor.ariaCurrent = name === currentView().section ? "page" : null;
    return anchor;
  });
  redraw(nav, links).hidden = !(isSignedIn && about.has_workspace);
}

async function showView() {
  if (!isSignedIn) return;
  if (!about.has_workspace) history.replaceState(null, "", "/data");
  const visit = ++visits;
  const [place, position] = [placeKey(), places.get(placeKey())];
  shownPlace = null; // The old view's scrolling is not this entry's.
  const content = await currentView()
    .make()
    .catch((error) => [
      el("h1", "This cannot be shown"),
      problem(error),
      el("div.actions", button("Try again", showView), link("/", "Ask a question")),
    ]);
  if (visit !== visits) return; // The reader has moved on.
  fill(main, content);
  setTitle(main.querySelector("h1").textContent, about.workspace);
  showNav();
  changed();
  (main.querySelector(".first-focus") ?? main).focus({ preventScroll: true });
  scrollTo(0, position ?? 0);
  if (position === undefined) main.querySelector(".first-seen")?.scrollIntoView();
  shownPlace = place;
}

function followLink(event) {
  const anchor = event.target.closest("a");
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(anchor.href);
}

async function start(token) {
  await connect(token);
  isSignedIn = true;
  fill(document.getElementById("workspace"), about.workspace, about.read_only && " · read-only");
  fill(document.getElementById("leaving"), button("Sign out", signOut, "quiet"));
  await showView();
}

/** Also when the token changes under an open page. Its drafts are kept, and its view comes back. */
function askForToken() {
  if (main.querySelector("input[type=password]")) return;
  isSignedIn = false;
  shownPlace = null;
  visits++;
  nav.hidden = true;
  announce("");
  const token = el("input", { type: "password", required: true, pattern: "\\s*\\S+\\s*" });
  const said = outlet();
  const onsubmit = reporting(said, () => start(token.value.trim().split("#token=").at(-1)));
  fill(
    main,
    el("h1", "Sign in"),
    el(
      "p.note",
      "Paste the whole address that nl2sql printed when it started, or ask whoever runs it for the token.",
    ),
    el("form.stack", { onsubmit }, field("Token", token), el("div.actions", el("button.primary", "Sign in"))),
    said,
  );
  setTitle("Sign in", "nl2sql");
  token.focus();
}

/** The token that the address carries. It is taken out, so that a copied link does not give it away. */
function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) history.replaceState(null, "", location.pathname);
  return token;
}

function showConnection() {
  const isDown = server.failure && server.failure.status !== 401;
  fill(document.getElementById("connection"), isDown && problem(server.failure));
}

history.scrollRestoration = "manual";
addEventListener("scroll", () => shownPlace && places.set(shownPlace, scrollY));
addEventListener("click", followLink);
onEachVisit(showView);
addEventListener("tokenrefused", askForToken);
// A new address that differs only in its token, pasted into the same tab, loads nothing by itself.
addEventListener("hashchange", () => location.reload());
watchValue(nav, () => [currentAddress(), sheet.runs().length, about.has_workspace], showNav);
watchValue(nav, () => server.failure?.message ?? "", showConnection);
start(takeToken()).catch(
  (error) =>
    error.status === 401 ||
    fill(
      main,
      problem(error),
      button("Try again", () => location.reload()),
    ),
);
