// The one home of all that outlives a view: jobs, drafts, places, conversations and the sheet.
// A view holds nothing of its own, so any view may be drawn again, or the page loaded again, at any time.

/** What the server says of the workspace. */
export const about = {};

/** Named values in one of the browser's stores. Each workspace has its own. */
class Shelf {
  constructor(storage, name, limit) {
    Object.assign(this, { storage, name, limit });
  }

  get #key() {
    return `nl2sql-${about.key}-${this.name}`;
  }

  /** The oldest first. */
  entries() {
    return JSON.parse(this.storage.getItem(this.#key) ?? "[]");
  }

  get(name) {
    return this.entries().find(([other]) => other === name)?.[1];
  }

  /** With no value, the name is forgotten. */
  set(name, value) {
    const entries = this.entries().filter(([other]) => other !== name);
    if (value !== undefined) entries.push([name, value]);
    this.storage.setItem(this.#key, JSON.stringify(entries.slice(-this.limit)));
  }
}

// These last as long as the tab, as they hold what was typed.
/** Whatever was typed or chosen, and is not sent yet. */
export const drafts = new Shelf(sessionStorage, "drafts", 500);
/** Which panels are open, which answers are folded, and how far a list is shown. */
export const views = new Shelf(sessionStorage, "views", 1000);
/** How far down each entry of the browser's history was scrolled. */
export const places = new Shelf(sessionStorage, "places", 100);
/** The runs of each conversation, under its first. */
export const conversations = new Shelf(sessionStorage, "conversations", 50);
/** What each job that this tab started is about, by its key. */
export const started = new Shelf(sessionStorage, "started", 100);

// These are shared by the browser's tabs.
/** The ids that cancel this browser's jobs, by their keys. */
export const jobIds = new Shelf(localStorage, "jobs", 100);
const story = new Shelf(localStorage, "story", 2);

export const sheet = {
  title: () => story.get("title") ?? "",
  rename: (title) => story.set("title", title),
  runs: () => story.get("runs") ?? [],
  has: (runId) => sheet.runs().includes(runId),
  arrange(runIds) {
    story.set("runs", runIds);
    changed();
  },
  pick: (runId, isIn) =>
    sheet.arrange([...sheet.runs().filter((id) => id !== runId), ...(isIn ? [runId] : [])]),
};

/** The server's jobs, by key, as it last told them; and why it cannot be asked, if so. */
export const server = { jobs: new Map(), failure: null };

export const isInHand = (job) => job?.state === "waiting" || job?.state === "running";
export const jobsWhere = (test) => [...server.jobs.values()].filter(test);

const watchers = new Set();

/** Call `update` after each change, for as long as `node` is in the page. */
export function watch(node, update) {
  watchers.add({ node, update, since: Date.now(), wasShown: false });
  return node;
}

/** Call `update` whenever what `read` gives is not what it gave before. */
export function watchValue(node, read, update) {
  let last = JSON.stringify(read());
  return watch(node, () => {
    const now = JSON.stringify(read());
    if (now === last) return;
    last = now;
    update();
  });
}

/** Resolves once `test` passes, whatever view is on show by then. */
export function until(test) {
  return new Promise((resolve) => {
    const watcher = { node: document.body, update: () => test() && resolve(watchers.delete(watcher)) };
    watchers.add(watcher);
    watcher.update();
  });
}

export function changed() {
  for (const watcher of [...watchers]) {
    if (watcher.node.isConnected) {
      watcher.wasShown = true;
      watcher.update();
    } else if (watcher.wasShown || Date.now() - watcher.since > 600_000) {
      watchers.delete(watcher); // Until then, its view may still be loading.
    }
  }
}

addEventListener("storage", changed);
