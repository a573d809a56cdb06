"""From PostgreSQL's errors to ones that teach.

They are told apart by code and position, as the server may speak any language. Its hints and details are
never passed on: they may name what help.yaml hides.
"""

import re
from collections.abc import Sequence

import psycopg
from psycopg import errors

from nl2sql.engines import name_errors
from nl2sql.engines.postgres.catalog import Catalog
from nl2sql.engines.postgres.dialect import POSTGRES
from nl2sql.errors import QueryError, WriteRefusedError
from nl2sql.sql.syntax import table_names
from nl2sql.sql.tables import Table
from nl2sql.sql.text import quote_name, tokens, unquote

_NAME = r'"(?:[^"]|"")*"|[^\W\d][\w$]*'
_DOTTED_NAME = re.compile(rf"(?:{_NAME})(?:\s*\.\s*(?:{_NAME}))*")
_NOT_A_SELECT = re.compile(
    r"insert|update|delete|merge|truncate|create|alter|drop|comment|grant|revoke|copy|call|do|refresh|vacuum"
    r"|analy[sz]e|reindex|cluster|lock|begin|start|commit|rollback|end|set|reset|discard|prepare|execute"
    r"|listen|notify|load|explain|show|pragma|attach|replace",
    re.IGNORECASE,
)
# Other engines' functions, and what PostgreSQL has in their place.
_INSTEAD = {
    "strftime date_format": "EXTRACT(YEAR FROM column), or to_char(column, 'YYYY-MM')",
    "year datepart": "EXTRACT(YEAR FROM column)",
    "month": "EXTRACT(MONTH FROM column)",
    "day dayofmonth": "EXTRACT(DAY FROM column)",
    "getdate curdate today sysdate": "CURRENT_DATE or now()",
    "datetime str_to_date": "CAST(value AS timestamp)",
    "julianday datediff date_diff timestampdiff": "later::date - earlier::date, which counts days",
    "dateadd": "column + INTERVAL '1 day'",
    "len": "length(text)",
    "instr charindex locate": "strpos(text, part)",
    "substring_index": "split_part(text, separator, n)",
    "ifnull nvl isnull": "coalesce(value, fallback)",
    "iif if": "CASE WHEN test THEN a ELSE b END",
    "mean average": "avg(column)",
    "total": "sum(column)",
    "median": "percentile_cont(0.5) WITHIN GROUP (ORDER BY column)",
    "group_concat listagg": "string_agg(column::text, ', ')",
    "json_extract": "column ->> 'key'",
    "printf": "format() or to_char()",
    "try_cast": "CAST(value AS numeric)",
}
_REPLACEMENTS = {name: advice for names, advice in _INSTEAD.items() for name in names.split()}
# The first that fits the server's message is added to it.
_ON_MESSAGE = {
    r"round\(double": "Cast the number first: ROUND(value::numeric, 2).",
    r"(sum|avg)\(boolean": "Count with COUNT(*) FILTER (WHERE test).",
    r"malformed array|\[\] [=~]": "Test an array with 'value' = ANY(column).",
    r"type json|jsonb? [=~]": "Read a field of JSON as text with column ->> 'key'.",
    r"boolean (=|<>) integer": "Compare it with TRUE or FALSE.",
    r"(date|timestamp[\w ]*) ~~": "Use EXTRACT(YEAR FROM column), or compare with dates.",
    r"subquery in FROM must": "Write (SELECT ...) AS t.",
    r"aggregate functions are not allowed in WHERE": (
        "Put the aggregate in HAVING or in a subquery: WHERE x = (SELECT MAX(x) FROM ...)."
    ),
    r"must appear in the GROUP BY": "For the row with the highest value, use ORDER BY ... DESC LIMIT 1.",
    r"more than one row": "Use IN in place of =.",
    r"division by zero": "Divide by NULLIF(value, 0).",
    r"invalid input syntax for type (\w*int|numeric|real|double)": (
        "Take the number out of the text first: NULLIF(regexp_replace(column, '[^0-9.-]', '', 'g'), '')."
    ),
    r"(function|operator) .*does not exist": "Make the types agree with CAST(value AS type).",
}
_FOREIGN_SYNTAX = {
    r"`": 'PostgreSQL quotes names with "double quotes".',
    r"\bselect\s+top\b": "PostgreSQL has no TOP. End the query with LIMIT n.",
    r"\b(glob|regexp)\b": "Use LIKE, ILIKE, or ~ for a regular expression.",
    r"[=<>(,]\s*(\?|: \w)": "If there is a placeholder such as ? or :name, write the value in its place.",
}


