"""Whether the data reaches the times that a question asks about."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from nl2sql.agent.transcript import Candidate
from nl2sql.catalog.schema import Schema
from nl2sql.context import Context
from nl2sql.findings import Finding
from nl2sql.linking.fields import Field, Fields
from nl2sql.linking.periods import Period, find_periods
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.text import quote_name
from nl2sql.words import listed, name_words

_YEAR = re.compile(r"(18|19|20)\d\d")
_WITHIN_A_YEAR = re.compile(r"\b(?:which|what|each|every|per|by) (month|week|day|quarter)\b", re.IGNORECASE)


@dataclass
class _Span:
    first: str
    last: str
    said: str

    def reaches(self, period: Period) -> bool:
        size = min(len(period.iso), len(self.first))
        first, last, asked = self.first[:size], self.last[:size], period.iso[:size]
        return first <= asked <= last


def times_lacking(chosen: Candidate | None, context: Context) -> Finding | None:
    """It is fatal if the query found nothing, as it was bound to. A count of 0 would then be no fact."""
    periods = find_periods(context.question, context.mentions)
    unit = _WITHIN_A_YEAR.search(context.question)
    if not (periods or unit):
        return None
    parsed = context.schema.parse_as_meant(chosen.sql if chosen else "")
    tables = _tables_with_times(parsed, context.schema)
    if not all(table.all for table in tables):
        return None  # A view has no profile.
    # Another table may have what these lack.
    is_all = len(tables) == len(context.schema.tables)
    data = "The data" if is_all else f"The data in {listed([table.table for table in tables], 3)}"
    if unit and not any(f.profile.kind == "date" or unit[1].lower() in f.said for t in tables for f in t.all):
        return Finding.warning(
            "missing_period",
            f"{data} has no {unit[1].lower()}s. {_holdings(list(_spans(tables, parsed, context)))}",
        )
    if not (asked := [period for period in periods if not _is_no_time(period, parsed, tables)]):
        return None
    spans = list(_spans(tables, parsed, context))
    if context.probes.ran_out_of_time:
        return None
    outside = [period for period in asked if not any(span.reaches(period) for span in spans)]
    is_void = not chosen or chosen.result.is_empty or chosen.result.rows == [[0]]
    # "Before 2030" asks for nothing that is missing, unless nothing is before it.
    outside = [one for one in outside if is_void or one.side in ("=", ">=") or one.ends_a_decade or not spans]
    if not outside:
        return None
    said = " or ".join(period.iso if period.ends_a_decade else period.written for period in outside)
    message = f"{data} has nothing for {said}. {_holdings(spans)}"
    is_sure = is_void and bool(spans) and (len(outside) == len(asked) or not chosen or chosen.result.is_empty)
    return (Finding.fatal if is_sure else Finding.warning)("missing_period", message)


def _tables_with_times(parsed: ParsedQuery, schema: Schema) -> list[Fields]:
    """Those that the query reads. If they hold no times, it may have missed the table that does."""
    read = [Fields(table, schema) for table in parsed.tables_read()]
    if any(_holds_times(field) or _years_in_name(field) for table in read for field in table.all):
        return read
    return [Fields(table, schema) for table in schema.tables]


def _years_in_name(field: Field) -> list[str]:
    return [word for word in name_words(field.ref.column) if _YEAR.fullmatch(word)]


def _holdings(spans: list[_Span]) -> str:
    return f"It has {listed([span.said for span in spans], 3)}." if spans else "It has no dates or years."


def _is_no_time(period: Period, parsed: ParsedQuery, tables: list[Fields]) -> bool:
    """Whether it is part of a table's name, or is compared with a column that holds something else."""
    compared = {c.ref for c in parsed.conditions() if period.iso[:4] in c.text}
    others = [
        field for table in tables for field in table.all if field.ref in compared and not _holds_times(field)
    ]
    return bool(others) or any(period.iso[:4] in name_words(table.table) for table in tables)


def _holds_times(field: Field) -> bool:
    values = field.profile.values
    return field.is_time or (bool(values) and all(_YEAR.fullmatch(str(value)) for value in values))


def _spans(tables: list[Fields], parsed: ParsedQuery, context: Context) -> Iterator[_Span]:
    compared = {condition.ref for condition in parsed.conditions()}
    times = [field for table in tables for field in table.all if _holds_times(field)]
    for field in [field for field in times if field.ref in compared] or times:
        column, table = quote_name(field.ref.column), quote_name(field.ref.table)
        sql = f"SELECT MIN({column}), MAX({column}) FROM {table} WHERE CAST({column} AS TEXT) != ''"
        for first, last in ([str(cell)[:10] for cell in row] for row in context.probes.rows(sql) or []):
            yield _Span(first, last, f"{field.ref.column} from {first} to {last}")
    for table_read in tables:
        for field in table_read.all:
            if years := _years_in_name(field):
                yield _Span(min(years), max(years), f"the column {field.ref.column}")
