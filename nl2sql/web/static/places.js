// Moving between views, without loading the page again.

/** Names this entry of the browser's history. */
export function placeKey() {
  if (!history.state) history.replaceState(String(Math.random()), "");
  return history.state;
}

export function go(address) {
  const isHere = new URL(address, location).href === location.href;
  history[isHere ? "replaceState" : "pushState"](null, "", address);
  dispatchEvent(new Event("popstate"));
}
