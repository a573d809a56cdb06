"""What each trap's rewrite is made of."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from sqlglot import exp

from nl2sql.catalog.probes import Probes
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.positions import Edit

COMPARISONS = exp.EQ | exp.NEQ | exp.GT | exp.GTE | exp.LT | exp.LTE
ARITHMETIC = (
    exp.Sum | exp.Avg | exp.Median | exp.Add | exp.Sub | exp.Mul | exp.Div | exp.Mod | exp.Round | exp.Abs
)


@dataclass
class Rewrite:
    problem: str
    edits: list[Edit]


Rewriter = Callable[[ParsedQuery, Probes], Iterator[Rewrite]]


def compared_with(node: exp.Expr) -> list[exp.Expr]:
    """The other side of the comparison that a node is one side of."""
    parent = node.parent
    if isinstance(parent, COMPARISONS):
        return [parent.expression if parent.this is node else parent.this]
    if isinstance(parent, exp.Between):
        return [parent.args["low"], parent.args["high"]] if parent.this is node else [parent.this]
    if isinstance(parent, exp.In):
        listed = parent.expressions or list(filter(None, [parent.args.get("query")]))
        return listed if parent.this is node else [parent.this]
    return []


def definition(node: exp.Expr, parsed: ParsedQuery) -> exp.Expr:
    """The expression behind brackets, an alias, a subquery or a subquery's column."""
    seen = set()
    while id(node) not in seen:
        seen.add(id(node))
        bound = parsed.bind(node) if isinstance(node, exp.Column) else None
        if bound and bound.output and bound.output.item:
            node = bound.output.item
        elif isinstance(node, exp.Select) and len(node.expressions) == 1:
            node = node.expressions[0]
        elif isinstance(node, exp.Paren | exp.Alias | exp.Subquery):
            node = node.this
    return node


def is_call(node: exp.Expr, *names: str) -> bool:
    """To one of the functions that sqlglot has no class for."""
    return isinstance(node, exp.Anonymous) and node.name.lower() in names


def is_numeric_cast(node: exp.Expr | None) -> bool:
    return isinstance(node, exp.Cast) and node.to.this in exp.DataType.NUMERIC_TYPES


def is_number(node: exp.Expr) -> bool:
    """Whether it is one whatever the data."""
    return node.is_number or isinstance(node, ARITHMETIC | exp.Count | exp.Length) or is_numeric_cast(node)
