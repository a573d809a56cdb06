"""The one door into the store. Whatever way an example comes, it is checked and matched here."""

import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, Field

from nl2sql.catalog.actions import Actions
from nl2sql.curation.checking import Columns, check_trace, sql_key
from nl2sql.curation.drafts import keep_draft
from nl2sql.curation.standing import Standing
from nl2sql.curation.twins import near_twins
from nl2sql.errors import ChangedError, DatabaseError, InputError, Nl2sqlError
from nl2sql.examples.example import EXAMPLE_CHANGED, Example, question_key, read_example
from nl2sql.examples.folder import id_of, is_safe_id, new_id
from nl2sql.examples.retrieval import Retriever
from nl2sql.examples.store import ExampleStore
from nl2sql.files import check_size, read_bytes
from nl2sql.progress import track
from nl2sql.runlog.marks import Marks, WrongRun, is_same_query
from nl2sql.trace import MAX_TRACE_BYTES, Trace, write_trace
from nl2sql.trace_file import Located, read_trace, with_column_types
from nl2sql.words import MAX_QUESTION_LENGTH, counted, fold, one_line

log = logging.getLogger(__name__)


@dataclass
class Submission:
    located: Located
    wanted_id: str | None = None
    """Only our own export gives one. Its examples come back as they were."""
    warnings: list[str] = field(default_factory=list)
    is_from_run: bool = False


@dataclass
class Batch:
    """What was read from the user's input."""

    submissions: list[Submission] = field(default_factory=list)
    invalid: list[str] = field(default_factory=list)
    not_examples: Counter[str] = field(default_factory=Counter)


@dataclass
class Options:
    check: bool = True
    replace: bool = False
    observations: bool = False
    skip_invalid: bool = False
    dry_run: bool = False
    seen: str | None = None
    """The text of the example to replace, as the user saw it."""


class Added(BaseModel):
    id: str
    question: str
    sql: str | None
    outcome: Literal["added", "duplicate", "replaced"]
    warnings: list[str]


class Report(BaseModel):
    examples: list[Added] = Field(default_factory=list)
    invalid: list[str] = Field(default_factory=list)
    not_examples: dict[str, int] = Field(default_factory=dict)
    dry_run: bool = False


