"""Which step of an example a step of a run is like."""

from collections.abc import Iterable, Sequence

from pydantic import BaseModel
from sqlglot import exp

from nl2sql.catalog.schema import Schema
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.text import KEYWORDS, tokens
from nl2sql.trace import QUERY, Step, Trace


class ExampleStep(BaseModel):
    action: str
    input: str
    followed: bool


def is_like_a_look(sql: str, examples: Iterable[Trace], schema: Schema) -> bool:
    """Whether a query is more like a look around of these examples than like their answers."""
    in_steps = [trace for trace in examples if trace.looks]
    looks = [look.input for trace in in_steps for look in trace.looks if look.action == QUERY]
    if not looks:
        return False
    best_look = max(_likeness(sql, look, schema) for look in looks)
    return best_look > max(_likeness(sql, trace.sql or "", schema) for trace in in_steps)


def steps_followed(example: Trace, steps: Sequence[Step], answer: str, schema: Schema) -> list[ExampleStep]:
    """A step is followed if the run took one like it: the same action, or a query of its kind."""
    unmatched = [step for step in steps if not step.failed and (step.action != QUERY or step.is_look)]
    found = []
    for number, own in enumerate(example.steps):
        if number == len(example.looks):
            followed = bool(answer) and _likeness(answer, own.input, schema) > 0
        else:
            like = (
                step
                for step in unmatched
                if step.action == own.action
                and (own.action != QUERY or _likeness(step.input, own.input, schema))
            )
            twin = next(like, None)
            unmatched = [step for step in unmatched if step is not twin]
            followed = twin is not None
        found.append(ExampleStep(action=own.action, input=own.input, followed=followed))
    return found


def _likeness(first: str, second: str, schema: Schema) -> int:
    """One point for selecting the same from the same tables, and one for the same keywords."""
    purposes = [purpose(schema.parse_as_meant(sql)) for sql in (first, second)]
    return (purposes[0] == purposes[1]) + (_outline(first) == _outline(second))


def purpose(parsed: ParsedQuery) -> tuple[set[object], ...]:
    selected = parsed.selected()
    return (
        {table.name.lower() for table in parsed.tree.find_all(exp.Table)},
        {parsed.resolve(column) for item in selected for column in item.find_all(exp.Column)},
        {call.key for item in selected for call in item.find_all(exp.AggFunc)},
    )


def _outline(sql: str) -> list[str]:
    """Its keywords and functions, in order."""
    found = [token[0].upper() for token in tokens(sql)]
    return [
        word
        for word, following in zip(found, [*found[1:], ""], strict=True)
        if (word in KEYWORDS or following == "(") and word not in ("AS", "DISTINCT", "INNER")
    ]
