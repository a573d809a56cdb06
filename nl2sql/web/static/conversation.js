// Questions with their answers, one below the other, and the box for the next.

import { get, startJob } from "./api.js";
import { kept, panel, sent, textBox } from "./controls.js";
import { button, el, fill, focusOn, link, outlet, problem, setTitle } from "./dom.js";
import { go } from "./places.js";
import { about, changed, conversations, drafts, isInHand, server, views } from "./state.js";
import { turnView } from "./turn.js";

/** Where "Ask" leads: back to the conversation in hand. */
export const currentAddress = () => (views.get("conversation") ? `/runs/${views.get("conversation")}` : "/");

const runsWith = (runId) => conversations.entries().findLast(([, runs]) => runs.includes(runId))?.[1];

function remember(runs) {
  conversations.set(runs[0], runs);
  views.set("conversation", runs.at(-1));
}

// One at a time, so that a question that is typed quickly comes after the one before it.
let sending = Promise.resolve();
/** The conversation on show, if one is. */
let shown = null;

function ask(question, { alone = false } = {}) {
  const asking = sending.then(async () => {
    const thread = shown?.node.isConnected ? shown : null;
    const from = location.href;
    const after = alone ? undefined : thread?.lastToBuildOn();
    const runId = await startJob("POST", "/ask", { question, after }, { asked: question });
    if (thread) return thread.add(runId);
    remember([runId]);
    return location.href === from ? go(`/runs/${runId}`) : changed();
  });
  sending = asking.catch(() => {});
  return asking;
}

function questionForm(placeholder) {
  const box = kept("question", textBox({ "aria-label": "Your question", placeholder, required: true }));
  const said = outlet();
  box.classList.add("first-focus");

  function onsubmit(event) {
    event.preventDefault();
    const question = box.value;
    sent(box);
    fill(said);
    ask(question).catch((error) => {
      if (!box.value) drafts.set("question", (box.value = question));
      fill(said, problem(error), box.value !== question && el("p.note", `This was not asked: ${question}`));
    });
  }

  return [said, el("form.bar.question", { onsubmit }, box, el("button.primary", "Ask"))];
}

export async function welcomeView() {
  views.set("conversation");
  const said = outlet();
  const suggested = panel(async () => {
    const item = (question) =>
      el(
        "li",
        button(question, () => ask(question).catch((error) => fill(said, problem(error))), "row"),
      );
    const questions = await get("/questions");
    return questions.length > 0 && [el("h2.label", "Questions to try"), el("ul.list", questions.map(item))];
  }, "div.welcome");
  suggested.load();
  return [
    el("h1.unseen", "Ask"),
    questionForm("Ask about the data"),
    said,
    suggested,
    el("p.note", "Nothing that you ask can change the data. ", link("/data", "See what it holds"), "."),
  ];
}

/** An address that is new to this tab shows its run below those that led to it. */
async function runsOf(reference) {
  if (runsWith(reference)) return [reference, runsWith(reference)];
  if (isInHand(server.jobs.get(reference))) return [reference, [reference]];
  const { run_id, chain } = await get(`/runs/${encodeURIComponent(reference)}/wording`);
  for (const earlier of chain) views.set(`folded ${earlier}`, true);
  return [run_id, [...chain, run_id]];
}

export async function conversationView(reference) {
  const [runId, runs] = await runsOf(reference);
  remember(runs);
  views.set("conversation", runId);
  views.set(`folded ${runId}`);
  const [heading, node, turns] = [el("h1.unseen", "Conversation"), el("div.turns"), []];

  const thread = {
    node,
    askAgain: (question) => ask(question, { alone: true }),
    lastToBuildOn: () => turns.findLast((turn) => turn.canBuildOn())?.runId,
    /** The tab is named after the question that its address has. */
    name(id, question) {
      if (id !== views.get("conversation")) return;
      fill(heading, question);
      if (node.isConnected) setTitle(question, about.workspace);
    },
    add(id) {
      runs.push(id);
      remember(runs);
      if (!node.isConnected) return changed();
      history.replaceState(history.state, "", `/runs/${id}`);
      const isTyping = document.activeElement.dataset.key === "question";
      for (const turn of turns) turn.fold();
      const turn = addTurn(id);
      turn.load().then(() => turn.scrollIntoView());
      if (!isTyping) focusOn(turn);
      changed();
    },
  };

  function addTurn(id) {
    turns.push(node.appendChild(turnView(id, thread, turns.length > 0)));
    return turns.at(-1);
  }

  await Promise.all(runs.map((id) => addTurn(id).load()));
  if (runs[0] !== runId) turns[runs.indexOf(runId)].classList.add("first-seen");
  shown = thread;
  const skip = button(
    "Go to the latest answer",
    () => [focusOn(turns.at(-1)), turns.at(-1).scrollIntoView()],
    "quiet.unseen",
  );
  const form = questionForm("Follow up, or ask another");
  return [heading, node, el("div.next", skip, form, link("/", "New conversation"))];
}
