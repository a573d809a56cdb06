"""What the rest of nl2sql needs from a database engine."""

import hashlib
import json
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Protocol, Self

from pydantic import BaseModel

from nl2sql.files import MEGABYTE
from nl2sql.sql.dialect import Dialect
from nl2sql.sql.syntax import table_names
from nl2sql.sql.tables import Table

MAX_RESULT_BYTES = 50 * MEGABYTE
SMALL_DATABASE_BYTES = 100 * MEGABYTE
# How much of a long table is read for its values.
SAMPLED_ROWS = 200_000

Cell = int | float | str | None
Row = list[Cell]


class Result(BaseModel):
    columns: list[str]
    rows: list[Row]
    truncated: bool
    tables: list[str]
    sql: str = ""

    @property
    def is_empty(self) -> bool:
        """No rows, or nothing but NULL, as an aggregate over no rows gives."""
        return all(cell is None for row in self.rows for cell in row)

    def every_table(self) -> set[str]:
        """In lower case. SQLite does not report in `tables` one that is only joined with USING."""
        return {name.lower() for name in (*self.tables, *table_names(self.sql).values())}

    def sha256(self) -> str:
        return hashlib.sha256(json.dumps([self.columns, self.rows]).encode()).hexdigest()


class Digest(BaseModel):
    """Of a result that is too long to keep, enough to tell whether another is the same."""

    rows: int
    sha256: str

    @classmethod
    def of(cls, rows: Iterable[Row], *, ordered: bool) -> Self:
        total = count = 0
        for count, row in enumerate(rows, 1):
            # A sum of floats differs in its last digits with the order of its terms.
            cells = [f"{cell:.12g}".encode() if isinstance(cell, float) else cell for cell in row]
            total += int.from_bytes(hashlib.sha256(repr((ordered and count, cells)).encode()).digest())
        return cls(rows=count, sha256=f"{total % 2**256:064x}")


@dataclass
class Cursor:
    columns: list[str]
    tables: list[str]
    """The tables that the query reads."""
    rows: Generator[Row]
    sql: str
    """The query as it ran, which runs as it stands in any other client of the database."""
    columns_read: frozenset[tuple[str, str]] = frozenset()
    """Each table and column that the query reads, where the engine tells."""

    def fetch(self, max_rows: int) -> Result:
        """The first rows, within the limits on rows and size."""
        result = Result(columns=self.columns, rows=[], truncated=False, tables=self.tables, sql=self.sql)
        size = 0
        with closing(self.rows) as rows:
            for row in rows:
                if len(result.rows) == max_rows or size > MAX_RESULT_BYTES:
                    result.truncated = True
                    break
                size += sum(len(cell) if isinstance(cell, str) else 8 for cell in row)
                result.rows.append(row)
        return result


class Engine(Protocol):
    dialect: Dialect
    fingerprints_rows: bool
    """Whether the same fingerprint means the same rows, and not only the same tables."""

    def tables(self) -> list[Table]: ...

    def execute(
        self, sql: str, shown: Sequence[Table] | None = None, *, seconds: float | None = None
    ) -> Cursor:
        """Start one read-only query under the time limit, or under `seconds` if that is shorter.

        A `QueryError` says how to mend it. Given `shown`, it suggests no other table or column.
        """

    def drawn_from(self, table: str) -> frozenset[tuple[str, str]]:
        """Each table and column whose data a view or the like depends on. The column may be empty."""

    def short_texts(self, table: str, column: str, max_length: int, max_count: int) -> Iterator[str]:
        """Distinct text values, for finding them in questions. A long table is only sampled."""

    def fingerprint(self) -> str:
        """Changes when the data may have changed."""

    def is_small(self) -> bool:
        """Whether its values can be indexed again without making a question wait."""

    def close(self) -> None: ...
