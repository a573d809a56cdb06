"""From SQLite's messages to ones that teach."""

import re
from collections.abc import Sequence

from nl2sql.engines import name_errors
from nl2sql.engines.sqlite.dialect import SQLITE
from nl2sql.errors import QueryError, WriteRefusedError
from nl2sql.sql.tables import Table

# Other engines' functions, and what SQLite has in their place.
_INSTEAD = {
    "year extract date_part datepart": "strftime('%Y', column) for a year, '%m' for a month, '%d' for a day",
    "month": "strftime('%m', column)",
    "day dayofmonth": "strftime('%d', column)",
    "date_trunc date_format to_char": "strftime('%Y-%m', column), with the format that you need",
    "now getdate curdate today sysdate": "date('now') or datetime('now')",
    "datediff date_diff timestampdiff age": "julianday(later) - julianday(earlier), which counts days",
    "dateadd date_add date_sub": "date(column, '+1 day')",
    "to_date str_to_date": "date(column)",
    "len char_length": "length(text)",
    "left": "substr(text, 1, n)",
    "right": "substr(text, -n)",
    "charindex strpos locate position": "instr(text, part)",
    "regexp regexp_like ilike contains": "LIKE or GLOB",
    "regexp_replace regexp_substr regexp_extract split_part substring_index": "instr() and substr()",
    "nvl isnull": "coalesce(value, fallback)",
    "greatest": "max(a, b)",
    "least": "min(a, b)",
    "mean average": "avg(column)",
    "listagg array_agg": "group_concat(column, ', ')",
    "to_number convert try_cast": "CAST(value AS REAL)",
    "stddev stdev std stddev_pop": "sqrt(avg(x * x) - avg(x) * avg(x))",
}
_REPLACEMENTS = {name: advice for names, advice in _INSTEAD.items() for name in names.split()}
_FOREIGN_SYNTAX = {
    r"\bextract\s*\(": f"SQLite has no EXTRACT. Use {_REPLACEMENTS['extract']}.",
    r"\bilike\b": "SQLite has no ILIKE. Its LIKE ignores letter case.",
    r"\bselect\s+top\b": "SQLite has no TOP. End the query with LIMIT n.",
    r"\binterval\b": "SQLite has no INTERVAL. Use date(column, '+1 day').",
    r"::": "SQLite has no :: casts. Use CAST(value AS type).",
    r"[=<>]\s*(all|any)\s*\(": "SQLite has no ALL or ANY. Compare with (SELECT MAX(...) ...), or use IN.",
}


def explain(message: str, sql: str, tables: Sequence[Table], functions: Sequence[str]) -> QueryError:
    kind, _, name = message.partition(": ")
    if kind == "no such table":
        return name_errors.unknown_table(name.removeprefix("main."), tables)
    if kind == "no such column":
        return name_errors.unknown_column(name, sql, tables, SQLITE)
    if kind == "ambiguous column name":
        return name_errors.ambiguous_column(name, sql, tables, SQLITE)
    if kind == "no such function":
        return name_errors.unknown_function(name, SQLITE.name, _REPLACEMENTS.get(name.lower()), functions)
    if re.search("not authorized|may not be modified|cannot modify", message):
        return WriteRefusedError(name_errors.READ_ONLY)
    advice = [text for pattern, text in _FOREIGN_SYNTAX.items() if re.search(pattern, sql, re.IGNORECASE)]
    if message.startswith("misuse of aggregate"):
        advice = ["Put the aggregate in HAVING or in a subquery: WHERE x = (SELECT MAX(x) FROM ...)."]
    return QueryError(" ".join([f"SQLite says: {message}.", *advice]))
