"""What sort of value a part of a query gives, as far as the schema tells."""

import re
from typing import Literal

from sqlglot import exp

from nl2sql.explaining.teller import Teller
from nl2sql.sql.tables import ColumnRef
from nl2sql.traps.rewrite import definition, is_call

Sort = Literal["time", "text", "number"]
_OF_ITS_OPERANDS = exp.Add | exp.Sub | exp.Mul | exp.Div | exp.IntDiv | exp.Mod | exp.Coalesce
_OF_ITS_FIRST = (
    exp.Sum | exp.Min | exp.Max | exp.Neg | exp.Abs | exp.Nullif | exp.Filter | exp.Window | exp.Lag
)
_COUNTS = (
    exp.Count | exp.Year | exp.Length | exp.StrPosition | exp.RowNumber | exp.Rank | exp.DenseRank | exp.Ntile
)
_TESTS = exp.Predicate | exp.Connector | exp.Not | exp.Escape | exp.RegexpLike
_TIMES = (
    exp.TimeToStr
    | exp.Date
    | exp.Extract
    | exp.Year
    | exp.TimestampTrunc
    | exp.CurrentDate
    | exp.CurrentTimestamp
)


def behind(teller: Teller, node: exp.Expr) -> exp.Expr | ColumnRef:
    """The table's column or the expression that a node stands for."""
    meant = definition(node, teller.parsed)
    return teller.parsed.resolve(meant) or meant


def sort_of(teller: Teller, node: exp.Expr) -> Sort:
    meant = behind(teller, node)
    if isinstance(meant, ColumnRef):
        kind, declared = teller.glossary.kind(meant), teller.glossary.type(meant)
        if kind in ("year", "date") or declared.startswith(("date", "time")):
            return "time"
        return "text" if kind in ("name", "category") and re.search("text|char", declared) else "number"
    if isinstance(meant, exp.Min | exp.Max):
        return sort_of(teller, meant.this)
    if isinstance(meant, exp.Cast) and isinstance(meant.this, _TIMES):
        return "time"
    is_day = meant.is_string and re.match(r"\d{4}-\d\d", meant.name)
    return "time" if is_day or isinstance(meant, _TIMES) or is_call(meant, "date", "datetime") else "number"


def is_whole(teller: Teller, node: exp.Expr) -> bool:
    """Whether the engine takes it for a whole number, and so divides by it without a fraction."""
    meant = behind(teller, node)
    if isinstance(meant, ColumnRef):
        return re.fullmatch(r"\w*int(eger|\d)?\b.*", teller.glossary.type(meant)) is not None
    if isinstance(meant, exp.Div) and teller.parsed.dialect.whole_division != "/":
        return False
    if isinstance(meant, _OF_ITS_OPERANDS):
        return all(is_whole(teller, operand) for operand in meant.iter_expressions())
    if isinstance(meant, exp.Sum) and teller.parsed.dialect.has_strict_types:
        column = behind(teller, meant.this)  # The sum of the widest whole numbers is no longer one.
        if isinstance(column, ColumnRef) and teller.glossary.type(column) == "bigint":
            return False
    if isinstance(meant, _OF_ITS_FIRST):
        return is_whole(teller, meant.this)
    if isinstance(meant, exp.Case | exp.If):
        return all(is_whole(teller, one) for one in outcomes(meant))
    if isinstance(meant, exp.Cast):
        # Where types are loose, NUMERIC leaves a whole number whole.
        is_kept = meant.to.this == exp.DataType.Type.DECIMAL and not teller.parsed.dialect.has_strict_types
        return is_whole(teller, meant.this) if is_kept else meant.to.this in exp.DataType.INTEGER_TYPES
    return meant.is_int or isinstance(meant, _COUNTS) or is_test(meant)


def outcomes(choice: exp.Expr) -> list[exp.Expr]:
    """The values that a CASE or an IIF may give."""
    branches = choice.args.get("ifs") or [choice]
    found = [*(one.args["true"] for one in branches), choice.args.get("default"), choice.args.get("false")]
    return [one for one in found if one and not isinstance(one, exp.Null)]


def is_test(node: exp.Expr) -> bool:
    return isinstance(node.unnest(), _TESTS) and not isinstance(node.unnest(), exp.Any | exp.All)


def is_number(node: exp.Expr | None, *numbers: float) -> bool:
    return node is not None and node.unnest().is_number and float(node.unnest().to_py()) in numbers


def is_numeric(teller: Teller, node: exp.Expr) -> bool:
    """Whether it is a number already, so that a CAST only lets it keep a fraction."""
    meant = behind(teller, node)
    if isinstance(meant, ColumnRef):
        return re.search("int|real|floa|doub|num|dec", teller.glossary.type(meant)) is not None
    is_figure = isinstance(meant, exp.Sum | exp.Avg | exp.Median | exp.Round | exp.Add | exp.Sub | exp.Mul)
    return is_figure or isinstance(meant, exp.Div) or meant.is_number or is_whole(teller, meant)
