"""What the rest of nl2sql needs from a database engine."""

import hashlib
import json
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Protocol

from pydantic import BaseModel

from nl2sql.files import MEGABYTE
from nl2sql.sqltext import SQLITE

MAX_RESULT_BYTES = 50 * MEGABYTE
SMALL_DATABASE_BYTES = 100 * MEGABYTE

Cell = int | float | str | None
Row = list[Cell]


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    primary_key: bool = False
    references: str = ""
    """The `table.column` that a foreign key points to."""
    key_number: int = field(default=0, repr=False)
    """Shared by the columns of one foreign key."""
    comment: str = field(default="", repr=False)
    """What the database itself says of it."""
    real_name: str = ""
    """The database's own name for it, if help.yaml gives it a plain one."""
    expression: str = ""
    """The SQL that computes it, if help.yaml derives it."""

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, self.real_name) if self.real_name else (self.name,)


@dataclass(frozen=True)
class Table:
    name: str
    """`schema.table` only where several schemas have a table of this name."""
    columns: tuple[Column, ...]
    is_view: bool = False
    """Whether its rows are another table's, as a partition's are too."""
    comment: str = field(default="", repr=False)
    is_materialized: bool = field(default=False, repr=False)
    """Whether it is a view whose rows are stored, and so as quick to read as a table's."""
    dialect: str = field(default=SQLITE, repr=False)
    schema: str = field(default="", repr=False)
    own_name: str = field(default="", repr=False)
    """Its name within its schema."""
    needs_schema: bool = field(default=False, repr=False)
    """Whether the engine would not find it by its own name alone."""

    def column(self, name: str) -> Column | None:
        wanted = name.lower()
        return next((c for c in self.columns if wanted in map(str.lower, c.names)), None)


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

    def sha256(self) -> str:
        return hashlib.sha256(json.dumps([self.columns, self.rows]).encode()).hexdigest()


class Database(Protocol):
    dialect: str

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


def query(database: Database, sql: str, max_rows: int, seconds: float | None = None) -> Result:
    """A query's first rows, within the limits on rows and size."""
    cursor = database.execute(sql, seconds=seconds)
    result = Result(columns=cursor.columns, rows=[], truncated=False, tables=cursor.tables, sql=cursor.sql)
    size = 0
    with closing(cursor.rows) as rows:
        for row in rows:
            if len(result.rows) == max_rows or size > MAX_RESULT_BYTES:
                result.truncated = True
                break
            size += sum(len(cell) if isinstance(cell, str) else 8 for cell in row)
            result.rows.append(row)
    return result


def find_table(tables: Sequence[Table], name: str, schema: str = "") -> Table | None:
    """The table that a query means by `name` or `schema.name`. Letter case counts only to settle a tie."""

    def fits(table: Table) -> bool:
        if schema and table.schema:
            return (table.schema.lower(), table.own_name.lower()) == (schema.lower(), name.lower())
        return name.lower() in (table.name.lower(), "" if table.needs_schema else table.own_name.lower())

    return min(filter(fits, tables), key=lambda table: name not in (table.name, table.own_name), default=None)


def column_names(database: Database) -> dict[str, list[str]]:
    return {table.name: [name for c in table.columns for name in c.names] for table in database.tables()}
