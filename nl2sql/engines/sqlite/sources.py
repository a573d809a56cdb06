"""What a view or a virtual table draws on, beyond what SQLite's authorizer reports.

The authorizer hears nothing of the columns in USING or a NATURAL JOIN, of a table or view that is read only
through those, or of what a virtual table does inside. Where a definition leaves doubt, more is counted.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile

from sqlglot import exp

from nl2sql.engines.sqlite.dialect import SQLITE
from nl2sql.sql.syntax import parse
from nl2sql.sql.tables import Table
from nl2sql.sql.text import tokens, unquote

_VIRTUAL = re.compile(r"\s*create\s+virtual\b", re.IGNORECASE)
# These hold the definitions, samples or pages of every table.
_ABOUT_ALL = re.compile(r"sqlite_(schema|master|stat\d|dbpage)|dbstat")
Read = tuple[str, str]


class Definitions:
    """Every name is in lower case."""

    def __init__(self, tables: Sequence[Table], definitions: Mapping[str, str]) -> None:
        self._columns = {table.name.lower(): {c.name.lower() for c in table.columns} for table in tables}
        self._views = {table.name.lower() for table in tables if table.is_view}
        self._sql = {name.lower(): sql for name, sql in definitions.items()}
        self._direct: dict[str, set[Read]] = {}

    def sources(self, name: str) -> set[Read]:
        """Each table and column, through any number of views. The column may be empty."""
        found: set[Read] = set()
        waiting, seen = [name.lower()], {name.lower()}
        while waiting:
            if (current := waiting.pop()) not in self._direct:
                self._direct[current] = set(self._read_by(current))
            found |= self._direct[current]
            new = {table for table, _ in self._direct[current]} - seen
            waiting += new
            seen |= new
        return found

    def is_view(self, name: str) -> bool:
        return name.lower() in self._views

    def _read_by(self, name: str) -> Iterator[Read]:
        if name in self._views:
            yield from self._read_by_view(self._sql[name])
        elif self._is_virtual(name):
            yield from self._read_by_virtual(name)
        elif _ABOUT_ALL.fullmatch(name):
            yield from (read for table in self._columns for read in self._whole(table))
        elif name not in self._columns and self._is_virtual(owner := name.rpartition("_")[0]):
            yield from self._whole(owner)  # One of the tables in which a virtual table keeps its data.

    def _read_by_view(self, sql: str) -> Iterator[Read]:
        words = _words(sql)
        named = _tables_named(sql) or [word for word in words if word in self._sql] * 2
        joined_on: set[str] = set()
        for position, word in enumerate(words):
            if word == "using":
                joined_on.update(takewhile(lambda later: later != ")", words[position + 1 :]))
        for position, table in enumerate(named):
            # A search of a virtual table goes through all of its columns.
            yield from self._whole(table) if self._is_virtual(table) else [(table, "")]
            own = self._columns.get(table, set())
            shared = own & joined_on
            if "natural" in words:
                shared |= own.intersection(words)  # A subquery may give any name to a column.
                for other in named[:position] + named[position + 1 :]:
                    shared |= own & self._columns.get(other, own)
            yield from ((table, column) for column in shared)

    def _read_by_virtual(self, name: str) -> Iterator[Read]:
        words = _words(self._sql[name])
        module, *arguments = words[words.index("using") + 1 :]
        if module in ("fts5vocab", "fts4aux"):
            yield from (read for word in arguments if self._is_virtual(word) for read in self._whole(word))
        for key, sign, table in zip(arguments, arguments[1:], arguments[2:], strict=False):
            if (key, sign) == ("content", "="):
                yield from ((table, column) for column in ("", *self._columns.get(name, ()), *arguments))

    def _is_virtual(self, name: str) -> bool:
        return _VIRTUAL.match(self._sql.get(name, "")) is not None

    def _whole(self, table: str) -> list[Read]:
        return [(table, column) for column in ("", *self._columns.get(table, ()))]


def _words(sql: str) -> list[str]:
    return [unquote(token[0]).lower() for token in tokens(sql)]


def _tables_named(view: str) -> list[str]:
    """Once for each use. None if the definition cannot be parsed."""
    tree = parse(view, SQLITE)
    if not (isinstance(tree, exp.Create) and tree.expression):
        return []
    tables = [table.this for table in tree.expression.find_all(exp.Table)]
    tables += [test.args.get("field") for test in tree.expression.find_all(exp.In)]  # As in `x IN table`.
    return [table.name.lower() for table in tables if table]
