"""Sums and quotients in words, and the idioms among them: a share, a percent change, a rate, a decade."""

import math
from dataclasses import dataclass, field, replace

from sqlglot import exp

from nl2sql.explaining.aggregates import conditions_text, out_of, share_of_rows, share_word, tally, tally_text
from nl2sql.explaining.functions import only_keeps_fractions
from nl2sql.explaining.kinds import is_number, is_numeric, is_whole, sort_of
from nl2sql.explaining.teller import Teller, bracketed
from nl2sql.explaining.vocabulary import given
from nl2sql.words import words

RATES = (1000, 10_000, 100_000, 1_000_000)


@dataclass
class Product:
    """Factors and divisors in any order, without what only keeps a fraction or guards against 0."""

    factors: list[exp.Expr] = field(default_factory=list)
    divisors: list[exp.Expr] = field(default_factory=list)
    constants: list[exp.Expr] = field(default_factory=list)
    """Of the factors, those that are plain numbers."""

    @property
    def scale(self) -> float:
        return math.prod(float(one.to_py()) for one in self.constants)

    @property
    def is_ratio(self) -> bool:
        return len(self.factors) == len(self.divisors) == 1 and not self.divisors[0].is_number


def product(teller: Teller, node: exp.Expr) -> Product:
    found, waiting = Product(), [(node, False)]
    while waiting:
        one, is_divisor = waiting.pop()
        one = teller.bare(one)
        is_guard = is_divisor and isinstance(one, exp.Nullif) and is_number(one.expression, 0)
        if is_guard or only_keeps_fractions(teller, one):
            waiting.append((one.this, is_divisor))
        elif isinstance(one, exp.Mul):
            waiting += [(one.expression, is_divisor), (one.this, is_divisor)]
        elif isinstance(one, exp.Div) and not (is_divisor or is_whole(teller, one)):
            waiting += [(one.expression, True), (one.this, False)]
        elif not is_number(one, 1):
            side = found.divisors if is_divisor else found.constants if one.is_number else found.factors
            side.append(one)
    return found


def arithmetic(teller: Teller, node: exp.Expr) -> str | None:
    if isinstance(node, exp.Neg):
        return f"minus {teller.part(node.this)}"
    if not isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Div):
        return None
    if idiom := _band(teller, node) or _percent_change(teller, node):
        return idiom
    if isinstance(node, exp.Add | exp.Sub):
        first = teller.value if isinstance(node.this, exp.Add | exp.Sub) else teller.part
        sign = "plus" if isinstance(node, exp.Add) else "minus"
        return f"{first(node.this)} {sign} {teller.part(node.expression)}"
    if isinstance(node, exp.Div) and is_whole(teller, node):
        return f"{teller.part(node.this)} divided by {teller.part(node.expression)}, dropping any fraction"
    found = product(teller, node)
    return _share(teller, found) or _ratio(teller, found) or _spelt_out(teller, found)


def _spelt_out(teller: Teller, found: Product) -> str:
    factors = [*found.factors, *found.constants]
    if len(factors) == 1 and not found.divisors:
        return teller.value(factors[0]) + ("" if is_numeric(teller, factors[0]) else " (read as a number)")
    above = " times ".join(map(teller.part, factors)) or "1"
    return " divided by ".join([above, *map(teller.part, found.divisors)])


def _share(teller: Teller, found: Product) -> str | None:
    part = tally(teller, found.factors[0]) if len(found.factors) == 1 else None
    if part and not found.divisors:
        return share_of_rows(teller, part, found.scale)
    whole = tally(teller, found.divisors[0]) if found.is_ratio and found.scale in (1, 100) else None
    if not (part and whole and part.is_part_of(whole)):
        return None
    own = conditions_text(teller, tuple(one for one in part.conditions if one not in whole.conditions))
    among = out_of(teller, whole) + (f" ({part.remark})" if part.remark else "")
    if part.value is None:
        return f"{share_word(found.scale)} of rows where {own}{among}"
    everything = bracketed(tally_text(teller, replace(whole, conditions=())))
    return f"{share_word(found.scale)} of {everything} that comes from the rows where {own}{among}"


def _ratio(teller: Teller, found: Product) -> str | None:
    if not found.is_ratio or found.scale not in (100, *RATES):
        return None
    whole = found.divisors[0]
    is_grand_total = isinstance(whole, exp.Window) and given(whole) == {"this", "over"}
    if is_grand_total and found.scale == 100 and whole.this == exp.Sum(this=found.factors[0].copy()):
        return f"{teller.part(found.factors[0])} as a percentage of that for all the lines together"
    link = "as a percentage of" if found.scale == 100 else f"per {found.scale:,.0f} of"
    return f"{teller.part(found.factors[0])} {link} {teller.part(found.divisors[0])}"


def percent_change(teller: Teller, node: exp.Expr) -> tuple[exp.Expr, exp.Expr] | None:
    """From what to what, however it is written: 100 (b - a) / a, 100 b / a - 100, or 100 (b / a - 1)."""
    if isinstance(node, exp.Sub) and is_number(node.expression, 100):
        ratio = product(teller, node.this)
        return (ratio.divisors[0], ratio.factors[0]) if ratio.is_ratio and ratio.scale == 100 else None
    found = product(teller, node)
    if found.scale != 100 or len(found.factors) != 1 or not isinstance(step := found.factors[0], exp.Sub):
        return None
    if found.is_ratio and product(teller, step.expression) == Product(found.divisors):
        return step.expression, step.this
    ratio = product(teller, step.this)
    is_change = not found.divisors and is_number(step.expression, 1) and ratio.is_ratio and ratio.scale == 1
    return (ratio.divisors[0], ratio.factors[0]) if is_change else None


def _percent_change(teller: Teller, node: exp.Expr) -> str | None:
    ends = percent_change(teller, node)
    return f"the percent change from {teller.part(ends[0])} to {teller.part(ends[1])}" if ends else None


def band(teller: Teller, node: exp.Expr) -> tuple[exp.Expr, exp.Expr] | None:
    """The value and the width, of `year / 10 * 10` or `year - year % 10`."""
    if isinstance(node, exp.Sub) and isinstance(rest := teller.bare(node.expression), exp.Mod):
        is_band = teller.bare(rest.this) == teller.bare(node.this) and is_whole(teller, rest.this)
        return (rest.this, rest.expression) if is_band and rest.expression.is_int else None
    sides = [teller.bare(side) for side in (node.this, node.expression)] if isinstance(node, exp.Mul) else []
    for whole, width in (sides, sides[::-1]) if sides else ():
        is_cut = isinstance(whole, exp.Floor) or is_whole(teller, whole)
        division = teller.bare(whole.this) if isinstance(whole, exp.Floor | exp.Cast) else whole
        is_by_width = (
            isinstance(division, exp.Div | exp.IntDiv)
            and width.is_int
            and is_number(division.expression, width.to_py())
        )
        if is_cut and is_by_width:
            return division.this, width
    return None


def _band(teller: Teller, node: exp.Expr) -> str | None:
    if (found := band(teller, node)) is None:
        return None
    value, width = teller.part(found[0]), found[1].name
    if width == "10" and (sort_of(teller, found[0]) == "time" or "year" in words(value)):
        return f"the decade of {value}"
    return f"{value} cut down to a multiple of {width}"
