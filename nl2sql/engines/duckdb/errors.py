"""From DuckDB's errors to ones that teach. Its own suggestions are dropped: they may name what is hidden."""

import re
from collections.abc import Sequence

from nl2sql.engines import name_errors
from nl2sql.engines.duckdb import process
from nl2sql.engines.duckdb.catalog import Catalog
from nl2sql.engines.duckdb.dialect import DUCKDB
from nl2sql.errors import DatabaseError, Nl2sqlError, QueryError, WriteRefusedError
from nl2sql.files import MEGABYTE
from nl2sql.sql.tables import Table
from nl2sql.sql.text import quote_name, tokens

ONLY_NAMED_FILES = "Only the tables that are listed can be read: no other file, address or extension."
# Other engines' functions, and what DuckDB has in their place.
_INSTEAD = {
    "julianday timestampdiff": "date_diff('day', earlier, later)",
    "datetime": "CAST(value AS TIMESTAMP)",
    "getdate curdate sysdate": "current_date or now()",
    "date_format to_char": "strftime(column, '%Y-%m')",
    "to_date str_to_date": "strptime(text, '%d/%m/%Y')",
    "dateadd": "column + INTERVAL 1 DAY",
    "iif": "CASE WHEN test THEN a ELSE b END",
    "nvl isnull": "coalesce(value, fallback)",
    "charindex locate": "strpos(text, part)",
    "substring_index": "split_part(text, separator, n)",
    "average": "avg(column)",
    "total": "sum(column)",
    "to_number convert": "CAST(value AS DOUBLE)",
}
_REPLACEMENTS = {name: advice for names, advice in _INSTEAD.items() for name in names.split()}
# The first that fits DuckDB's message is added to it.
_ON_MESSAGE = {
    r"cannot contain aggregates": (
        "Put the aggregate in HAVING or in a subquery: WHERE x = (SELECT MAX(x) FROM ...)."
    ),
    r"must appear in the GROUP BY": "For the row with the highest value, use ORDER BY ... DESC LIMIT 1.",
    r"More than one row": "Use IN in place of =.",
    r"avg\(BOOLEAN": "Use AVG(CASE WHEN test THEN 1 ELSE 0 END).",
    r"(?i)(strftime|year|month|date_part|date_trunc)\(.*VARCHAR": "The column is text: CAST(column AS DATE).",
    r"\((DATE|TIMESTAMP)|-> (DATE|TIMESTAMP)|(date|timestamp) field|type (DATE|TIMESTAMP)": (
        "Use year(column) or strftime(column, '%Y-%m'), or compare with whole dates."
    ),
    r"Could not convert string|(sum|avg)\(VARCHAR": (
        "Take the number out of the text first: "
        "CAST(NULLIF(regexp_replace(column, '[^0-9.-]', '', 'g'), '') AS DOUBLE)."
    ),
    r"No function matches|Cannot (compare|mix)": "Make the types agree with CAST(value AS type).",
}
_UNKNOWN_COLUMN = (
    r'Referenced column "?(?P<name>.+?)"? (was )?not found in FROM',
    r'(Table|Values list) "(?P<table>.+)" does not have a column named "(?P<name>.+)"',
    r'Column "(?P<name>.+)" does not exist on \w+ side of join',
)


def explain(
    error: process.RefusalError, sql: str, catalog: Catalog, shown: Sequence[Table] | None
) -> Nl2sqlError:
    message, tables = error.reason, catalog.tables if shown is None else shown
    if error.kind in ("OutOfMemoryException", "MemoryError"):
        memory, spill = process.MAX_MEMORY_BYTES // MEGABYTE, process.MAX_SPILL_BYTES // MEGABYTE
        return QueryError(
            f"The query was stopped at its limit of {memory:,} MB of memory and {spill:,} MB of temporary "
            "files. Check that every join has a condition, or ask about fewer rows."
        )
    if error.kind == "PermissionException" or "extension" in message:
        return QueryError(ONLY_NAMED_FILES)
    if "read-only mode" in message:
        return WriteRefusedError(name_errors.READ_ONLY)
    if error.kind in ("IOException", "SerializationException", "FatalException"):
        return DatabaseError(f"Cannot read the data. {message}")
    if named := _about_a_name(message, sql, tables, catalog):
        return named
    advice = [text for pattern, text in _ON_MESSAGE.items() if re.search(pattern, message)][:1]
    if re.search(r"(?i)\bselect\s+top\b", sql):
        advice = ["DuckDB has no TOP. End the query with LIMIT n."]
    if error.kind == "ParserException":
        words = {token[0].lower() for token in tokens(sql)} & catalog.reserved
        meant = [column.name for table in tables for column in table.columns if column.name.lower() in words]
        advice += [f"If you mean the column, write {quote_name(name)}." for name in meant[:1]]
    return QueryError(" ".join([f"DuckDB says: {_without_other_names(message, catalog, tables)}", *advice]))


def _about_a_name(message: str, sql: str, tables: Sequence[Table], catalog: Catalog) -> QueryError | None:
    if found := re.match(r'Table with name "?(.+?)"? does not exist', message):
        return name_errors.unknown_table(found[1], tables)
    for found in filter(None, (re.match(pattern, message) for pattern in _UNKNOWN_COLUMN)):
        reference = ".".join(filter(None, [found.groupdict().get("table"), found["name"]]))
        return name_errors.unknown_column(reference, sql, tables, DUCKDB)
    table = re.match(r'Referenced table "(.+)" not found', message)
    if table and (found := re.search(rf'(?i){re.escape(table[1])}"?\.(\w+|"[^"]+")', sql)):
        return name_errors.unknown_column(table[1] + "." + found[1].strip('"'), sql, tables, DUCKDB)
    if found := re.match(r'Ambiguous reference to column name "(.+?)"', message):
        return name_errors.ambiguous_column(found[1], sql, tables, DUCKDB)
    if found := re.match(r'\w+ Function with name "?(.+?)"? does not exist', message):
        instead = _REPLACEMENTS.get(found[1].lower())
        return name_errors.unknown_function(
            found[1], DUCKDB.name, instead, catalog.functions - catalog.macros
        )
    return None


def _without_other_names(message: str, catalog: Catalog, shown: Sequence[Table]) -> str:
    """The type of a whole row, for one, lists all of its columns."""

    def names(tables: Sequence[Table]) -> set[str]:
        return {name for t in tables for name in (t.own_name, *(n for c in t.columns for n in c.names))}

    for name in names(catalog.tables) - names(shown):
        message = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", "...", message)
    return message
