// Moving between views, without loading the page again.

let showView;

export function onEachVisit(show) {
  showView = show;
  addEventListener("popstate", show);
}

/** Names this entry of the browser's history. */
export function placeKey() {
  if (!history.state) history.replaceState(String(Math.random()), "");
  return history.state;
}

/** Resolves once the view is shown. */
export function go(address) {
  const isHere = new URL(address, location).href === location.href;
  history[isHere ? "replaceState" : "pushState"](null, "", address);
  return showView();
}
