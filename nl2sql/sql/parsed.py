"""A query read against the schema: which column each name means, and what the columns are compared with."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from sqlglot import exp
from sqlglot.optimizer.scope import find_all_in_scope

from nl2sql.sql.dialect import Dialect
from nl2sql.sql.names import Names
from nl2sql.sql.positions import Edit, apply_edits, span
from nl2sql.sql.syntax import parse
from nl2sql.sql.tables import ColumnRef, Table

_MIRRORED = {"gt": "lt", "gte": "lte", "lt": "gt", "lte": "gte"}
_OPERATORS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Like, exp.Glob)
_KEEPS_ITS_SENSE = (exp.And, exp.Or, exp.Paren, exp.Where, exp.Select, exp.Subquery, exp.In)
# sqlglot does not know these to be aggregates.
_OTHER_AGGREGATES = re.compile(r"total|percentile|jsonb?_group_(array|object)|\w+_agg|xmlagg|every|regr_\w+")
Node = TypeVar("Node", bound=exp.Expr)


@dataclass
class Condition:
    """One comparison with a constant. `IN` gives an `eq` for each item; `BETWEEN`, `gte` and `lte`."""

    subject: exp.Expr
    operator: str
    literal: exp.Literal
    ref: ColumnRef | None
    """The one column that `subject` reads."""

    @property
    def text(self) -> str:
        return self.literal.name

    @property
    def is_direct(self) -> bool:
        """Whether the column is compared as it stands, with no function around it."""
        return self.ref is not None and isinstance(self.subject, exp.Column)

    @property
    def is_text_match(self) -> bool:
        """Whether the column, as it stands, must equal a text or differ from it."""
        return self.is_direct and self.literal.is_string and self.operator in ("eq", "neq")

    @property
    def is_kept(self) -> bool:
        """Whether it picks the rows that have the value, and nothing around it could turn that about."""
        node: exp.Expr | None = self.literal.find_ancestor(exp.Predicate)
        if self.operator not in ("eq", "like") or node is None or node.args.get("negate"):
            return False
        while node.parent:
            # `amount = (SELECT ...)` picks rows as IN does, but `(SELECT COUNT(*) ...) = 0` turns them about.
            picks_rows = isinstance(node.parent, exp.EQ) and isinstance(node.parent.this, exp.Column)
            if not (picks_rows or isinstance(node.parent, _KEEPS_ITS_SENSE)):
                return False
            node = node.parent
        return True


def within(select: exp.Expr, kind: type[Node]) -> list[Node]:
    """The nodes of this kind that belong to this SELECT or expression, not to a SELECT inside it."""
    return list(find_all_in_scope(select, kind))


def conjuncts(condition: exp.Expr | None) -> list[exp.Expr]:
    """The conditions that must all hold."""
    found = condition.walk(bfs=False, prune=lambda node: not _is_and(node)) if condition else []
    return [node for node in found if not _is_and(node) and node != exp.true()]


def _is_and(node: exp.Expr) -> bool:
    return isinstance(node, exp.And | exp.Where) or (isinstance(node, exp.Paren) and _is_and(node.this))


def aggregates(tree: exp.Expr) -> list[exp.Expr]:
    def is_one(call: exp.Expr) -> bool:
        if isinstance(call, exp.Anonymous):
            return _OTHER_AGGREGATES.fullmatch(call.name.lower()) is not None
        # With several arguments, MAX and MIN only compare values within one row.
        return not (isinstance(call, exp.Max | exp.Min) and call.expressions)

    return list(
        filter(
            is_one, tree.find_all(exp.AggFunc, exp.Anonymous, exp.JSONArrayAgg, exp.JSONObjectAgg, bfs=False)
        )
    )


class ParsedQuery(Names):
    """SQL that cannot be parsed reads as an empty query."""

    def __init__(self, sql: str, tables: Sequence[Table], dialect: Dialect) -> None:
        tree = parse(sql, dialect)
        super().__init__(tree or exp.Select(), tables, sees_later_ctes=dialect.sees_later_ctes)
        self.sql, self.dialect, self.is_readable = sql, dialect, tree is not None
        self.tables = {
            table.name.lower(): table for table in tables if table.name.lower() not in self.cte_names
        }

    def edited(self, edits: Iterable[Edit]) -> "ParsedQuery":
        return ParsedQuery(apply_edits(self.sql, edits), self._all_tables, self.dialect)

    def text(self, node: exp.Expr, edits: Iterable[Edit] = ()) -> str:
        """A node as it was written, with those of the edits that lie inside it."""
        start, end = span(node)
        inside = ((a - start, b - start, text) for a, b, text in edits if start <= a and b <= end)
        return apply_edits(self.sql[start:end], inside)

    def qualifier(self, source: exp.Expr) -> str:
        """What a column of this source is written after."""
        if source.alias:
            return f"{self.text(source.args['alias'].this)}."
        parts = source.parts if isinstance(source, exp.Table) and source.name else []
        return "".join(f"{self.text(part)}." for part in parts)

    def source_of(self, column: exp.Column) -> exp.Expr | None:
        bound = self.bind(column)
        return bound.source if bound else None

    def resolve(self, node: exp.Expr) -> ColumnRef | None:
        """The table's column that a name stands for, through aliases and subqueries."""
        bound = self.bind(node) if isinstance(node, exp.Column) else None
        return bound.output.ref if bound and bound.output else None

    def spelt_out(self, key: exp.Expr, select: exp.Expr) -> exp.Expr:
        """What a position or an alias in GROUP BY or ORDER BY stands for."""
        items = select.expressions[: int(key.name)] if key.is_int else []
        if items and not any(item.is_star for item in items):
            return items[-1].unalias()  # type: ignore[no-any-return]
        bound = self.bind(key) if isinstance(key, exp.Column) else None
        item = bound.output.item if bound and bound.output and not bound.source else None
        return item.unalias() if item else key

    def selected(self) -> list[exp.Expr]:
        """The items of its outermost SELECT."""
        return self.tree.selects if isinstance(self.tree, exp.Query) else []

    def tables_read(self) -> list[Table]:
        return list(dict.fromkeys(filter(None, map(self.table, self.tree.find_all(exp.Table)))))

    def columns(self) -> set[ColumnRef]:
        return {ref for node in self.tree.find_all(exp.Column) if (ref := self.resolve(node))}

    def conditions(self) -> list[Condition]:
        found = []
        # Where types are strict, a date is written `DATE '2024-01-31'` or `'2024-01-31'::date`.
        wrappers = (exp.Lower, exp.Upper, exp.Paren, *([exp.Cast] if self.dialect.has_strict_types else []))
        for subject, operator, other in self._comparisons():
            while isinstance(other, wrappers):
                other = other.this
            if isinstance(other, exp.Literal):
                refs = {self.resolve(column) for column in subject.find_all(exp.Column)}
                found.append(Condition(subject, operator, other, refs.pop() if len(refs) == 1 else None))
        return found

    def _comparisons(self) -> Iterator[tuple[exp.Expr, str, exp.Expr]]:
        for node in self.tree.walk(bfs=False):
            if isinstance(node, exp.In):
                yield from ((node.this, "eq", item) for item in node.expressions)
            elif isinstance(node, exp.Between):
                yield node.this, "gte", node.args["low"]
                yield node.this, "lte", node.args["high"]
            elif isinstance(node, exp.ILike):
                yield node.this, "like", node.expression
            elif isinstance(node, _OPERATORS) and isinstance(node.this, exp.Literal):
                yield node.expression, _MIRRORED.get(node.key, node.key), node.this
            elif isinstance(node, _OPERATORS):
                yield node.this, node.key, node.expression
