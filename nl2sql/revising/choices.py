"""What can be done to each clause of an answer, and the columns and values that the data has for it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from pydantic import BaseModel
from sqlglot import exp

from nl2sql.context import Context
from nl2sql.engines.base import Cell
from nl2sql.errors import InputError
from nl2sql.explaining.explanation import explain
from nl2sql.explaining.teller import Clause, Kind
from nl2sql.revising.columns import Column
from nl2sql.revising.edit import DROP, HOWS, NO_REPEATS, OF_TWO, SEARCHES
from nl2sql.revising.editing import dropped
from nl2sql.revising.filters import Filter, Value
from nl2sql.revising.target import Target, column_of_any_step, columns_by_step
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.text import quote_name, quote_string

MAX_VALUES_OFFERED = 50
_OF_NUMBERS = {"total", "average", "median", *OF_TWO}
_BOUNDS = {"over", "at least", "under", "at most", "between"}


class ClauseChoices(BaseModel):
    id: str
    kind: Kind
    text: str
    hows: list[str]
    """What an edit may do to it. With none, it can be corrected only in words."""
    column: str | None = None
    """The one that it reads now. A plain filter also has the next two."""
    how: str | None = None
    values: list[Value] = []


class ColumnChoice(BaseModel):
    id: str
    heading: str
    holds: Literal["numbers", "years", "dates", "text"]
    hows: dict[str, list[str]]
    """By the kind of clause, those that suit it."""
    values: list[Cell]
    """All of them if it has few, or else some of the most common."""


class Choices(BaseModel):
    clauses: list[ClauseChoices]
    columns: dict[str, list[ColumnChoice]]
    """Those for the answer itself are under "", and those for a step under its prefix, such as "step1."."""
    has_totals: bool
    """Without any, a group has nothing to split."""


class ValueChoice(BaseModel):
    value: Cell
    rows: int


def choices_for(sql: str, context: Context) -> Choices:
    parsed = context.schema.parse_as_meant(sql)
    clauses, has_totals = explain(parsed, context.glossary).clauses, False
    with suppress(InputError):
        has_totals = Target(parsed, "source", context).outline.has_totals
    return Choices(
        clauses=[_of_clause(clause, parsed, context) for clause in clauses],
        columns={step: list(map(_offered, own)) for step, own in columns_by_step(parsed, context).items()},
        has_totals=has_totals,
    )


def _of_clause(clause: Clause, parsed: ParsedQuery, context: Context) -> ClauseChoices:
    found = ClauseChoices(**dict(clause), hows=[])
    with suppress(InputError):
        target = Target(parsed, clause.id, context)
        assert target.node
        if not isinstance(target.node, exp.Distinct):
            target.outline.home_of(target.node)
            found.hows = [how for how in HOWS[clause.kind] if _applies(how, target.node)]
            column = None if clause.kind == "source" else target.column_in(target.node)
            found.column = column.id if column else None
        if clause.kind == "filter" and (plain := Filter.of(target.node)) and _is_whole(plain, target.node):
            found.how, found.values = plain.how, plain.values
        dropped(target)
        found.hows.append(DROP)
    return found


def _is_whole(plain: Filter, node: exp.Expr) -> bool:
    """Whether it says all that the filter does. "Starts with" is not "contains"."""
    patterns = [one.expression.name for one in node.find_all(exp.Like, exp.ILike)]
    return plain.how not in SEARCHES or all(re.fullmatch("%[^%_]*%", one) for one in patterns)


def _applies(how: str, node: exp.Expr) -> bool:
    return how != NO_REPEATS and (how != "matched by" or isinstance(node, exp.Join))


def _offered(column: Column) -> ColumnChoice:
    profile = column.field.profile
    holds: Literal["numbers", "years", "dates", "text"] = "numbers" if column.holds_numbers else "text"
    holds = "years" if profile.kind == "year" else "dates" if profile.kind == "date" else holds
    return ColumnChoice(
        id=column.id,
        heading=column.heading,
        holds=holds,
        hows={kind: list(_suited(kind, holds)) for kind in ("filter", "measure", "group", "order", "source")},
        values=profile.choices or profile.values,
    )


def _suited(kind: str, holds: str) -> Iterator[str]:
    unsuited = {NO_REPEATS, *(() if holds == "numbers" else _OF_NUMBERS)}
    unsuited |= _BOUNDS if holds == "text" else set(SEARCHES)
    unsuited |= {"dates": set(), "years": {"month", "year"}}.get(holds, {"year", "month", "decade"})
    return (how for how in HOWS[kind] if how not in unsuited)


def values_of(sql: str, name: str, containing: str, context: Context) -> list[ValueChoice]:
    """The most common first."""
    ref = column_of_any_step(context.schema.parse_as_meant(sql), name, context).field.ref
    if not ref.table:
        return []
    column = quote_name(ref.column)
    text, sought = f"LOWER(CAST({column} AS TEXT))", f"LOWER({quote_string(containing)})"
    where = f"REPLACE({text}, {sought}, '') != {text}" if containing else f"{column} IS NOT NULL"
    rows = context.probes.rows(
        f"SELECT {column}, COUNT(*) FROM {quote_name(ref.table)} WHERE {where} GROUP BY 1 ORDER BY 2 DESC, 1",
        MAX_VALUES_OFFERED,
    )
    if rows is None:
        raise InputError(f"The values of {name} could not be read. {context.probes.failures[-1]}")
    return [ValueChoice(value=value, rows=int(count or 0)) for value, count in rows]
