"""The place in a query where an edit is made."""

import re
from contextlib import suppress
from functools import cached_property
from typing import Self

from sqlglot import exp

from nl2sql.context import Context
from nl2sql.errors import InputError
from nl2sql.explaining.explanation import explain
from nl2sql.revising.columns import Column, columns_of, find_column, joining
from nl2sql.revising.edit import HOWS
from nl2sql.revising.outline import TOO_INTRICATE, Outline, Piece
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.positions import span
from nl2sql.sql.tables import ColumnRef
from nl2sql.words import shorten

_CLAUSE = re.compile(rf"(?P<step>step\d+\.)?(?P<kind>{'|'.join(HOWS)})(?P<number>\d*)")


class Target:
    def __init__(self, parsed: ParsedQuery, clause: str, context: Context) -> None:
        self.parsed, self.clause, self.context = parsed, clause, context
        self._nodes = nodes = explain(parsed, context.glossary).nodes
        named = _CLAUSE.fullmatch(clause)
        self._step = (named and named["step"]) or ""
        anchor = nodes.get(clause if named and named["number"] else f"{self._step}source1")
        if named and anchor is None and not (named["number"] or self._step):
            raise InputError("This query reads no table, so it has nothing to add that to.")
        if not named or anchor is None:
            raise InputError(
                f"This answer has no clause {shorten(clause, 40)!r}. It has: {', '.join(nodes)}."
            )
        self.kind, self.node = named["kind"], anchor if named["number"] else None
        select = anchor.find_ancestor(exp.Select, exp.SetOperation)
        if not isinstance(select, exp.Select) or isinstance(anchor, exp.SetOperation):
            raise InputError(TOO_INTRICATE)
        self.select, self.outline = select, Outline(parsed, select)

    @cached_property
    def columns(self) -> list[Column]:
        return columns_of(self.parsed, self.select, self.context)

    def column(self, name: str) -> Column:
        return find_column(name, self.columns, self.context)

    def figure(self, name: str | None) -> Piece | None:
        """What the SELECT shows, by the id of its clause."""
        node = self._nodes.get(name or "")
        return next((item for item in self.outline.items if item.node is node), None)

    def reaching(self, name: str | None) -> Self:
        """The same place, once the table of this column is joined."""
        if not name or self.figure(name) or (column := self.column(name)).sql:
            return self
        return type(self)(
            self.parsed.edited(joining(self.parsed, self.select, column)), self.clause, self.context
        )

    @property
    def piece(self) -> Piece:
        assert self.node
        return self.outline.home_of(self.node)[1]

    def column_in(self, node: exp.Expr) -> Column | None:
        """The one column that a part reads."""
        uses = [use for use in node.find_all(exp.Column) if use.parent_select is self.select]
        read = {(id(bound.source), bound.output) for bound in map(self.parsed.bind, uses) if bound}
        if len(read) != 1:
            return None
        ref, source = self.parsed.resolve(uses[0]), self.parsed.source_of(uses[0])
        own = (one for one in self.columns if one.sql and one.source is source)
        return next((one for one in own if one.field.ref in (ref, ColumnRef("", uses[0].name))), None)

    def with_column(self, node: exp.Expr, column: Column) -> str | None:
        """A part that reads one column, with another in its place."""
        if not self.column_in(node):
            return None
        uses = (use for use in node.find_all(exp.Column) if use.parent_select is self.select)
        return self.parsed.text(node, [(*span(use), column.sql) for use in uses])


def places_reading(parsed: ParsedQuery, table: str, context: Context) -> list[str]:
    """For each step that reads the table, the clause that adds a filter there. Or else the answer's own."""
    nodes = explain(parsed, context.glossary).nodes
    sources = ((name, node.this if isinstance(node, exp.Join) else node) for name, node in nodes.items())
    steps = (
        name[: name.find(".") + 1] for name, node in sources if (t := parsed.table(node)) and t.name == table
    )
    return [f"{step}filter" for step in dict.fromkeys(steps)] or ["filter"]


def columns_by_step(parsed: ParsedQuery, context: Context) -> dict[str, list[Column]]:
    """By prefix, such as "step1.". The answer's own come first, under ""."""
    found = {}
    for step in sorted({name[: name.find(".") + 1] for name in explain(parsed, context.glossary).nodes}):
        with suppress(InputError):
            found[step] = Target(parsed, f"{step}source", context).columns
    return found


def column_of_any_step(parsed: ParsedQuery, name: str, context: Context) -> Column:
    columns = {one.id: one for own in reversed(columns_by_step(parsed, context).values()) for one in own}
    return find_column(name, list(columns.values()), context)
