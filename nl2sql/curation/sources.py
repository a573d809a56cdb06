"""Examples from trace text, from a question with its query, and from a run."""

from collections.abc import Iterable, Sequence
from datetime import date
from itertools import pairwise

from nl2sql.agent.replies import is_bare_query
from nl2sql.curation.intake import Batch, Submission
from nl2sql.documents import validate
from nl2sql.errors import InputError
from nl2sql.runlog.record import Run
from nl2sql.trace import QUERY, Header, Located, Step, Trace, pair, read_traces
from nl2sql.words import as_text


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
        return from_pair(question, sql, origin)
    if run.status != "answered":
        raise InputError(f"Run {run.run_id} has no answer to approve. Give the right query with --sql.")

    ran = [number for number, step in enumerate(run.steps) if step.action == QUERY and not step.failed]
    last = next((number for number in ran if run.steps[number].input == run.written_sql), ran[-1])
    # A query that was mended, or that a later one replaced, is a detour.
    is_direct = run.steps[last].source == "variant" or any(is_bare_query(r.text) for r in run.replies)
    kept = [
        step
        for step, following in pairwise(run.steps[: last + 1])
        if not (step.failed or step.observation.startswith("[]") or following.source == "mended")
        and not (is_direct and step.action == QUERY)
    ]
    steps = [
        # A thought that follows an observation may quote rows, or speak of a detour.
        Step(action=step.action, input=step.input, thought=step.thought if step is run.steps[0] else "")
        for step in [*kept, run.steps[last]]
    ]
    trace = Trace(question=question, steps=steps, answer=(run.answer or "") if keep_rows else "")
    return Batch([stamped(Located(trace, origin.capitalize()), origin)])


def label(batch: Batch, tags: Sequence[str], pinned: bool) -> Batch:
    given = validate(Header, {"tags": list(tags)}, "--tag").tags
    for submission in batch.submissions:
        trace = submission.located.trace
        trace.tags, trace.pinned = list(dict.fromkeys([*trace.tags, *given])), trace.pinned or pinned
    return batch
