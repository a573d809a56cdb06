// Editing an example by its question and its explanation, or as a trace. All three change one draft.

import { savedNotice } from "./adding.js";
import { get, send } from "./api.js";
import { clausesView } from "./clauses.js";
import { codeBox, confirmIn, disclosure, numbered, reporting, textBox } from "./controls.js";
import { button, code, el, field, fill, outlet, problem, redraw } from "./dom.js";
import { drafts, views } from "./state.js";
import { triedView } from "./trying.js";

/** The draft under `key` has the trace's `text`, the text `before`, and a `question` that is not in it yet. */
export async function editView(example, key, leave) {
  const draft = drafts.get(key);
  const keep = (changes) => drafts.set(key, Object.assign(draft, changes));
  const question = textBox({ oninput: () => keep({ question: question.value }) });
  const trace = codeBox(1);
  const [counted, said] = [el("div.counted"), outlet()];
  question.value = draft.question ?? example.question;
  trace.value = draft.text;
  trace.ariaLabel = "The example's text";
  trace.addEventListener("input", () => keep({ text: trace.value }));
  const traceBox = numbered(trace);

  async function attempt(change) {
    const given = { text: draft.text, question: draft.question };
    const tried = await send("POST", "/drafts", { ...given, ...change });
    if (draft.text !== given.text || draft.question !== given.question) return attempt(change); // More was typed.
    keep({ text: tried.text, question: undefined });
    [question.value, trace.value] = [tried.question, tried.text];
    trace.renumber();
    return tried;
  }

  function showCounted(tried) {
    const editing = {
      key: `${key} clause`,
      choices: () => tried.choices,
      values: (column, containing) => send("POST", "/drafts/values", { sql: tried.sql, column, containing }),
      action: "Change it",
      async apply(edit, forget) {
        const changed = await attempt({ edit });
        forget();
        fill(said, showCounted(changed));
      },
    };
    const forget = reporting(said, async () => showCounted(await attempt({ forget_lesson: true })));
    redraw(
      counted,
      tried.choices && [
        el("h2.label", "What it counts"),
        clausesView(tried.explanation, tried.choices.clauses, editing),
        tried.lesson &&
          el("p", el("b", "It teaches: "), tried.lesson, " ", button("Forget this lesson", forget, "quiet")),
      ],
    );
    return triedView(tried, { isExplained: true });
  }

  async function save() {
    const tried = await attempt();
    if (tried.problems.length > 0) return [showCounted(tried), el("p", "Nothing was saved.")];
    const name = encodeURIComponent(example.id);
    try {
      const saved = await send("PUT", `/examples/${name}?for_reader=true`, {
        text: tried.text,
        before: draft.before,
      });
      await leave([el("p.saved", "Saved."), savedNotice(saved, tried)[1]]);
    } catch (error) {
      if (error.status !== 409) throw error;
      return [problem(error), theirsView(await get(`/entries/${name}`))];
    }
  }

  function theirsView(theirs) {
    const saveOver = reporting(said, () => save(keep({ before: theirs.text })));
    return el(
      "div.conflict",
      el("p", "It now asks “", theirs.question, "” ", theirs.explanation),
      code(theirs.text.trim()),
      el(
        "div.actions",
        button("Save mine in its place", saveOver),
        button("Keep theirs", reporting(said, discard)),
      ),
    );
  }

  function discard() {
    drafts.set(`${key} clause`);
    return leave();
  }

  const onsubmit = reporting(said, save);

  function cancel() {
    if (draft.text === draft.before && !draft.question) return reporting(said, discard)();
    confirmIn(said, "Your changes are not saved.", "Discard them", discard, "Go on editing");
  }

  const tryIt = reporting(said, async () => showCounted(await attempt()));
  // A draft that cannot be read, or whose query does not run, can be mended only as a trace.
  const first = await attempt().catch((error) => (error.status === 400 ? error : Promise.reject(error)));
  fill(said, first instanceof Error ? problem(first) : showCounted(first));
  if (!first.choices) views.set(`${key} text`, true);
  const asTrace = disclosure(`${key} text`, "Edit it as a trace", traceBox);
  asTrace.addEventListener("toggle", () => asTrace.open && draft.question && tryIt());
  return [
    el("form.stack", { onsubmit, hidden: first instanceof Error }, field("Question", question)),
    counted,
    asTrace,
    el(
      "div.actions",
      button("Save", onsubmit, "primary"),
      button("Try it", tryIt),
      button("Cancel", cancel, "quiet"),
    ),
    said,
  ];
}
