"""A query read against the schema: which column each name means, and what the columns are compared with."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from sqlglot import exp

from nl2sql.sql.dialect import Dialect
from nl2sql.sql.syntax import parse
from nl2sql.sql.tables import ColumnRef, Table, find_table

_MIRRORED = {"gt": "lt", "gte": "lte", "lt": "gt", "lte": "gte"}
_OPERATORS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Like, exp.Glob)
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


def sources(select: exp.Select) -> list[exp.Expr]:
    """What a SELECT's own FROM and JOINs name."""
    clauses = [select.args.get("from_"), *select.args.get("joins", [])]
    return [clause.this for clause in clauses if clause]


def within(select: exp.Select, kind: type[Node]) -> list[Node]:
    """The nodes of this kind that belong to this SELECT, not to one inside it."""
    return [node for node in select.find_all(kind, bfs=False) if node.parent_select is select]


def aggregates(tree: exp.Expr) -> list[exp.AggFunc]:
    """With several arguments, MAX and MIN only compare values within one row."""
    calls = tree.find_all(exp.AggFunc)
    return [call for call in calls if not (isinstance(call, exp.Max | exp.Min) and call.expressions)]


def spelt_out(key: exp.Expr, select: exp.Select) -> exp.Expr:
    """What a position or an alias in GROUP BY or ORDER BY stands for."""
    for position, item in enumerate(select.expressions, 1):
        is_alias = isinstance(key, exp.Column) and not key.table and key.name.lower() == item.alias.lower()
        if is_alias or (key.is_int and key.name == str(position)):
            return item.unalias()  # type: ignore[no-any-return]
    return key


class ParsedQuery:
    """SQL that cannot be parsed reads as an empty query."""

    def __init__(self, sql: str, tables: Sequence[Table], dialect: Dialect) -> None:
        self.sql, self.dialect = sql, dialect
        self.tree = parse(sql, self.dialect) or exp.Select()
        self.cte_names = {cte.alias.lower() for cte in self.tree.find_all(exp.CTE)}
        self.tables = {
            table.name.lower(): table for table in tables if table.name.lower() not in self.cte_names
        }

    def table(self, source: exp.Expr) -> Table | None:
        if not (isinstance(source, exp.Table) and source.name):
            return None
        if source.db or source.name.lower() not in self.tables:
            is_cte = not source.db and source.name.lower() in self.cte_names
            return None if is_cte else find_table(list(self.tables.values()), source.name, source.db)
        return self.tables.get(source.name.lower())

    def write(self, node: exp.Expr) -> str:
        return node.sql(self.dialect.grammar)

    def source_of(self, column: exp.Column) -> exp.Expr | None:
        select = column.parent_select
        while select:
            for source in sources(select):
                table = self.table(source)
                if column.table:
                    in_other_schema = column.db and source.text("db").lower() not in ("", column.db.lower())
                    if source.alias_or_name.lower() == column.table.lower() and not in_other_schema:
                        return source
                elif table is None or table.column(column.name):
                    return source
            select = select.parent_select
        return None

    def resolve(self, node: exp.Expr) -> ColumnRef | None:
        source = self.source_of(node) if isinstance(node, exp.Column) else None
        table = self.table(source) if source else None
        column = table.column(node.name) if table else None
        return ColumnRef(table.name, column.name) if table and column else None

    def selected(self) -> list[exp.Expr]:
        """The items of its outermost SELECT."""
        return self.tree.selects if isinstance(self.tree, exp.Query) else []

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
