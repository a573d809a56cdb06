"""A trace that is made by running its steps. Its draft is written before each step runs, so none is lost."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from nl2sql.catalog.actions import Actions
from nl2sql.curation.drafts import DRAFTS_FOLDER, write_draft
from nl2sql.curation.intake import Added
from nl2sql.errors import InputError, Nl2sqlError
from nl2sql.examples.example import question_key
from nl2sql.files import check_size, read_text
from nl2sql.trace import MAX_TRACE_BYTES, Step, Trace, lines, write_trace
from nl2sql.trace_file import read_traces
from nl2sql.words import as_text, tidy_question

# The draft keeps a step that failed, or has not ended, as a comment with this start.
_NOT_RUN = "# Not run:"


class Recording:
    def __init__(
        self, question: str, root: Path, actions: Actions, store: Callable[[str, str], Added], *, resume: bool
    ) -> None:
        """`store` is given the trace's text and its source. Without `resume`, an old draft is left alone."""
        self._actions, self._store = actions, store
        self.trace = Trace(question=tidy_question(question))
        self._earlier: list[Trace] = []
        name = "recording-" + hashlib.sha256(question_key(self.trace.question).encode()).hexdigest()[:6]
        self.draft = root / DRAFTS_FOLDER / f"{name}.txt"
        self.is_resumed = resume and self.draft.exists()
        if self.is_resumed:
            text = read_text(self.draft, 10 * MAX_TRACE_BYTES)
            self.trace = read_traces(text, str(self.draft), unfinished=True)[0].trace
        number = 1
        while not resume and self.draft.exists():
            self.draft = self.draft.with_stem(f"{name}-{(number := number + 1)}")

    def think(self, thought: str) -> None:
        """It goes before the next step."""
        self._change(final_thought=lines(self.trace.final_thought, as_text(thought)))

    def conclude(self, answer: str) -> None:
        self._change(answer=as_text(answer))

    def keep_unfinished(self, typed: str) -> None:
        note, comments = f"{_NOT_RUN} {as_text(typed)}".replace("\n", "\n#   "), self.trace.comments
        self._change(comments=comments | {"end": lines(comments.get("end", ""), note)})

    @property
    def is_unfinished(self) -> bool:
        """Whether the last step failed or was cut short, which would leave a look around as the answer."""
        return self.trace.comments.get("end", "").startswith(_NOT_RUN)

    def run(self, action: str, given: str) -> str:
        """The observation. A step that fails is raised, and is no part of the trace."""
        trace = self.trace
        step = Step(thought=trace.final_thought, action=action, input=as_text(given))
        self.keep_unfinished(f"{action} {step.input}")
        observation = self._actions.run(action, self._actions.as_meant(step)).text
        # Those that failed before this one were tries at it.
        comments = {place: text for place, text in trace.comments.items() if not text.startswith(_NOT_RUN)}
        changes = {"steps": [*trace.steps, step], "final_thought": "", "comments": comments}
        self._write(trace.model_copy(update=changes))
        return observation

    def undo(self) -> None:
        """Take back the last line that changed the trace, or failed to."""
        trace = self.trace
        if self._earlier:
            self._write(self._earlier.pop())
        elif self.is_unfinished:
            self._write(trace.model_copy(update={"comments": trace.comments | {"end": ""}}))
        elif trace.answer or trace.final_thought:
            self._write(trace.model_copy(update={"answer" if trace.answer else "final_thought": ""}))
        elif trace.steps:
            changes = {"steps": trace.steps[:-1], "final_thought": trace.steps[-1].thought}
            self._write(trace.model_copy(update=changes))
        else:
            raise InputError("There is nothing to undo.")

    def save(self) -> Added:
        if self.is_unfinished:
            raise InputError("The last step failed. Run it again, mended, or take it back with `undo`.")
        if not self.trace.sql:
            raise InputError("No query answers the question yet. Run one, and then save.")
        added = self._store(write_trace(self.trace), str(self.draft))
        if added.outcome == "duplicate" and any("--replace" in warning for warning in added.warnings):
            raise Nl2sqlError(
                f"{added.id} has this question and query, with other steps. To store these, use --replace."
            )
        self.draft.unlink(missing_ok=True)
        return added

    def _change(self, **changes: object) -> None:
        before = self.trace
        self._write(before.model_copy(update=changes))
        self._earlier.append(before)

    def _write(self, trace: Trace) -> None:
        text = write_trace(trace)
        check_size(len(text.encode()), MAX_TRACE_BYTES, "The trace")
        write_draft(self.draft, text)
        self.trace = trace
