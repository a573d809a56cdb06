"""One SELECT as lists of its parts, which can be changed and put back into its query."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp

from nl2sql.errors import InputError
from nl2sql.sql.clauses import group_keys, standalone
from nl2sql.sql.measures import measures
from nl2sql.sql.parsed import ParsedQuery, conjuncts
from nl2sql.sql.positions import apply_edits, span
from nl2sql.sql.syntax import parse
from nl2sql.sql.text import normalise

_KNOWN = {
    *("with_", "distinct", "expressions", "from_", "joins", "where"),
    *("group", "having", "windows", "order", "limit", "offset"),
}
TOO_INTRICATE = "That part of the query is too intricate to edit. Say in words what is wrong."


@dataclass(eq=False)
class Piece:
    sql: str
    """With positions and aliases spelt out, so that it can stand anywhere."""
    after: str = ""
    """An item's alias, or an order's direction."""
    node: exp.Expr | None = None
    """The one that its clause tells."""

    def __str__(self) -> str:
        return self.sql + self.after

    def is_like(self, sql: str) -> bool:
        return normalise(self.sql) == normalise(sql)


class Outline:
    def __init__(self, parsed: ParsedQuery, select: exp.Select) -> None:
        self.parsed, self.select, given = parsed, select, select.args
        distinct, group = given.get("distinct"), given.get("group")
        if (
            any(value for name, value in given.items() if name not in _KNOWN)
            or not (given.get("from_") and select.expressions)
            or (distinct and distinct.args.get("on"))
            or (group and any(value for name, value in group.args.items() if name != "expressions"))
        ):
            raise InputError(TOO_INTRICATE)
        self.is_distinct = bool(distinct)
        self.items = [self._ending_in(item, item.unalias()) for item in select.expressions]
        self.sources = [
            Piece(parsed.text(one), node=one) for one in (given["from_"], *given.get("joins", []))
        ]
        self.filters = list(self._tests("where"))
        self.groups = [Piece(self._spelt_out(key), node=key) for key in group_keys(select)]
        self.group_filters = list(self._tests("having"))
        keys = given["order"].expressions if given.get("order") else []
        self.orders = [self._ending_in(key, key.this) for key in keys]
        self.limits = [
            Piece(parsed.text(given[n]), node=given[n]) for n in ("limit", "offset") if given.get(n)
        ]

    def _ending_in(self, node: exp.Expr, value: exp.Expr) -> Piece:
        return Piece(self._spelt_out(value), self.parsed.sql[span(value)[1] : span(node)[1]], node)

    def _spelt_out(self, node: exp.Expr) -> str:
        is_key = isinstance(node.parent, exp.Group | exp.Ordered | exp.Tuple)
        meant = self.parsed.spelt_out(node, self.select) if is_key else node
        return standalone(self.parsed, node) if meant is node else self.parsed.text(meant)

    def _tests(self, name: str) -> Iterator[Piece]:
        clause = self.select.args.get(name)
        for test in conjuncts(clause and clause.this):
            sql = standalone(self.parsed, test)
            yield Piece(f"({sql})" if isinstance(test, exp.Or) else sql, node=test)

    def home_of(self, node: exp.Expr) -> tuple[list[Piece], Piece]:
        """The piece that a clause tells, and the list that it is in."""
        lists = (
            self.items,
            self.sources,
            self.filters,
            self.groups,
            self.group_filters,
            self.orders,
            self.limits,
        )
        for pieces in lists:
            for piece in pieces:
                if piece.node is node or (piece.node is node.parent and isinstance(piece.node, exp.From)):
                    return pieces, piece
        raise InputError(TOO_INTRICATE)

    def is_total(self, piece: Piece) -> bool:
        """Whether it sums up many rows."""
        alone = parse(f"SELECT {piece.sql}", self.parsed.dialect)
        return isinstance(alone, exp.Select) and bool(measures(alone))

    @property
    def has_totals(self) -> bool:
        return any(map(self.is_total, [*self.items, *self.group_filters, *self.orders]))

    def replace(self, old: str, new: str) -> None:
        """What is shown, grouped by and sorted by changes together."""
        for piece in (*self.items, *self.groups, *self.orders):
            if piece.is_like(old):
                piece.sql = new
                if piece in self.items:
                    piece.after = self._name_for_others(piece)
        for piece in self.group_filters:
            piece.sql = piece.sql.replace(old, new) if piece.sql.lstrip("(").startswith(old) else piece.sql

    def _name_for_others(self, item: Piece) -> str:
        """Other steps know an item by its old name. In the answer, that name would now mislead."""
        if self.select is self.parsed.tree:
            return ""
        return f" AS {self.parsed.text(item.node.this)}" if isinstance(item.node, exp.Column) else item.after

    def query(self) -> str:
        """The whole query, with this SELECT as it now is."""
        start, end = span(self.select)
        opening = self.parsed.sql[start : span(self.select.expressions[0])[0]]
        opening = re.sub(r"(?i)\s*\b(distinct|all)\s*\Z", "", opening).rstrip()

        def listed(word: str, pieces: list[Piece], mark: str = ", ") -> str:
            return f"{word} {mark.join(map(str, pieces))}".lstrip() if pieces else ""

        parts = [
            listed(opening + " DISTINCT" * self.is_distinct, self.items),
            listed("", self.sources, " "),
            listed("WHERE", self.filters, " AND "),
            listed("GROUP BY", self.groups),
            listed("HAVING", self.group_filters, " AND "),
            listed("WINDOW", [Piece(self.parsed.text(one)) for one in self.select.args.get("windows") or []]),
            listed("ORDER BY", self.orders),
            listed("", self.limits, " "),
        ]
        return apply_edits(self.parsed.sql, [(start, end, " ".join(filter(None, parts)))])
