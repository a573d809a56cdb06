"""One table's rows in the old copy and the new. SQLite does the work, on disk, so memory stays flat."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import apsw

from nl2sql.engines.base import Row
from nl2sql.engines.sqlite_uri import sqlite_uri
from nl2sql.errors import closest
from nl2sql.sheets.report import LISTED, LoadedTable
from nl2sql.sql.text import quote_name
from nl2sql.updates.report import KEPT, NewValues, RowChanges

# A column of text is a category if it has at most so many values, and they repeat.
MAX_CATEGORY_VALUES = 1000
# SQLite allows 2,000, and a comparison needs some of its own.
MAX_COLUMNS = 1900

Pairs = Sequence[tuple[str, str]]
"""Columns, each by its name in the old copy and in the new."""


@contextmanager
def both_copies(old: Path, new: Path) -> Iterator[apsw.Connection]:
    """Read-only, as the schemas `old` and `new`."""
    with closing(apsw.Connection("", flags=apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_URI)) as connection:
        for name, path in (("old", old), ("new", new)):
            connection.execute(f"ATTACH ? AS {name}", (f"{sqlite_uri(path.absolute())}?mode=ro",))
        yield connection


def column_list(alias: str, names: Iterable[str]) -> str:
    # Qualified, as SQLite would take an unknown name in quotes for a text.
    return ", ".join(f"{alias}.{quote_name(name)}" for name in names)


@dataclass
class Versions:
    """A table in both copies."""

    connection: apsw.Connection
    old: LoadedTable
    new: LoadedTable

    @property
    def old_table(self) -> str:
        return f"old.{quote_name(self.old.name)} AS o"

    @property
    def new_table(self) -> str:
        return f"new.{quote_name(self.new.name)} AS n"

    def read(self, sql: str, *arguments: Any) -> list[Any]:
        return self.connection.execute(sql, arguments).fetchall()

    def is_as_recorded(self) -> bool:
        """The old copy may have been edited, or restored without its record."""
        stored = self.read("SELECT name FROM pragma_table_info(?, 'old')", self.old.name)
        return [name for (name,) in stored] == [column.name for column in self.old.columns]

    def are_identical(self) -> bool:
        """Whether no query could tell them apart. It takes one pass, and stops at the first difference."""
        old, new = ([(c.name, c.type) for c in table.columns] for table in (self.old, self.new))
        if old != new or self.old.rows != self.new.rows:
            return False
        was, now = (column_list(alias, dict(old)) for alias in "on")
        joined = f"{self.old_table} JOIN {self.new_table} ON o._rowid_ = n._rowid_"
        return not self.read(f"SELECT 1 FROM {joined} WHERE ({was}) IS NOT ({now}) LIMIT 1")

    def row_changes(self, pairs: Pairs, texts: Pairs) -> RowChanges:
        """A row that is there three times, and was there twice, was added once. `texts` may be categories."""
        if not pairs:
            return RowChanges(rows_added=self.new.rows, rows_removed=self.old.rows)
        old, new = zip(*pairs, strict=True)
        cells = ", ".join(f"c{number}" for number in range(len(pairs)))
        self.read(
            f"""DROP TABLE IF EXISTS temp.changed;
                CREATE TEMP TABLE changed (gain, {cells});
                WITH every (gain, {cells}) AS (
                    SELECT -1, {column_list("o", old)} FROM {self.old_table}
                    UNION ALL SELECT 1, {column_list("n", new)} FROM {self.new_table})
                INSERT INTO temp.changed
                SELECT sum(gain), {cells} FROM every GROUP BY {cells} HAVING sum(gain)"""
        )
        [(added, removed)] = self.read("SELECT total(max(gain, 0)), total(max(-gain, 0)) FROM temp.changed")

        def first(test: str) -> list[Row]:
            return list(map(list, self.read(f"SELECT {cells} FROM temp.changed WHERE {test} LIMIT {KEPT}")))

        found = (self._new_values(*pair, pairs.index(pair)) for pair in texts if added)
        return RowChanges(
            rows_added=added,
            rows_removed=removed,
            compared=list(new),
            added=first("gain > 0"),
            removed=first("gain < 0"),
            new_values=list(filter(None, found)),
        )

    def _new_values(self, old: str, new: str, position: int) -> NewValues | None:
        column = column_list("o", [old])
        filled = f"FROM {self.old_table} WHERE {column} IS NOT NULL"
        known = [
            value
            for (value,) in self.read(f"SELECT DISTINCT {column} {filled} LIMIT ?", MAX_CATEGORY_VALUES + 1)
        ]
        if not 0 < len(known) <= MAX_CATEGORY_VALUES:
            return None
        [(cells,)] = self.read(f"SELECT count(*) FROM (SELECT 1 {filled} LIMIT {2 * MAX_CATEGORY_VALUES})")
        if len(known) > 0.75 * cells:  # Names, not categories.
            return None
        rows = self.read(
            f"""SELECT c{position}, sum(gain), count(*) OVER () FROM temp.changed
                WHERE gain > 0 AND c{position} NOT IN ({", ".join("?" * len(known))})
                GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {KEPT}""",
            *known,
        )
        if not rows:
            return None
        values = {value: count for value, count, _ in rows}
        beside = closest(rows[0][0], known, LISTED, cutoff=0)
        return NewValues(column=new, values=values, count=rows[0][2], beside=beside)
