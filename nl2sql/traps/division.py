"""Whole-number division."""

from collections.abc import Iterator

from sqlglot import exp

from nl2sql.catalog.probes import Probes
from nl2sql.sql.clauses import group_keys
from nl2sql.sql.names import lineage
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.positions import span
from nl2sql.traps.rewrite import ARITHMETIC, Rewrite, is_call

# What passes a quotient on as a quantity. Anything else, such as `=`, `||` or SUBSTR, wants it whole.
_WRAPPERS = exp.Paren | exp.Alias | exp.Subquery | exp.Filter | exp.Window | exp.Cast | exp.Format
_CHOICES = exp.Coalesce | exp.Nullif | exp.Case | exp.If | exp.Min | exp.Max
_KEEPS_FRACTIONS = ARITHMETIC | _WRAPPERS | _CHOICES | exp.Neg | exp.Ceil
_ORDERINGS = exp.GT | exp.GTE | exp.LT | exp.LTE | exp.Ordered


def keep_fractions(parsed: ParsedQuery, probes: Probes) -> Iterator[Rewrite]:
    for division in parsed.tree.find_all(exp.Div) if parsed.dialect.whole_division == "/" else []:
        if not (_has_fraction(division) or _is_meant_whole(division, parsed)):
            end = span(division.this)[1]
            problem = "The query divides whole numbers, which drops the fraction: 7 / 2 gives 3, not 3.5."
            yield Rewrite(problem, [(end, end, " * 1.0")])


def drop_fractions(parsed: ParsedQuery, probes: Probes) -> Iterator[Rewrite]:
    """Where `/` keeps the fraction, `year / 10 * 10` is the year again, and not its decade."""
    sign = parsed.dialect.whole_division
    for division in parsed.tree.find_all(exp.Div) if sign != "/" else []:
        divisor = division.expression.unnest()
        if divisor.is_int and any(_multiplies_by(node, divisor) for node in _takers(division, parsed, set())):
            problem = f"{parsed.dialect.name}'s / keeps the fraction, so 1994 / 10 * 10 gives 1994, not 1990."
            yield Rewrite(problem, [(span(division.this)[1], span(division.expression)[0], f" {sign} ")])


def _multiplies_by(node: exp.Expr, factor: exp.Expr) -> bool:
    return isinstance(node, exp.Mul) and factor in (node.this.unnest(), node.expression.unnest())


def _has_fraction(division: exp.Div) -> bool:
    factors = division.walk(prune=lambda node: not isinstance(node, exp.Mul | exp.Div | exp.Paren))
    return any(isinstance(node, exp.Avg) or (node.is_number and not node.is_int) for node in factors)


def _is_meant_whole(division: exp.Div, parsed: ParsedQuery) -> bool:
    """As for a decade, a quarter, minutes and seconds, or the middle row."""
    divisor = division.expression.unnest()
    has_remainder = any(
        (other.this.unnest(), other.expression.unnest()) == (division.this.unnest(), divisor)
        for other in parsed.tree.find_all(exp.Mod)
    )
    if has_remainder or division.find_ancestor(exp.Limit, exp.Offset):
        return True
    for node in _takers(division, parsed, set()):
        if _multiplies_by(node, divisor):
            return True
        # Only a division by a constant makes bins. One figure over another is a ratio.
        if isinstance(node, exp.Mod) or (divisor.is_int and not _takes_fractions(node)):
            return True
    return False


def _takes_fractions(node: exp.Expr) -> bool:
    if isinstance(node, exp.Cast):
        return node.to.this not in exp.DataType.INTEGER_TYPES
    return isinstance(node, _KEEPS_FRACTIONS | _ORDERINGS | exp.Query) or is_call(node, "printf", "total")


def _takers(value: exp.Expr, parsed: ParsedQuery, seen: set[int]) -> Iterator[exp.Expr]:
    """All that a value goes into, through aliases and subqueries, up to what no longer gives a quantity."""
    for node in lineage(value):
        parent = node.parent
        if parent is None or id(node) in seen or isinstance(parent, exp.CTE | exp.From | exp.Join):
            return
        seen.add(id(node))
        yield parent
        if isinstance(parent, exp.Select):
            keys = (key for key in group_keys(parent) if parsed.spelt_out(key, parent) == node.unalias())
            yield from (parent.args["group"] for _ in keys)
            yield from filter(None, [parent.args.get("distinct")])
            for column in parsed.tree.find_all(exp.Column):
                if (bound := parsed.bind(column)) and bound.output and bound.output.item is node:
                    yield from _takers(column, parsed, seen)
        elif not isinstance(parent, _KEEPS_FRACTIONS):
            return
