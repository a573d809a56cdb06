"""Examples from trace text, from a question with its query, and from a run."""

import re
from collections.abc import Iterable, Sequence
from datetime import date
from itertools import pairwise

from nl2sql.agent.replies import is_bare_query
from nl2sql.curation.intake import Batch, Submission
from nl2sql.documents import validate
from nl2sql.errors import InputError
from nl2sql.examples.constants import written_rows
from nl2sql.runlog.record import Run
from nl2sql.sql.text import strings
from nl2sql.trace import QUERY, Header, Step, Trace, pair
from nl2sql.trace_file import Located, read_traces
from nl2sql.words import FUNCTION_WORDS, as_text, words


def stamped(located: Located, origin: str) -> Submission:
    """Record where an example came from and when, unless it says so itself."""
    trace = located.trace
    trace.origin = trace.origin or as_text(origin)
    trace.added = trace.added or date.today()
    return Submission(located)


def from_texts(texts: Iterable[tuple[str, str, str]]) -> Batch:
    """Each item is trace text, the source that messages should name, and the origin to record."""
    batch = Batch()
    for text, source, origin in texts:
        try:
            batch.submissions += [stamped(located, origin) for located in read_traces(text, source)]
        except InputError as error:
            batch.invalid.append(str(error))
    return batch


def from_pair(question: str, sql: str, origin: str = "typed") -> Batch:
    return Batch([stamped(Located(pair(question, sql, "The example"), "The example"), origin)])


def from_run(run: Run, question: str | None, sql: str | None, *, keep_rows: bool) -> Batch:
    """An approved run without its failed detours, or its question with a corrected query."""
    origin, question = f"run {run.run_id}", question or run.question
    if not question:
        raise InputError(
            f"Run {run.run_id} is a typed query, so it has no question. Give one with --question."
        )
    if sql is not None:
        batch = from_pair(question, sql, origin)
        batch.submissions[0].is_from_run = True
        return batch
    if run.status != "answered":
        raise InputError(f"Run {run.run_id} has no answer to approve. Give the right query with --sql.")

    ran = [number for number, step in enumerate(run.steps) if step.action == QUERY and not step.failed]
    last = next((number for number in ran if run.steps[number].input == run.written_sql), ran[-1])
    # A query that was mended, or that a later one replaced, is a detour.
    is_other_try = run.sql_source == "starter" or run.steps[last].source == "variant"
    is_direct = is_other_try or any(is_bare_query(reply.text) for reply in run.replies)
    kept = [
        step
        for step, following in pairwise(run.steps[: last + 1])
        if not (step.failed or step.observation.startswith("[]") or following.source == "mended")
        and (step.action != QUERY or step.is_look or not is_direct)
    ]
    kept.append(run.steps[last])
    steps, warnings = [], []
    for step in kept:
        thought, flaw = _thought_of(step, run, kept, keep_rows=keep_rows)
        steps.append(Step(action=step.action, input=step.input, thought="" if flaw else thought))
        if thought and flaw:
            warnings.append(f"The Thought of step {len(steps)} was left out, as {flaw}: {thought}")
    trace = Trace(question=question, steps=steps, answer=(run.answer or "") if keep_rows else "")
    submission = stamped(Located(trace, origin.capitalize()), origin)
    submission.warnings, submission.is_from_run = warnings, True
    return Batch([submission])


def _thought_of(step: Step, run: Run, kept: Sequence[Step], *, keep_rows: bool) -> tuple[str, str]:
    """The model's thought before a step, and the reason not to store it, if there is one."""
    position = next(number for number, other in enumerate(run.steps) if other is step)
    position -= step.source == "mended"  # A mended step's own thought is ours.
    thought, turn = run.steps[position].thought, step.turn
    seen = [earlier for earlier in run.steps[:position] if earlier.turn < turn]
    just_before = [earlier for earlier in seen if earlier.turn == turn - 1]
    if just_before and not any(earlier is one for earlier in just_before for one in kept):
        return thought, "it follows a step that is not kept"
    # What the question or a query holds is stored anyway.
    stored = {*words(run.question), *(word for one in kept for word in words(one.input))}
    shown = {word for earlier in seen for word in words(_values_in(earlier))}
    if not keep_rows and (shown - stored - FUNCTION_WORDS) & set(words(thought)):
        return thought, "it quotes your data, which only --observations stores"
    return thought, ""


def _values_in(step: Step) -> str:
    if step.action == QUERY:
        return " ".join(str(cell) for row in written_rows(step.observation) or [] for cell in row)
    counts = re.findall(r"\d+", step.observation)
    return " ".join([*strings(step.observation), *counts]) if step.action == "help" else ""


def label(batch: Batch, tags: Sequence[str], pinned: bool) -> Batch:
    given = validate(Header, {"tags": list(tags)}, "--tag").tags
    for submission in batch.submissions:
        trace = submission.located.trace
        trace.tags, trace.pinned = list(dict.fromkeys([*trace.tags, *given])), trace.pinned or pinned
    return batch
