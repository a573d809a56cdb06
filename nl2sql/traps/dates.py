"""A date or a time that is compared with a year, a month or a day."""

import re
from collections.abc import Iterator

from sqlglot import exp

from nl2sql.catalog.probes import Probes
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.positions import span
from nl2sql.traps.rewrite import Rewrite, compared_with, is_call

_PERIOD = re.compile(r"[12]\d{3}(-\d\d){0,2}")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d")
_DAY = len("2024-01-31")


def take_whole_periods(parsed: ParsedQuery, probes: Probes) -> Iterator[Rewrite]:
    """`<= '2023-03-31'` means up to that day's end, and `= 2023` any time in that year."""
    for column in parsed.tree.find_all(exp.Column):
        subject = _moment_around(column)
        ref, bounds, test = parsed.resolve(column), compared_with(subject), subject.parent
        if isinstance(test, exp.Between | exp.In) and test.this is not subject:
            continue
        length = _length(bounds[-1]) if bounds else None
        if not (ref and length and test) or _is_lower_bound(subject, bounds):
            continue
        values = [str(value) for value in probes.first_values(ref) if value != ""]
        longest = _DAY if subject.find(exp.Date) else max(map(len, values), default=0)
        if not all(map(_MOMENT.match, values)) or (longest <= length and not _adds_time(subject)):
            continue
        name = parsed.text(subject)
        period = parsed.dialect.day_of(name) if length == _DAY else f"SUBSTR({name}, 1, {length})"
        quoted = [(*span(bound), f"'{bound.name}'") for bound in bounds if bound.is_int]
        if all(_length(bound) == length for bound in bounds):
            edits = [(*span(subject), period), *quoted]
        elif isinstance(test, exp.Between) and not isinstance(test.parent, exp.Not):
            low, high = (parsed.text(bound, quoted) for bound in bounds)
            edits = [(*span(test), f"({name} >= {low} AND {period} <= {high})")]
        else:
            continue
        last = bounds[-1].this if _is_cast_to_date(bounds[-1]) else bounds[-1]
        named = last.name if isinstance(last, exp.Literal) else parsed.text(bounds[-1])
        if length == _DAY:
            yield Rewrite(f"{ref} holds times of day, so the rows on {named} itself count as later.", edits)
        else:
            yield Rewrite(f"{ref} holds dates, which the database does not take as part of {named}.", edits)


def _moment_around(column: exp.Expr) -> exp.Expr:
    """The widest expression that is still the column's date or time."""
    keeps = exp.Paren | exp.Coalesce | exp.Min | exp.Max | exp.Date
    while column.parent and (isinstance(column.parent, keeps) or _adds_time(column.parent)):
        column = column.parent
    return column


def _adds_time(node: exp.Expr) -> bool:
    return isinstance(node, exp.Datetime) or is_call(node, "datetime")


def _is_lower_bound(column: exp.Expr, bounds: list[exp.Expr]) -> bool:
    """`>= '2023'` and `< '2024'` work as they are, if they are text."""
    operators = exp.GTE | exp.LT if column.arg_key == "this" else exp.LTE | exp.GT
    return isinstance(column.parent, operators) and not bounds[0].is_number


def _is_cast_to_date(bound: exp.Expr) -> bool:
    return isinstance(bound, exp.Cast) and bound.to.this == exp.DataType.Type.DATE


def _length(bound: exp.Expr) -> int | None:
    """How many characters of an ISO date it gives."""
    if _is_cast_to_date(bound) or isinstance(bound, exp.Date | exp.CurrentDate) or is_call(bound, "date"):
        return _DAY
    return len(bound.name) if isinstance(bound, exp.Literal) and _PERIOD.fullmatch(bound.name) else None
