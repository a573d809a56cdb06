"""Errors that say how to mend a query, for the model and for people alike."""

from collections.abc import Iterable, Sequence

from sqlglot import exp

from nl2sql.errors import QueryError, UnknownColumnError, UnknownTableError, closest
from nl2sql.sql.dialect import Dialect
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.syntax import table_names
from nl2sql.sql.tables import Table
from nl2sql.sql.text import display_name, quote_name, quote_string

READ_ONLY = "The database is read-only: only one SELECT statement may run. Nothing was changed."
_MAX_LISTED = 30


def _listing(names: Iterable[str]) -> str:
    shown = [display_name(name) for name in names]
    return ", ".join(shown[:_MAX_LISTED]) + (", ..." if len(shown) > _MAX_LISTED else "")


def _columns_called(column: str, tables: Iterable[Table]) -> list[str]:
    found = ((table, table.column(column)) for table in tables)
    return [f"{display_name(table.name)}.{display_name(match.name)}" for table, match in found if match]


def _tables_in(sql: str, tables: Sequence[Table], dialect: Dialect) -> list[Table]:
    parsed = ParsedQuery(sql, tables, dialect)
    named = {(parsed.table(source) or source).name.lower() for source in parsed.tree.find_all(exp.Table)}
    return [table for table in tables if table.name.lower() in named]


def unknown_table(name: str, tables: Sequence[Table]) -> UnknownTableError:
    names = [table.name for table in tables]
    message = f"There is no table {name}."
    if columns := _columns_called(name, tables):
        message += f" It is a column: {', '.join(columns[:5])}."
    if near := closest(name, names):
        message += f" Closest: {_listing(near)}."
    return UnknownTableError(f"{message} The tables are: {_listing(names) or 'none'}.", name)


def unknown_column(reference: str, sql: str, tables: Sequence[Table], dialect: Dialect) -> QueryError:
    qualifier, _, name = reference.rpartition(".")
    if quote_name(reference) in sql:
        qualifier, name = "", reference
    aliases = table_names(sql)
    used = _tables_in(sql, tables, dialect)
    sentences = [f"There is no column {reference}."]
    if qualifier and aliases and qualifier.lower() not in aliases:
        sentences.append(f"The query has no table called {qualifier} in FROM or JOIN.")

    if columns := _columns_called(name, tables):
        sentences.append(f"It exists as: {', '.join(columns[:5])}.")
    else:
        everywhere = [column.name for table in (*used, *tables) for column in table.columns]
        ranked = [*used, *(table for table in tables if table not in used)]
        near = [place for match in closest(name, everywhere) for place in _columns_called(match, ranked)[:2]]
        if near:
            sentences.append(f"Closest: {', '.join(near)}.")
        if not qualifier and quote_name(name) in sql:
            sentences.append(f"If it is text, write it in single quotes: {quote_string(name)}.")
    sentences += [f"{display_name(t.name)} has: {_listing(c.name for c in t.columns)}." for t in used[:3]]
    return UnknownColumnError(" ".join(sentences), name)


def ambiguous_column(reference: str, sql: str, tables: Sequence[Table], dialect: Dialect) -> QueryError:
    name = reference.rpartition(".")[2]
    columns = _columns_called(name, _tables_in(sql, tables, dialect) or tables)
    if len(columns) == 1:
        return QueryError(f"{columns[0]} is ambiguous: its table is named twice. Give each an alias.")
    return QueryError(f"The column {reference} is ambiguous. Say which table's: {' or '.join(columns)}.")


def unknown_function(name: str, engine: str, instead: str | None, available: Iterable[str]) -> QueryError:
    message = f"{engine} has no function {name}."
    if instead:
        return QueryError(f"{message} Use {instead}.")
    near = closest(name, available)
    return QueryError(f"{message} Closest: {', '.join(near)}." if near else message)