@dataclass
class Intake:
    store: ExampleStore
    retriever: Retriever
    actions: Actions
    standing: Standing
    form: str | None
    """The form of question that retrieval compares, and that is therefore embedded at once."""

    def add(self, batch: Batch, options: Options) -> Report:
        """Store the batch whole, or raise an error that lists everything wrong with it."""
        report = Report(invalid=batch.invalid, not_examples=batch.not_examples, dry_run=options.dry_run)
        columns = self._columns(options)
        sound = self._checked(batch.submissions, options, report.invalid)
        if columns:
            self._note_types(sound, options)
        with self.store.locked():
            self.store.refresh_and_warn()
            texts = self._plan(sound, columns, options, report)
            if report.invalid and not options.skip_invalid:
                raise _refusal(report.invalid)
            if options.dry_run:
                return report
            if texts:
                self._keep_replaced(texts, report)
                self.store.folder.write(texts)
        if texts:
            self._index(report.examples, options)
        self._add_doubts(report.examples)
        return report

    def _note_types(self, submissions: Sequence[Submission], options: Options) -> None:
        """A trace that brings its own keeps them, unless it is given as a replacement: that confirms it."""
        traces = [one.located.trace for one in submissions if not one.wanted_id]
        traces = [trace for trace in traces if options.replace or not trace.column_types]
        for trace, types in zip(traces, self.standing.types.read_by([t.sql for t in traces]), strict=True):
            trace.column_types = types

    def _add_doubts(self, added: Sequence[Added]) -> None:
        """Say so if an example still does not vouch. It is already safe in its file."""
        by_id = {one.id: one for one in added}
        with suppress(Nl2sqlError):
            self.store.refresh()
            for example in self.store.with_warnings(self.store.using(lambda index: index.with_ids(by_id))):
                by_id[example.id].warnings += example.warnings

    def _keep_replaced(self, texts: dict[str, str], report: Report) -> None:
        """An example may not be in git yet, so one that loses thoughts or steps is copied to drafts/."""
        replaced = [added for added in report.examples if added.outcome == "replaced"]
        if not replaced:
            return  # Listing a large folder is slow.
        files = {id_of(name): name for name in texts.keys() & self.store.folder.stamps().keys()}
        for added in replaced:
            if (name := files.pop(added.id, None)) is None:
                continue
            old = self.store.folder.read(name)
            if _prose_and_looks(old.trace) - _prose_and_looks(read_trace(texts[name], name).trace):
                draft = keep_draft(self.store.folder.path.parent, f"{added.id}.replaced", old.text)
                added.warnings.append(
                    f"{added.id} had thoughts, steps or comments that the new one lacks. It is kept in "
                    f"{draft}. To bring it back, give that file to `nl2sql add --replace`."
                )

    def edit(self, file_name: str, before: bytes, text: str, source: str, options: Options) -> Added:
        """Put `text`, as typed, in place of a file that held `before`. A new query gets today's types."""
        check_size(len(text.encode()), MAX_TRACE_BYTES, source)
        columns = self._columns(options)
        submission, problems = Submission(read_trace(text, source)), list[str]()
        if not self._checked([submission], options, problems):
            raise _refusal(problems)
        trace = submission.located.trace
        with self.store.locked():
            self.store.refresh()
            if read_bytes(self.store.folder.path / file_name, len(before) + MAX_TRACE_BYTES) != before:
                raise ChangedError(f"{file_name} was changed by something else while you were editing it.")
            others = self.store.using(lambda index: index.asking(trace.question))
            if other := next((other for other in others if other.id != id_of(file_name)), None):
                raise InputError(
                    f"{other.id} already asks this question, with: {other.sql}\nRemove one of them."
                )
            old = self.store.using(lambda index: index.with_ids([id_of(file_name)]))
            if not others and (too_long := _too_long(trace, source)):
                raise _refusal([too_long])
            if columns and trace.column_types and old and not is_same_query(old[0].sql, trace.sql):
                text = with_column_types(text, *self.standing.types.read_by([trace.sql]))
            self.store.folder.write({file_name: text})
        self._index([added := _added(id_of(file_name), submission, "replaced")], options)
        self._add_doubts([added])
        return added

    def _columns(self, options: Options) -> Columns:
        if options.observations and not options.check:
            raise InputError("--observations needs the database, so it cannot go with --no-check.")
        try:
            return self.actions.database.schema().column_names
        except DatabaseError as error:
            if options.check:
                raise DatabaseError(
                    f"{error} To store examples without running them, use --no-check."
                ) from error
            return {}

    def _checked(
        self, submissions: Sequence[Submission], options: Options, invalid: list[str]
    ) -> list[Submission]:
        if not options.check:
            return list(submissions)
        sound = []
        for submission in track(submissions, "Checking examples"):
            checked = check_trace(submission.located, self.actions, self.retriever.linker)
            if broken := [problem.message for problem in checked.problems if problem.kind == "broken"]:
                invalid += broken
                continue
            submission.warnings += [problem.message for problem in checked.problems]
            if options.observations:
                for step, observation in zip(
                    submission.located.trace.steps, checked.observations, strict=True
                ):
                    step.observation = observation
            sound.append(submission)
        return sound

    def _plan(
        self, submissions: list[Submission], columns: Columns, options: Options, report: Report
    ) -> dict[str, str]:
        """The files to write. Each candidate is matched against the store and those before it."""
        files = {id_of(name): name for name in self.store.folder.stamps()}
        taken = set(map(fold, files))
        questions = [submission.located.trace.question for submission in submissions]
        known = self.store.using(lambda index: {question_key(q): index.asking(q) for q in questions})
        places: dict[str, str] = {}
        texts, marks = {}, self.standing.marks()
        for submission in submissions:
            trace, place = submission.located.trace, submission.located.place
            same_question = known[question_key(trace.question)]
            same = [old for old in same_question if sql_key(old.sql, columns) == sql_key(trace.sql, columns)]
            old = next(iter(same + same_question), None)
            # Adding again what is stored, or restoring an export, is no claim to have corrected it.
            is_claim = (submission.is_from_run or options.replace or not same) and not submission.wanted_id
            if is_claim and (wrong := _marked_wrong(trace, old, marks)):
                report.invalid.append(
                    f"{place}: this is the query of run {wrong.id}, which was marked wrong. "
                    "Give another, or mark that run right first."
                )
                continue
            if not (old or submission.wanted_id) and (too_long := _too_long(trace, place)):
                report.invalid.append(too_long)
                continue
            if old and same and not (options.replace and (_adds_to(trace, old) or self._is_retyped(old))):
                if _adds_to(trace, old):
                    submission.warnings.append(
                        f"{place}: its tags or steps differ from {old.id}'s. --replace stores them."
                    )
                report.examples.append(_added(old.id, submission, "duplicate"))
                continue
            if old and options.seen not in (None, old.text):
                raise ChangedError(EXAMPLE_CHANGED)
            if old and not options.replace:
                report.invalid.append(_conflict(place, trace, places.get(old.id, old.id), old))
                continue
            if old:
                trace.tags, trace.pinned = trace.tags or old.tags, trace.pinned or old.pinned

            wanted = submission.wanted_id
            free = wanted and is_safe_id(wanted) and fold(wanted) not in taken
            example_id = old.id if old else wanted if wanted and free else new_id(trace.question, taken)
            text = write_trace(trace)
            if len(text.encode()) > MAX_TRACE_BYTES:
                report.invalid.append(
                    f"{place}: the trace is longer than the limit of {MAX_TRACE_BYTES:,} bytes."
                )
                continue
            # Read back, so that nothing is acknowledged that the next command could not read.
            known[question_key(trace.question)] = [read_example(example_id, text, place)]
            texts[files.get(example_id, f"{example_id}.txt")] = text
            taken.add(fold(example_id))
            places[example_id] = place
            report.examples.append(_added(example_id, submission, "replaced" if old else "added"))
        return texts

    def _is_retyped(self, example: Example) -> bool:
        return any(finding.code == "type_changed" for finding in self.store.doubts([example])[0])

    def _index(self, added: Sequence[Added], options: Options) -> None:
        """The examples are already safe in their files, so a failure here only puts the work off."""
        if not self.form:
            return
        new = {one.id: one for one in added if one.outcome != "duplicate" and options.check}
        try:
            self.retriever.embed_new(self.form)
            examples = self.store.using(lambda index: index.with_ids(new))
            for name, message in near_twins(examples, self.retriever, self.actions, self.form):
                new[name].warnings.append(message)
        except Nl2sqlError as error:
            log.warning("Stored, but not indexed yet; the next search will do that. %s", error)