def explain(
    error: psycopg.Error, sql: str, offset: int, catalog: Catalog, shown: Sequence[Table] | None
) -> QueryError:
    """`offset` is how much was sent before `sql`."""
    tables = catalog.tables if shown is None else shown
    position = int(error.diag.statement_position or 0) - 1 - offset
    at = _DOTTED_NAME.match(sql, position) if position >= 0 else None
    parts = [unquote(part) for part in re.findall(_NAME, at[0])] if at else []
    name = ".".join(parts)
    if _is_write(error, sql, name):
        return WriteRefusedError(name_errors.READ_ONLY)
    if isinstance(error, errors.InsufficientPrivilege):
        return QueryError(
            "The login may not read all that the query asks for. Name the columns that you need, "
            "from the tables that are listed."
        )
    if parts:
        # A column whose table is missing from FROM has the same code as a table that is missing.
        is_table = len(parts) == 1 or parts[-1] in table_names(sql, POSTGRES).values()
        if isinstance(error, errors.UndefinedTable) and is_table:
            return name_errors.unknown_table(name, tables)
        if isinstance(error, errors.UndefinedColumn | errors.UndefinedTable):
            return name_errors.unknown_column(name, sql, tables, POSTGRES)
        if isinstance(error, errors.AmbiguousColumn):
            return name_errors.ambiguous_column(name, sql, tables, POSTGRES)
        is_call = at and re.match(r"\s*\(", sql[at.end() :]) and name.upper() not in ("IN", "NOT", "LIKE")
        if isinstance(error, errors.UndefinedFunction) and is_call and name.lower() not in catalog.functions:
            return name_errors.unknown_function(
                name, POSTGRES.name, _REPLACEMENTS.get(name.lower()), catalog.functions
            )
    message = error.diag.message_primary or str(error)
    code = " ".join(token[0] for token in tokens(sql) if token.lastgroup not in ("string", "postgres_string"))
    advice = [text for pattern, text in _FOREIGN_SYNTAX.items() if re.search(pattern, code, re.IGNORECASE)]
    advice = advice or [text for pattern, text in _ON_MESSAGE.items() if re.search(pattern, message)][:1]
    if isinstance(error, errors.SyntaxError) and name.lower() in catalog.reserved:
        named = [column.name for table in tables if (column := table.column(name))]
        advice += [f"If you mean the column, write {quote_name(column)}." for column in named[:1]]
    if shown is not None:
        message = _without_other_names(message, catalog, shown)
    return QueryError(" ".join([f"PostgreSQL says: {message}.", *advice]))


def _is_write(error: psycopg.Error, sql: str, word_at_fault: str) -> bool:
    if isinstance(error, errors.ReadOnlySqlTransaction):
        return True
    words = [token[0].upper() for token in tokens(sql)]
    if isinstance(error, errors.FeatureNotSupported):  # A WITH that writes.
        return bool({"INSERT", "UPDATE", "DELETE", "MERGE"}.intersection(words))
    is_nested = words[0] == "WITH" and word_at_fault.upper() in ("INSERT", "UPDATE", "DELETE", "MERGE")
    return isinstance(error, errors.SyntaxError) and bool(
        _NOT_A_SELECT.fullmatch(words[0]) or is_nested or "INTO" in words
    )


def _without_other_names(message: str, catalog: Catalog, shown: Sequence[Table]) -> str:
    allowed = {name.lower() for t in shown for name in (t.own_name, *(n for c in t.columns for n in c.names))}
    others = catalog.every_name - allowed

    def checked(quoted: re.Match[str]) -> str:
        return (
            '"..."' if others.intersection([quoted[1].lower(), *quoted[1].lower().split(".")]) else quoted[0]
        )

    return re.sub(r'["«»„]\s?([^"«»“]*?)\s?["«»“]', checked, message)
