"""What a result's column is measured in, followed from the file's own columns through the query."""

from sqlglot import exp

from nl2sql.catalog.glossary import Glossary
from nl2sql.explaining.aggregates import share_of_rows, tally
from nl2sql.explaining.arithmetic import band, percent_change, product
from nl2sql.explaining.formats import Format
from nl2sql.explaining.kinds import behind, is_whole, outcomes, sort_of
from nl2sql.explaining.teller import Teller
from nl2sql.sql.tables import ColumnRef
from nl2sql.traps.rewrite import is_call
from nl2sql.words import name_words

_PICKS = (
    exp.Min | exp.Max | exp.Lag | exp.Lead | exp.Coalesce | exp.Nullif | exp.Window | exp.Filter | exp.Cast
)
_WORKS_OUT = (
    exp.Sum | exp.Avg | exp.Median | exp.Stddev | exp.Abs | exp.Neg | exp.Round | exp.Floor | exp.Ceil
)
_SIGNS = {"$": "dollars", "€": "euros", "£": "pounds", "¥": "¥", "%": "percent"}
_NOT_AMOUNTS = {"id", "key", "code", "zip", "zipcode", "postcode", "fips", "phone", "year", "month", "day"}
_NOT_AMOUNTS |= {"date", "time", "timestamp", "rank", "lat", "latitude", "lon", "lng", "longitude"}
_AMOUNTS = {"count", "sum", "total", "avg", "average", "per"}
_SERIALS = {"number", "no", "num", "nr"}


def names_an_amount(column: str) -> bool:
    words = name_words(column)
    return bool(_AMOUNTS.intersection(words) or not _NOT_AMOUNTS.intersection(words))


def format_of_column(glossary: Glossary, ref: ColumnRef) -> Format:
    unit = "" if " or " in glossary.unit(ref) else glossary.unit(ref)
    heading = glossary.heading(ref)
    is_named_so = names_an_amount(heading) and _SERIALS.isdisjoint(name_words(heading)[-1:])
    return Format(unit=unit, is_amount=bool(unit) or (glossary.kind(ref) == "number" and is_named_so))


def format_of(teller: Teller, node: exp.Expr | ColumnRef) -> Format:
    meant = node if isinstance(node, ColumnRef) else behind(teller, node)
    unit = _unit(teller, meant)
    if isinstance(meant, ColumnRef):
        return format_of_column(teller.glossary, meant)
    if isinstance(meant, _PICKS):
        picked = format_of(teller, meant.this)
        # A number that had separators in its text is an amount.
        is_amount = picked.is_amount or (isinstance(meant, exp.Cast) and isinstance(meant.this, exp.Replace))
        return Format(unit=unit, is_amount=is_amount, is_rounded=picked.is_rounded)
    if isinstance(meant, exp.Round):
        return Format(unit=unit, is_amount=format_of(teller, meant.this).is_amount)
    is_figure = isinstance(meant, exp.AggFunc | exp.WithinGroup | exp.Binary | exp.Abs) or is_call(
        meant, "total"
    )
    is_amount = is_figure and not band(teller, meant) and not _is_of_times(teller, meant)
    return Format(
        unit=unit, is_amount=is_amount or bool(unit), is_rounded=is_figure or isinstance(meant, exp.Func)
    )


def _is_of_times(teller: Teller, node: exp.Expr) -> bool:
    """An average year is a year."""
    is_middle_or_shift = isinstance(node, exp.Avg | exp.Median | exp.Add | exp.Sub)
    return is_middle_or_shift and sort_of(teller, node.this) == "time"


def _unit(teller: Teller, node: exp.Expr | ColumnRef) -> str:
    meant = node if isinstance(node, ColumnRef) else behind(teller, node)
    if isinstance(meant, ColumnRef):
        return format_of_column(teller.glossary, meant).unit
    found = tally(teller, meant)
    if found and (share := share_of_rows(teller, found, 1)):
        return "percent" if share.startswith("the percentage") else ""
    if isinstance(meant, _PICKS | _WORKS_OUT | exp.Replace):
        taken_off = meant.expression.name if isinstance(meant, exp.Replace) else ""
        return _SIGNS.get(taken_off) or _unit(teller, meant.this)
    if isinstance(meant, exp.Distinct) or is_call(meant, "total", "percentile"):
        return _unit(teller, meant.expressions[0])
    if isinstance(meant, exp.Case | exp.If):
        return _shared(teller, outcomes(meant))
    if isinstance(meant, exp.Add | exp.Sub | exp.Mul | exp.Div) and percent_change(teller, meant):
        return "percent"
    if isinstance(meant, exp.Add | exp.Sub):
        unit = _shared(teller, [meant.this, meant.expression])
        is_gap = isinstance(meant, exp.Sub) and not (meant.this.is_number or meant.expression.is_number)
        return "points" if unit == "percent" and is_gap else unit
    return _of_product(teller, meant) if isinstance(meant, exp.Mul | exp.Div) else ""


def _shared(teller: Teller, nodes: list[exp.Expr]) -> str:
    units = {_unit(teller, node) for node in nodes if not node.is_number}
    return units.pop() if len(units) == 1 else ""


def _of_product(teller: Teller, node: exp.Expr) -> str:
    is_cut = isinstance(node, exp.Div) and is_whole(teller, node)
    found = product(teller, node.this if is_cut else node)
    found.divisors += [node.expression] if is_cut else []
    above, below = ([_unit(teller, one) for one in side] for side in (found.factors, found.divisors))
    if found.scale == 100:
        part = tally(teller, found.factors[0]) if len(found.factors) == 1 and not below else None
        is_share = (found.is_ratio and above == below) or (part and share_of_rows(teller, part, 100))
        return "percent" if is_share else ""
    # A price times a quantity is money, and so is money for each head. In thousands, it needs more words.
    is_unscaled = found.scale == 1 and not any(below) and not any(one.is_number for one in found.divisors)
    units = list(filter(None, above))
    is_kept = len(units) == 1 and (units[0] != "percent" or len(above + below) == 1)
    return units[0] if is_unscaled and is_kept else ""