def _too_long(trace: Trace, place: str) -> str:
    """For a new question. One that is stored already stays."""
    if len(one_line(trace.question)) <= MAX_QUESTION_LENGTH:
        return ""
    return f"{place}: the question is longer than one that can be asked, {MAX_QUESTION_LENGTH:,} characters."


def _marked_wrong(trace: Trace, old: Example | None, marks: Marks) -> WrongRun | None:
    text, name = write_trace(trace) if marks.runs else "", old.id if old else ""
    return marks.against(
        Example(id=name, question=trace.question, sql=trace.sql, tags=[], pinned=False, text=text)
    )


def _adds_to(trace: Trace, old: Example) -> bool:
    """Whether a repeat of an example brings anything that the stored one lacks."""

    def contents(one: Trace) -> set[tuple[str, object]]:
        found: set[tuple[str, object]] = {("tag", tag) for tag in one.tags}
        found |= {("pinned", one.pinned), *(("observation", step.observation) for step in one.steps)}
        return {item for item in found if item[1]} | _prose_and_looks(one)

    return not contents(trace) <= contents(old.trace)


def _prose_and_looks(trace: Trace) -> set[tuple[str, str]]:
    """What an author wrote beside the question and its query."""
    notes = [trace.answer, trace.final_thought, *trace.comments.values(), *(s.thought for s in trace.steps)]
    looks = {(step.action, step.input) for step in trace.steps if step.input != trace.sql}
    return looks | {("note", note) for note in notes if note}


def _added(
    example_id: str, submission: Submission, outcome: Literal["added", "duplicate", "replaced"]
) -> Added:
    trace = submission.located.trace
    return Added(
        id=example_id, question=trace.question, sql=trace.sql, outcome=outcome, warnings=submission.warnings
    )


def _conflict(place: str, trace: Trace, old_place: str, old: Example) -> str:
    return (
        f"{place}: conflict. {trace.question!r} already has another query, in {old_place}.\n"
        f"  there: {old.sql}\n  here:  {trace.sql}\n  To keep the one here, use --replace."
    )


def _refusal(problems: list[str]) -> InputError:
    heading = f"{counted(len(problems), 'problem')}:\n" if len(problems) > 1 else ""
    return InputError(heading + "\n".join(problems) + "\nNothing was stored.")
