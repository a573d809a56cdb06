"""`numeric`, which may have more digits than a float holds."""

from sqlglot import exp

from nl2sql.engines.base import Cell
from nl2sql.engines.numbers import exact
from nl2sql.engines.postgres.dialect import POSTGRES
from nl2sql.sql.syntax import parse

_ROUNDING = (
    *(exp.Div, exp.Avg, exp.Stddev, exp.StddevPop, exp.StddevSamp, exp.Variance, exp.VariancePop),
    *(exp.Sqrt, exp.Ln, exp.Log, exp.Exp, exp.Pow),
)
# Below this, a float is good to three decimal places.
_LARGEST_ROUNDED = 10**12


def rounded(text: str) -> Cell:
    """The server has cut such a figure short itself, so its last digits are not worth keeping as text."""
    cell = exact(text)
    return float(text) if isinstance(cell, str) and abs(float(text)) < _LARGEST_ROUNDED else cell


def rounded_columns(sql: str, names: list[str]) -> list[bool]:
    """For each column of a result, whether it comes of a division, an average or the like."""
    tree = parse(sql, POSTGRES)
    if not isinstance(tree, exp.Query):
        return [False] * len(names)
    aliases: set[str] = set()

    def is_rounded(node: exp.Expr) -> bool:
        return bool(node.find(*_ROUNDING)) or any(
            c.name.lower() in aliases for c in node.find_all(exp.Column)
        )

    named = list(tree.find_all(exp.Alias))
    while more := {alias.alias.lower() for alias in named if is_rounded(alias)} - aliases:
        aliases |= more
    if len(tree.selects) != len(names) or tree.is_star:
        return [name.lower() in aliases for name in names]
    return [is_rounded(item) for item in tree.selects]
