// The question box, with the answer below it. It is made once, so a question goes on while other views are open.

import { answerView } from "./answer.js";
import { get } from "./api.js";
import { button, el, fill, focusOn, problem } from "./dom.js";
import { runJob } from "./job.js";

const box = el("input.first-focus", {
  "aria-label": "Your question",
  placeholder: "Ask about the data",
  autocomplete: "off",
  required: true,
});
const submit = el("button.primary", "Ask");
const progress = el("div");
const outcome = el("div");
const form = el("form.bar.question", { onsubmit }, box, submit);
const view = el("div", form, progress, outcome);
let isAsking = false;
let isUnseen = false;

function onsubmit(event) {
  event.preventDefault();
  ask(box.value);
}

async function ask(question) {
  if (isAsking) return;
  box.value = question;
  isAsking = true;
  submit.ariaDisabled = "true";
  box.focus();
  fill(outcome);
  try {
    const { result, wording } = await runJob(progress, "/ask", { question });
    fill(outcome, answerView(result, wording, ask));
    if (view.isConnected) history.pushState(null, "", `/runs/${result.run_id}`);
    if (box.value !== question) return; // The reader has begun to type the next one.
    if (result.status === "answered") box.value = "";
    focusOn(outcome.querySelector("h1"));
  } catch (error) {
    fill(outcome, problem(error));
  } finally {
    isAsking = false;
    isUnseen = !view.isConnected;
    submit.ariaDisabled = null;
  }
}

export async function askView() {
  if (!isAsking && !isUnseen) {
    const place = el("div.welcome");
    box.value = "";
    fill(outcome, place);
    welcome().then(
      (content) => fill(place, content),
      (error) => fill(place, problem(error)),
    );
  }
  isUnseen = false;
  return view;
}

async function welcome() {
  const questions = await get("/questions");
  return [
    questions.length > 0 && el("h1.label", "Questions to try"),
    el(
      "ul.list",
      questions.map((question) =>
        el(
          "li",
          button(question, () => ask(question), "row"),
        ),
      ),
    ),
    el(
      "p.note",
      "Each question stands alone, so name in full what you mean. Nothing here can change the data.",
    ),
  ];
}

export async function runView(reference) {
  const run = await get(`/runs/${encodeURIComponent(reference)}`);
  const wording = await get(`/runs/${run.run_id}/wording`);
  if (!isAsking) box.value = "";
  fill(outcome, answerView(run, wording, ask));
  return view;
}
