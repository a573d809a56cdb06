"""The four actions, as the model, an example and `nl2sql db` all run them."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass

from nl2sql.catalog.database import Database
from nl2sql.engines import name_errors
from nl2sql.engines.base import Cell, Result
from nl2sql.errors import QueryError
from nl2sql.help import ColumnHelp
from nl2sql.sql.tables import Column, Table
from nl2sql.sql.text import display_name, quote_name, quote_string, unquote
from nl2sql.trace import ACTIONS, QUERY, Step
from nl2sql.words import counted, name_words, one_line, shorten, singular

SHOWN_ROWS = 10
SHOWN_CELL_LENGTH = 200
SHOWN_LENGTH = 1200
SHOWN_SCHEMA_LENGTH = 5000
COMMON_VALUES = 8
FEW_VALUES, OTHER_VALUES_LENGTH = 50, 300


@dataclass
class Observation:
    text: str
    result: Result | None = None
    rows_shown: int = 0


class Actions:
    def __init__(self, database: Database, max_rows: int, seconds: float | None = None) -> None:
        self.database = database
        self.max_rows, self._seconds = max_rows, seconds

    def run(self, action: str, given: str) -> Observation:
        if action == QUERY:
            return describe_result(self.query(given))
        if action == "tables":
            return Observation(self._list_tables(given))
        if action == "schema":
            return Observation(_describe_briefly(self.table(given)))
        if action == "help":
            return Observation(shorten(self.help(*self.table_and_column(given)), SHOWN_SCHEMA_LENGTH))
        raise QueryError(
            f"There is no action {shorten(action, 40)!r}. The actions are: {', '.join(ACTIONS)}."
        )

    def as_meant(self, step: Step) -> str:
        """The input of an example's step. In a query, a double-quoted word that names no column is a text."""
        return self.database.schema().as_meant(step.input) if step.action == QUERY else step.input

    def query(self, sql: str) -> Result:
        return self.database.query(sql, self.max_rows, self._seconds)

    def check(self, action: str, given: str) -> None:
        """Raise the error that an action would meet in its names or its syntax. No row is read."""
        if action == QUERY:
            self.database.execute(given).rows.close()
        elif action == "schema":
            self.table(given)
        elif action == "help":
            self.table_and_column(given)

    def _list_tables(self, search: str) -> str:
        """All of them, if they fit. Otherwise those with a word of `search` in their name or a column's."""
        tables = self.database.schema().tables
        if len(listing := _names(tables)) <= SHOWN_LENGTH:
            return listing
        wanted = [singular(word) for word in name_words(search)]
        found = [t for t in tables if any(word in t.name.lower() for word in wanted)]
        found += [
            table
            for table in tables
            if table not in found and any(word in c.name.lower() for c in table.columns for word in wanted)
        ]
        if found:
            return shorten(_names(found), SHOWN_LENGTH)
        advice = f"({counted(len(tables), 'table')} in all. Give a word as the Action Input to search them.)"
        return f"{shorten(listing, SHOWN_LENGTH)} {advice}"

    def table(self, name: str) -> Table:
        if not name:
            raise QueryError("Give a table's name as the Action Input.")
        table = self._find(name)
        if table is None:
            raise name_errors.unknown_table(unquote(name), self.database.schema().tables)
        return table

    def column(self, table: Table, name: str) -> Column:
        column = table.column(name) or table.column(unquote(name))
        if column is None:
            sql = f"SELECT * FROM {quote_name(table.name)}"
            raise name_errors.unknown_column(
                unquote(name), sql, self.database.schema().tables, self.database.dialect
            )
        return column

    def help(self, table: Table, column: Column | None) -> str:
        notes = self.database.schema().notes.table(table.name)
        if column is None:
            described = [(c.name, describe_notes(notes.column(c.name))) for c in table.columns]
            about = [notes.about, notes.caveat, *(f"{name}: {text}" for name, text in described if text)]
            return "\n".join([table.describe(), *filter(None, about)])
        sortable = self.database.dialect.sortable(quote_name(column.name), column.type)
        common = self.database.query(
            f"SELECT {sortable}, COUNT(*) FROM {quote_name(table.name)} "
            f"GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {FEW_VALUES + 1}",
            FEW_VALUES,
            self._seconds,
        )
        values = ", ".join(
            f"{_literal(value)} ({counted(int(count or 0), 'row')})"
            for value, count in common.rows[:COMMON_VALUES]
        )
        # A code that is looked for is often a rare one.
        others = ", ".join(_literal(value) for value, _ in common.rows[COMMON_VALUES:])
        lists_all = others and not common.truncated and len(others) <= OTHER_VALUES_LENGTH
        heading = f"{display_name(table.name)}.{display_name(column.name)} {column.type}".strip() + "."
        parts = [
            heading,
            describe_notes(notes.column(column.name)),
            f"Most common values: {values or 'none'}.",
            f"The others: {others}." if lists_all else "",
        ]
        return " ".join(filter(None, parts))

    def _find(self, name: str) -> Table | None:
        spellings = (name.lower(), unquote(name).lower())
        return next(
            (table for table in self.database.schema().tables if table.name.lower() in spellings), None
        )

    def table_and_column(self, given: str) -> tuple[Table, Column | None]:
        """Read `table`, `table column` or `table.column`, where either name may hold spaces."""
        if table := self._find(given):
            return table, None
        gaps = list(re.finditer(r"[\s,.]+", given))
        for gap in reversed(gaps):
            if table := self._find(given[: gap.start()]):
                name = given[gap.end() :]
                return table, self.column(table, name) if name else None
        return self.table(given[: gaps[0].start()] if gaps else given), None


def _names(named: Iterable[Table | Column]) -> str:
    return ", ".join(display_name(thing.name) for thing in named)


def _describe_briefly(table: Table) -> str:
    """A very wide table goes without its types, to leave the model room to use it."""
    text = table.describe()
    if len(text) <= 2 * SHOWN_LENGTH:
        return text
    return one_line(f"{display_name(table.name)}({shorten(_names(table.columns), SHOWN_SCHEMA_LENGTH)})")


def describe_notes(notes: ColumnHelp) -> str:
    codes = ", ".join(f"{quote_string(code)} is {meaning}" for code, meaning in notes.values.items())
    return one_line(f"{notes.about} {codes}." if codes else notes.about)


def describe_result(result: Result, max_rows: int = SHOWN_ROWS) -> Observation:
    """A few rows as JSON, where a cell's line break is an escape and cannot begin a new step."""
    names = [
        name if result.columns.count(name) == 1 else f"{name} ({n})"
        for n, name in enumerate(result.columns, 1)
    ]
    shown: list[str] = []
    for row in result.rows[:max_rows]:
        cells = [shorten(cell, SHOWN_CELL_LENGTH) if isinstance(cell, str) else cell for cell in row]
        text = json.dumps(dict(zip(names, cells, strict=True)), ensure_ascii=False)
        if shown and sum(map(len, shown)) + len(text) > SHOWN_LENGTH:
            break
        shown.append(shorten(text, SHOWN_LENGTH))
    text = f"[{', '.join(shown)}]"
    if not result.rows:
        text += " (no rows)"
    elif len(shown) < len(result.rows) or result.truncated:
        total = f"more than {len(result.rows)}" if result.truncated else len(result.rows)
        text += f" (the first {len(shown)} of {total} rows)"
    return Observation(text, result, len(shown))


def _literal(value: Cell) -> str:
    if isinstance(value, str):
        return quote_string(shorten(one_line(value), 60))
    return "NULL" if value is None else str(value)
