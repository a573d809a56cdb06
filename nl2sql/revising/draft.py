"""A query on its way from the earlier one to what some words ask for."""

from typing import Any

from sqlglot import exp

from nl2sql.context import Context
from nl2sql.explaining.explanation import explain
from nl2sql.linking.meaning import Meanings
from nl2sql.revising.edit import Edit
from nl2sql.revising.editing import edited
from nl2sql.revising.said import Said
from nl2sql.revising.target import Target
from nl2sql.sql.parsed import ParsedQuery


class Draft:
    """Each change takes, from what was said, the words that it stands for."""

    def __init__(self, said: Said, parsed: ParsedQuery, context: Context, meanings: Meanings) -> None:
        self.said, self.parsed, self.context, self.meanings = said, parsed, context, meanings
        self.is_sure, self.changes = True, 0
        self.old_value: str | None = None

    def become(self, sql: str) -> None:
        self.parsed, self.changes = self.context.schema.parse(sql), self.changes + 1

    def edit(self, clause: str, **edit: Any) -> None:
        self.become(edited(self.parsed.sql, Edit(clause=clause, **edit), self.context))

    def clauses(self, kind: str) -> dict[str, exp.Expr]:
        nodes = explain(self.parsed, self.context.glossary).nodes
        return {name: node for name, node in nodes.items() if name.startswith(kind)}

    @property
    def target(self) -> Target:
        return Target(self.parsed, "source", self.context)

    def figures(self) -> list[str]:
        """The clauses that show a total, or else those that show a number."""
        target = self.target
        items = {name: item for name in self.clauses("measure") if (item := target.figure(name))}
        columns = {name: item.node and target.column_in(item.node) for name, item in items.items()}
        totals = [name for name, item in items.items() if target.outline.is_total(item)]
        return totals or [name for name, column in columns.items() if column and column.field.is_measure]
