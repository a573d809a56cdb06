"""Running an example's actions, read-only, to see whether it holds on this database."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel

from nl2sql.agent.actions import Actions, Observation
from nl2sql.checks.grounding import unsupported
from nl2sql.engines.base import Cell, Result
from nl2sql.errors import QueryError
from nl2sql.examples.example import Example, question_key
from nl2sql.examples.store import ExampleStore
from nl2sql.progress import track
from nl2sql.sql.syntax import single_quote_strings
from nl2sql.sql.text import KEYWORDS, normalise, strings
from nl2sql.trace import QUERY, Located, Step, read_trace
from nl2sql.words import FUNCTION_WORDS, shorten, words

Columns = dict[str, list[str]]


class ExampleProblem(BaseModel):
    kind: Literal["broken", "empty", "conflict", "contradicted", "duplicate"]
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


def check_trace(located: Located, actions: Actions, columns: Columns) -> Checked:
    trace, checked, last_result = located.trace, Checked(), None
    for step, place in zip(
        trace.steps, located.step_places or [located.place] * len(trace.steps), strict=True
    ):
        given = single_quote_strings(step.input, columns) if step.action == QUERY else step.input
        try:
            real = actions.run(step.action, given)
        except QueryError as error:
            checked.problems.append(ExampleProblem(kind="broken", message=f"{place}: {error}"))
            continue
        checked.observations.append(real.text)
        last_result = real.result or last_result
        if real.result and real.result.is_empty:
            nothing = "only empty values" if real.result.rows else "no rows"
            checked.problems.append(
                ExampleProblem(kind="empty", message=f"{place}: the query returns {nothing}.")
            )
        if step.observation and _contradicts(step, real, trace.question):
            message = f"{place}: the database contradicts the Observation. It gives {shorten(real.text, 300)}"
            checked.problems.append(ExampleProblem(kind="contradicted", message=message))

    if trace.answer and last_result and not checked.problems:
        names = [name for table, own in columns.items() for name in (table, *own)]
        if missing := unsupported(trace.answer, trace.question, last_result, [], names):
            message = (
                f"{located.place}: the Final Answer mentions what the rows do not: {', '.join(missing)}."
            )
            checked.problems.append(ExampleProblem(kind="contradicted", message=message))
    return checked


def _contradicts(step: Step, real: Observation, question: str) -> bool:
    """An observation may be shortened or reworded. It may not state what is not so."""
    written = step.observation
    if written == real.text:
        return False
    if real.result:
        rows = _written_rows(written)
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


def _written_rows(text: str) -> list[list[Any]] | None:
    try:
        rows, _ = json.JSONDecoder(parse_float=str).raw_decode(text.strip("` \n"))
    except (ValueError, RecursionError):
        return None
    if not isinstance(rows, list):
        return None
    return [
        list(row.values()) if isinstance(row, dict) else row if isinstance(row, list) else [row]
        for row in rows
    ]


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


def check_store(store: ExampleStore, actions: Actions) -> list[ExampleProblem]:
    columns = actions.database.schema().column_names
    problems = [ExampleProblem(kind="broken", message=problem) for problem in store.refresh()]
    examples = store.using(lambda index: index.examples())
    for example in track(examples, "Checking examples"):
        located = read_trace(example.text, f"{store.folder.path.name}/{example.id}.txt")
        problems += [
            f.model_copy(update={"id": example.id}) for f in check_trace(located, actions, columns).problems
        ]
    return problems + list(_repeats(examples, columns))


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
