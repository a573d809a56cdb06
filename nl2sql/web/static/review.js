// Saying whether an answer was right, and teaching the right query.

import { send } from "./api.js";
import { button, el, exampleLink, fill, outlet, reporting } from "./dom.js";
import { queryForm, save } from "./saving.js";

export function reviewView(run, wording, ask) {
  const isAnswered = run.status === "answered";
  const said = outlet();
  const editor = el("div");
  const askAgain = button("Ask again", () => ask(run.question));

  const marks = ["right", "wrong"].map((mark) => {
    const control = button(
      mark === "right" ? "Right" : "Wrong",
      reporting(said, () => setMark(mark)),
    );
    control.value = mark;
    return control;
  });
  const keep = button(
    "Save as an example",
    reporting(said, () => save({ run: run.run_id }, askAgain)),
  );
  const correct = button(isAnswered ? "Correct the query" : "Write the query", () => {
    if (!editor.firstChild) fill(editor, queryForm({ run: run.run_id }, wording.sql_to_correct, askAgain));
    fill(said);
    editor.querySelector("textarea").focus();
  });

  function showMark(mark) {
    for (const control of marks) control.ariaPressed = String(control.value === mark);
    keep.hidden = mark === "wrong" || run.sql_source === "stored";
  }

  async function setMark(mark) {
    const { example } = await send("PUT", `/runs/${run.run_id}/mark`, { mark });
    showMark(mark);
    const article = view.closest("article");
    article.querySelector(".marked")?.remove();
    if (mark === "wrong" && run.supported_by) article.querySelector("p.support")?.remove();
    if (mark === "wrong") article.querySelector("p.confidence")?.remove();
    if (mark === "right")
      return el("p", "Marked right.", !keep.hidden && " Save it, and similar questions gain too.");
    const blame = example && [
      " It rested on ",
      exampleLink(example, "an example"),
      ", which vouches for no answer until its query is corrected.",
    ];
    return el("p", "Marked wrong.", blame || " If you know the right query, correct it.");
  }

  showMark(run.mark);
  const controls = isAnswered
    ? [el("span", "Is this right?"), marks, el("span.gap"), correct, keep]
    : [el("span", "Do you know the query that answers this?"), el("span.gap"), correct];
  const view = el("section.review", el("div.actions", controls), said, editor);
  return view;
}
