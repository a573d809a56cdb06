"""Running an example's actions, read-only, to see whether it holds on this database."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel

from nl2sql.catalog.actions import Actions, Observation
from nl2sql.catalog.probes import Probes
from nl2sql.checks import suite
from nl2sql.checks.grounding import unsupported
from nl2sql.context import Context
from nl2sql.curation.twins import near_twins
from nl2sql.engines.base import Cell, Result
from nl2sql.errors import ModelError, QueryError
from nl2sql.examples.constants import written_rows
from nl2sql.examples.example import Example, question_key
from nl2sql.examples.rehearsal import Rehearsal
from nl2sql.examples.reliance import obstacle_to_reuse
from nl2sql.examples.retrieval import Retriever
from nl2sql.linking.linker import Linker
from nl2sql.progress import track
from nl2sql.sql.syntax import single_quote_strings
from nl2sql.sql.text import KEYWORDS, normalise, strings
from nl2sql.trace import Step
from nl2sql.trace_file import Located, read_trace
from nl2sql.traps.twin import careful_twin
from nl2sql.words import FUNCTION_WORDS, one_line, shorten, words

log = logging.getLogger(__name__)

Columns = dict[str, list[str]]


class ExampleProblem(BaseModel):
    kind: Literal[
        "broken",
        "empty",
        "conflict",
        "contradicted",
        "duplicate",
        "similar",
        "suspect",
        "not_reused",
        "marked_wrong",
        "type_changed",
    ]
    id: str | None = None
    message: str

    @property
    def is_failure(self) -> bool:
        return self.kind in ("broken", "empty", "conflict")


@dataclass
class Checked:
    problems: list[ExampleProblem] = field(default_factory=list)
    observations: list[str] = field(default_factory=list)
    """What each step really returns."""


def sql_key(sql: str | None, columns: Columns) -> str:
    return normalise(single_quote_strings(sql or "", columns))


def check_trace(located: Located, actions: Actions, linker: Linker) -> Checked:
    trace, checked = located.trace, Checked()
    places = located.step_places or [located.place] * len(trace.steps)
    for step, place in zip(trace.steps, places, strict=True):
        try:
            real = actions.run(step.action, actions.as_meant(step))
        except QueryError as error:
            checked.problems.append(ExampleProblem(kind="broken", message=f"{place}: {error}"))
            continue
        checked.observations.append(real.text)
        if real.result and real.result.is_empty:
            nothing = "only empty values" if real.result.rows else "no rows"
            checked.problems.append(
                ExampleProblem(kind="empty", message=f"{place}: the query returns {nothing}.")
            )
        if step.observation and _contradicts(step, real, trace.question):
            message = f"{place}: the database contradicts the Observation. It gives {shorten(real.text, 300)}"
            checked.problems.append(ExampleProblem(kind="contradicted", message=message))
    if trace.sql and not any(problem.is_failure for problem in checked.problems):
        checked.problems += _as_a_whole(located, checked, actions, linker)
    return checked


def _as_a_whole(
    located: Located, checked: Checked, actions: Actions, linker: Linker
) -> Iterator[ExampleProblem]:
    trace, place, schema = located.trace, located.place, actions.database.schema()
    example = Rehearsal(trace, actions, schema)
    assert example.last
    obstacle = obstacle_to_reuse(example) if any(look.is_query for look in example.looks) else None
    if obstacle and obstacle.kind != "unsure":
        message = (
            f"{place}: {obstacle.reason}. So it is never run without the model. "
            "To mend that, end on one query that gives the whole answer."
        )
        yield ExampleProblem(kind="not_reused", message=message)
        return
    if trace.answer and example.last.result and not checked.problems:
        known = "\n".join([trace.question, *checked.observations[: len(trace.looks)]])
        if missing := unsupported(trace.answer, known, example.last.result, [], schema.all_names):
            message = f"{place}: the Final Answer mentions what the rows do not: {', '.join(missing)}."
            yield ExampleProblem(kind="contradicted", message=message)

    question = one_line(trace.question)
    probes = Probes(actions.database)
    context = Context(question, linker.mentions(question), schema, probes, looks=example.searches())
    last = example.last
    traps = careful_twin(last.parsed, last.result, probes).findings() if last.result else []
    for finding in [*traps, *suite.on_users_query(example.last.parsed.sql, context)]:
        yield ExampleProblem(kind="suspect", message=f"{place}: {finding.message}")


def _contradicts(step: Step, real: Observation, question: str) -> bool:
    """An observation may be shortened or reworded. It may not state what is not so."""
    written = step.observation
    if written == real.text:
        return False
    if real.result:
        rows = written_rows(written, parse_float=str)
        if rows is None:
            return not real.result.truncated and bool(unsupported(written, question, real.result, [], []))
        if not rows:
            return bool(real.result.rows)
        return not real.result.truncated and not all(_is_among(row, real.result) for row in rows)
    if step.action == "help":
        return any(text not in real.text for text in strings(written))
    names = {word for word in words(written) if word.isalpha() and word.upper() not in KEYWORDS}
    return bool(
        names - set(words(real.text)) - FUNCTION_WORDS - {"tables", "name", "type", "int", "integer", "text"}
    )


def _is_among(written: list[Any], result: Result) -> bool:
    return any(all(any(_is_same(value, cell) for cell in row) for value in written) for row in result.rows)


def _is_same(written: Any, cell: Cell) -> bool:
    if isinstance(cell, int | float):
        try:
            return float(written) == round(cell, len(str(written).partition(".")[2]))
        except (TypeError, ValueError, OverflowError):
            return False
    text = str(written)
    return text == str(cell) or (text.endswith(("…", "...")) and str(cell).startswith(text.rstrip("….")))


def check_store(retriever: Retriever, actions: Actions, form: str | None) -> list[ExampleProblem]:
    store, columns = retriever.store, actions.database.schema().column_names
    problems = [ExampleProblem(kind="broken", message=problem) for problem in store.refresh()]
    examples = store.using(lambda index: index.examples())
    for example in track(examples, "Checking examples"):
        located = read_trace(example.text, f"{store.folder.path.name}/{example.id}.txt")
        checked = check_trace(located, actions, retriever.linker)
        problems += [problem.model_copy(update={"id": example.id}) for problem in checked.problems]
    for example, findings in zip(examples, store.doubts(examples), strict=True):
        found = ({"kind": one.code, "id": example.id, "message": one.message} for one in findings)
        problems += map(ExampleProblem.model_validate, found)
    problems += _repeats(examples, columns)
    try:
        for name, message in near_twins(examples, retriever, actions, form) if form else []:
            problems.append(ExampleProblem(kind="similar", id=name, message=message))
    except ModelError as error:
        log.warning("The examples were not compared with each other. %s", error)
    return problems


def _repeats(examples: list[Example], columns: Columns) -> Iterator[ExampleProblem]:
    by_question = defaultdict(list)
    for example in examples:
        by_question[question_key(example.question)].append(example)
    for first, *others in by_question.values():
        for other in others:
            if sql_key(first.sql, columns) == sql_key(other.sql, columns):
                yield ExampleProblem(kind="duplicate", id=other.id, message=f"{other.id} repeats {first.id}.")
            else:
                both = f"\n  {first.id}: {first.sql}\n  {other.id}: {other.sql}"
                yield ExampleProblem(
                    kind="conflict", id=other.id, message=f"{first.question!r} has two queries:{both}"
                )
