"""A spreadsheet's column that kept its text, used where the column of its values beside it is meant."""

import re
from collections.abc import Iterator

from sqlglot import exp

from nl2sql.catalog.probes import Probes
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.positions import span
from nl2sql.sql.text import display_name
from nl2sql.traps.rewrite import ARITHMETIC, Rewrite, compared_with, is_call, is_numeric_cast
from nl2sql.traps.text_numbers import is_compared_by_size, meant, passed_on

_DATE_FUNCTIONS = exp.TimeToStr | exp.TsOrDsToTimestamp | exp.Date | exp.Datetime
_ISO = re.compile(r"\d{4}(-|$)|\d\d:\d\d")


def use_values(parsed: ParsedQuery, probes: Probes) -> Iterator[Rewrite]:
    for node in parsed.tree.find_all(exp.Column, exp.Literal):
        column = meant(node, parsed)
        source = parsed.source_of(column) if isinstance(column, exp.Column) else None
        table = source and parsed.table(source)
        if not (source and table and (own := table.column(column.name))):
            continue
        beside = (one for one in table.columns if one.read_from == (own.real_name or own.name))
        values = next(
            (one for one in beside if not re.search(r"_offset(_\d+)?$", one.real_name or one.name)), None
        )
        if values and (_is_dated if values.type == "TEXT" else _is_counted)(passed_on(node), parsed):
            problem = f"{table.name}.{own.name} is text. Its values are in {values.name}."
            name = (parsed.qualifier(source) if column.text("table") else "") + display_name(values.name)
            yield Rewrite(problem, [(*span(node), name)])


def _is_counted(value: exp.Expr, parsed: ParsedQuery) -> bool:
    """Not where it must equal a number, as section 1.10 is not section 1.1."""
    if isinstance(value.parent, ARITHMETIC) or is_numeric_cast(value.parent):
        return True
    is_named = isinstance(value.parent, exp.EQ | exp.NEQ | exp.In) and all(
        isinstance(other, exp.Literal) for other in compared_with(value)
    )
    return not is_named and is_compared_by_size(value, parsed)


def _is_dated(value: exp.Expr, parsed: ParsedQuery) -> bool:
    parent, others = value.parent, compared_with(value)
    if isinstance(parent, exp.Ordered | exp.Min | exp.Max | _DATE_FUNCTIONS):
        return True
    if parent and is_call(parent, "julianday", "datetime", "unixepoch"):
        return True
    literals = [other.name for other in others if isinstance(other, exp.Literal)]
    if literals or isinstance(parent, exp.EQ | exp.NEQ | exp.In):
        is_sought = bool(literals) or any(other.find(exp.Min, exp.Max) for other in others)
        return is_sought and all(map(_ISO.match, literals))
    return bool(others)
