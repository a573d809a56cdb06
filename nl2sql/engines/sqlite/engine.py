"""SQLite, read-only by the engine: the file is opened for reading, and an authorizer admits only reads."""

import hashlib
import math
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import apsw
import apsw.ext

from nl2sql.engines.base import MAX_RESULT_BYTES, SAMPLED_ROWS, SMALL_DATABASE_BYTES, Cell, Cursor, Row
from nl2sql.engines.name_errors import READ_ONLY
from nl2sql.engines.sqlite.catalog import read_tables
from nl2sql.engines.sqlite.dialect import SQLITE
from nl2sql.engines.sqlite.errors import explain
from nl2sql.engines.sqlite.sources import Definitions
from nl2sql.engines.sqlite_uri import sqlite_uri
from nl2sql.engines.statement import (
    LOCK_WAIT_SECONDS,
    ONE_STATEMENT,
    VALUE_TOO_LARGE,
    locked,
    only_statement,
    out_of_time,
)
from nl2sql.errors import DatabaseError, QueryError, WriteRefusedError
from nl2sql.files import MEGABYTE
from nl2sql.progress import is_cancelled, stop_if_cancelled
from nl2sql.sql.dialect import Dialect
from nl2sql.sql.tables import Table
from nl2sql.sql.text import quote_name, with_backticks

MAX_HEAP_BYTES = 1000 * MEGABYTE

_READS = {apsw.SQLITE_SELECT, apsw.SQLITE_READ, apsw.SQLITE_FUNCTION, apsw.SQLITE_RECURSIVE}
_UNSAFE_FUNCTIONS = {"load_extension", "fts3_tokenizer"}
_UNREACHABLE = (apsw.CantOpenError, apsw.IOError, apsw.CorruptError, apsw.PermissionsError)


