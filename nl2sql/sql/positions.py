"""Where each part of a query stands in its text.

A query is always rewritten by editing its text. Writing out a syntax tree would change more than was meant:
sqlglot turns SQLite's `mod(a, 2)` into `a % 2`, and `CAST(a AS NUMERIC)` into `CAST(a AS REAL)`.
"""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.parser import Parser

Edit = tuple[int, int, str]
"""A start, an end, and the text that takes the place of what lies between."""

# sqlglot itself keeps only the positions of names and constants. These of its rules read the other parts.
_RULES = (
    *("unary", "in", "range", "disjunction", "expression", "ordered"),
    *("select", "cte", "table", "join", "from", "where", "group", "having", "named_window", "order"),
    *("limit", "offset"),
)


def read_with_positions(sql: str, grammar: str) -> exp.Expr | None:
    dialect = sqlglot.Dialect.get_or_raise(grammar)
    return _locating(dialect.parser_class)(dialect=dialect).parse(dialect.tokenize(sql), sql)[0]


@cache
def _locating(parser: type[Parser]) -> type[Parser]:
    def located(rule: Callable[..., Any]) -> Callable[..., Any]:
        def read(self: Parser, *arguments: Any, **options: Any) -> Any:
            first, index = self._curr, self._index
            node = rule(self, *arguments, **options)
            if isinstance(node, exp.Expr) and self._index > index:
                # A rule may be handed its first operand, ready read.
                given = [one for one in (*arguments, *options.values()) if isinstance(one, exp.Expr)]
                starts = [first.start, node.meta.get("begins", first.start), *(span(one)[0] for one in given)]
                node.meta["begins"] = min(starts)
                node.meta["ends"] = self._prev.end + 1
            return node

        return read

    def expression(self: Parser, *arguments: Any, **options: Any) -> Any:
        node = parser.expression(self, *arguments, **options)
        # An operator is made when its last operand has been read. It begins where its first one does.
        if isinstance(node, exp.Binary | exp.Predicate | exp.Not | exp.SetOperation) and self._prev:
            node.meta.setdefault("ends", self._prev.end + 1)
        return node

    rules = {f"_parse_{name}": located(getattr(parser, f"_parse_{name}")) for name in _RULES}
    # Without its converters, a type has only the sizes that were written.
    own = {"expression": expression, "TYPE_CONVERTERS": {}}
    return type(f"Locating{parser.__name__}", (parser,), rules | own)


def span(node: exp.Expr) -> tuple[int, int]:
    """The start and end of a node's text. One that the parser added has those of what it holds."""
    if isinstance(node, exp.Identifier | exp.Literal) and "start" in node.meta:
        return node.meta["start"], node.meta["end"] + 1
    if "begins" in node.meta:
        return node.meta["begins"], node.meta["ends"]
    marks = [mark for inner in node.walk(prune=lambda one: "begins" in one.meta) for mark in _marks(inner)]
    return min(marks), max(marks)


def _marks(node: exp.Expr) -> list[int]:
    marks = [node.meta[key] for key in ("begins", "ends") if key in node.meta]
    return [*marks, node.meta["start"], node.meta["end"] + 1] if "start" in node.meta else marks


def apply_edits(sql: str, edits: Iterable[Edit]) -> str:
    """What is inserted at one place keeps its order."""
    pieces, position = [], 0
    for start, end, text in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [sql[position:start], text]
        position = end
    return "".join([*pieces, sql[position:]])


def around(node: exp.Expr, before: str, after: str) -> list[Edit]:
    start, end = span(node)
    return [(start, start, before), (end, end, after)]