class SQLiteEngine:
    dialect: Dialect = SQLITE
    fingerprints_rows = True

    def __init__(self, path: Path, query_seconds: float = 30) -> None:
        self.path = path
        self._query_seconds = query_seconds
        self._open: apsw.Connection | None = None
        self._opened_as = ""
        self._tables: list[Table] = []
        self._functions: list[str] = []
        self._definitions: Definitions | None = None
        self._deadline = math.inf
        self._read: set[tuple[str, str]] = set()

    def tables(self) -> list[Table]:
        self._connection()
        return self._tables

    def fingerprint(self) -> str:
        return hashlib.sha256(f"{self.tables()} {self._file_state()}".encode()).hexdigest()

    def is_small(self) -> bool:
        return self.path.stat().st_size <= SMALL_DATABASE_BYTES

    def close(self) -> None:
        if self._open:
            self._open.close()
        self._open = None

    def execute(
        self, sql: str, shown: Sequence[Table] | None = None, *, seconds: float | None = None
    ) -> Cursor:
        statement = only_statement(sql)
        connection = self._connection()
        self._read = set()
        self._deadline = time.monotonic() + min(self._query_seconds, seconds or math.inf)
        with self._explained(statement, shown):
            # SQLite reads a misspelt "name" as a string. Switching that off would break old views that
            # rely on it, so the query is first prepared with backticks, which never mean a string.
            apsw.ext.query_info(connection, with_backticks(statement))
            details = apsw.ext.query_info(connection, statement)
        if details.query_remaining:
            raise QueryError(ONE_STATEMENT)
        if not details.is_readonly or not details.description:
            raise WriteRefusedError(READ_ONLY)
        if details.bindings_count:
            raise QueryError("The query has a placeholder such as ? or :name. Write the value in its place.")
        columns = [column[0] for column in details.description]
        rows = self._rows(connection, statement, len(columns))
        return Cursor(columns, sorted({table for table, _ in self._read}), rows, sql, frozenset(self._read))

    def drawn_from(self, table: str) -> frozenset[tuple[str, str]]:
        tables = self.tables()
        if self._definitions is None:
            rows = self.execute("SELECT name, sql FROM sqlite_schema WHERE type IN ('table', 'view')").rows
            self._definitions = Definitions(tables, {str(name): str(sql) for name, sql in rows})
        unreported = self._definitions.sources(table)
        # A full-text index may draw on a view, whose own reads are then not reported either.
        views = [name for name in {table, *dict(unreported)} if self._definitions.is_view(name)]
        read = (self.execute(f"SELECT * FROM {quote_name(view)}") for view in views)
        return frozenset(unreported).union(*(cursor.columns_read for cursor in read))

    def short_texts(self, table: str, column: str, max_length: int, max_count: int) -> Iterator[str]:
        sample = f"SELECT {quote_name(column)} AS value FROM {quote_name(table)} LIMIT {SAMPLED_ROWS}"
        wanted = f"typeof(value) = 'text' AND length(value) <= {max_length}"
        rows = self.execute(f"SELECT DISTINCT value FROM ({sample}) WHERE {wanted} LIMIT {max_count}").rows
        return (str(row[0]) for row in rows)

    def _rows(self, connection: apsw.Connection, sql: str, width: int) -> Generator[Row]:
        with self._explained(sql), closing(connection.cursor()) as cursor:
            delivered = 0
            try:
                for row in cursor.execute(sql):
                    yield [_cell(value) for value in row]
                    delivered += 1
            except UnicodeDecodeError:
                # apsw cannot fetch a cell of invalid UTF-8 as text, so go on with all text as bytes.
                for row in islice(cursor.execute(_text_as_bytes(sql, width)), delivered, None):
                    cells = zip(row[::2], row[1::2], strict=True)
                    yield [value.decode(errors="replace") if text else _cell(value) for text, value in cells]

    def _file_state(self) -> str:
        # An empty -wal file is only a reader's leftover, not a change.
        states = [path.stat() for path in (self.path, self._wal) if path.exists()]
        return " ".join(f"{s.st_ino} {s.st_size} {s.st_mtime_ns}" for s in states if s.st_size)

    @property
    def _wal(self) -> Path:
        return Path(f"{self.path.resolve()}-wal")

    def _connection(self) -> apsw.Connection:
        """The guarded connection, opened anew whenever the file has changed or been replaced."""
        if not self.path.is_file():
            problem = "is a folder, with no Parquet files" if self.path.is_dir() else "does not exist"
            raise DatabaseError(f"The database {self.path} {problem}. Check the path.")
        state = self._file_state()
        if self._open is None or state != self._opened_as:
            self.close()
            with self._explained(""):
                connection = self._connect()
                self._tables, self._definitions = read_tables(connection), None
                self._functions = [row[0] for row in connection.execute("PRAGMA function_list")]
            self._guard(connection)
            self._open, self._opened_as = connection, state
        return self._open

    def _connect(self) -> apsw.Connection:
        def connect(options: str) -> apsw.Connection:
            flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
            connection = apsw.Connection(sqlite_uri(self.path.absolute()) + options, flags=flags)
            connection.set_busy_timeout(LOCK_WAIT_SECONDS * 1000)
            connection.pragma("schema_version")
            return connection

        try:
            return connect("")
        except (apsw.ReadOnlyError, apsw.CantOpenError):
            # A WAL database in a folder that we cannot write. `immutable` would miss rows in a journal.
            if self._wal.exists() or Path(f"{self.path.resolve()}-journal").exists():
                raise
            return connect("?immutable=1")

    def _guard(self, connection: apsw.Connection) -> None:
        if not apsw.hard_heap_limit(-1):  # It is the whole process's limit, so a host program's stands.
            apsw.hard_heap_limit(MAX_HEAP_BYTES)
        connection.limit(apsw.SQLITE_LIMIT_ATTACHED, 0)
        connection.limit(apsw.SQLITE_LIMIT_LENGTH, MAX_RESULT_BYTES)
        connection.set_progress_handler(lambda: time.monotonic() > self._deadline or is_cancelled(), 1000)
        connection.authorizer = self._authorize

    def _authorize(self, action: int, first: str | None, second: str | None, *_: str | None) -> int:
        if action == apsw.SQLITE_READ and first:
            self._read.add((first, second or ""))
        if action == apsw.SQLITE_FUNCTION and second in _UNSAFE_FUNCTIONS:
            return apsw.SQLITE_DENY
        # Full-text search reads these two pragmas for itself.
        harmless = action == apsw.SQLITE_PRAGMA and first in ("data_version", "page_size") and not second
        return apsw.SQLITE_OK if action in _READS or harmless else apsw.SQLITE_DENY

    @contextmanager
    def _explained(self, sql: str, shown: Sequence[Table] | None = None) -> Iterator[None]:
        try:
            yield
        except apsw.NotADBError as error:
            raise DatabaseError(f"{self.path} is not a SQLite database, or it is encrypted.") from error
        except (apsw.BusyError, apsw.LockedError) as error:
            raise locked(self.path) from error
        except _UNREACHABLE as error:
            raise DatabaseError(f"Cannot read the database {self.path}: {error}.") from error
        except apsw.ReadOnlyError as error:
            raise DatabaseError(
                f"{self.path} has an unfinished journal, and reading it would mean writing to it. "
                "Open and close it once in the program that made it, or use a copy in a writable folder."
            ) from error
        except apsw.AuthError as error:
            raise WriteRefusedError(READ_ONLY) from error
        except apsw.InterruptError as error:
            stop_if_cancelled()
            raise out_of_time(self._query_seconds) from error
        except (apsw.TooBigError, MemoryError) as error:
            raise QueryError(VALUE_TOO_LARGE) from error
        except apsw.Error as error:
            tables = self._tables if shown is None else shown
            raise explain(str(error), sql, tables, self._functions) from error


def _cell(value: Any) -> Cell:
    """A value that JSON can hold."""
    if isinstance(value, bytes):
        return f"x'{value.hex()}'"
    if isinstance(value, float) and math.isinf(value):
        return str(value)
    return value  # type: ignore[no-any-return]


def _text_as_bytes(sql: str, width: int) -> str:
    names = [f"c{number}" for number in range(width)]
    pairs = [f"typeof({n}) = 'text', iif(typeof({n}) = 'text', CAST({n} AS BLOB), {n})" for n in names]
    return f"WITH nl2sql_rows({', '.join(names)}) AS ({sql}\n) SELECT {', '.join(pairs)} FROM nl2sql_rows"
