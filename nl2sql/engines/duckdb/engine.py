"""DuckDB as an `Engine`. It reads only the files that were named, and holds none open between queries."""

import hashlib
import math
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from nl2sql.engines.base import SAMPLED_ROWS, SMALL_DATABASE_BYTES, Cursor, Row
from nl2sql.engines.duckdb.catalog import Catalog, Reads, whole
from nl2sql.engines.duckdb.cells import in_plain_types, reader_of
from nl2sql.engines.duckdb.dialect import DUCKDB
from nl2sql.engines.duckdb.errors import explain
from nl2sql.engines.duckdb.guard import refuse_all_but_reads
from nl2sql.engines.duckdb.process import Process, RefusalError
from nl2sql.engines.duckdb.sources import Source, source_at
from nl2sql.engines.duckdb.spelling import respell
from nl2sql.engines.statement import only_statement, out_of_time
from nl2sql.errors import DatabaseError, TimeLimitError
from nl2sql.sql.dialect import Dialect
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.tables import Table, find_table
from nl2sql.sql.text import quote_name

OPENING_SECONDS = 120
# Its files are compressed, so they hold about this many times the rows of a SQLite file of their size.
_COMPRESSION = 5
# So many files take long to look at, and are looked at only once a second.
_MANY_FILES = 50


class DuckDBEngine:
    dialect: Dialect = DUCKDB
    fingerprints_rows = True

    def __init__(self, paths: Sequence[Path], query_seconds: float = 30) -> None:
        self._paths, self._query_seconds = paths, query_seconds
        self._source: Source | None = None
        self._looked_at = -math.inf
        self._known: Catalog | None = None
        self._idle: list[Process] = []

    def tables(self) -> list[Table]:
        return self._catalog().tables

    def fingerprint(self) -> str:
        return hashlib.sha256(f"{self.tables()} {self._data().stamps}".encode()).hexdigest()

    def is_small(self) -> bool:
        return sum(size for _, size, _ in self._data().stamps) * _COMPRESSION <= SMALL_DATABASE_BYTES

    def close(self) -> None:
        while self._idle:
            self._idle.pop().stop()

    def execute(
        self, sql: str, shown: Sequence[Table] | None = None, *, seconds: float | None = None
    ) -> Cursor:
        limit = min(self._query_seconds, seconds or math.inf)
        written, catalog = only_statement(sql), self._catalog()
        statement = respell(written, catalog)
        read = ParsedQuery(statement, catalog.tables, DUCKDB).tables_read()
        views = catalog.views_behind([table.own_name for table in read])
        # The query is only planned here, so a result that is never read holds nothing open.
        with self._querying(statement, shown, limit) as process:
            refuse_all_but_reads(process, statement, catalog.macros)
            described = process.run(f"DESCRIBE {statement}")
            columns_read = catalog.columns_read(process, statement) if views or shown is not None else Reads()
        tables = {table.name for table in (*read, *views)} | {table for table, _ in columns_read if views}
        rows = self._rows(statement, [kind for _, kind, *_ in described], shown, limit)
        names = [name for name, *_ in described]
        return Cursor(names, sorted(tables), rows, statement + sql[len(written) :], columns_read)

    def drawn_from(self, table: str) -> Reads:
        catalog = self._catalog()
        view = find_table(catalog.tables, table)
        if not (view and view.is_view):
            return frozenset()
        sql = f"FROM {quote_name(view.schema)}.{quote_name(view.own_name)}"
        with self._querying(sql, None, OPENING_SECONDS) as process:
            # A plan has lost the names of the views on the way, so those count whole.
            return catalog.columns_read(process, sql) | whole(catalog.views_behind([view.own_name]))

    def short_texts(self, table: str, column: str, max_length: int, max_count: int) -> Iterator[str]:
        owner = find_table(self.tables(), table)
        if not (owner and (found := owner.column(column)) and found.type == "VARCHAR"):
            return iter(())
        sample = f"SELECT {quote_name(column)}::TEXT AS value FROM {quote_name(table)} LIMIT {SAMPLED_ROWS}"
        wanted = f"length(value) <= {max_length} ORDER BY value LIMIT {max_count}"
        return (
            str(row[0]) for row in self.execute(f"SELECT DISTINCT value FROM ({sample}) WHERE {wanted}").rows
        )

    def _rows(
        self, sql: str, types: list[str], shown: Sequence[Table] | None, seconds: float
    ) -> Generator[Row]:
        readers = list(map(reader_of, types))
        with self._querying(sql, shown, seconds) as process:
            for row in process.stream(in_plain_types(sql, types)):
                yield [
                    None if value is None else read(value) for read, value in zip(readers, row, strict=True)
                ]

    def _data(self) -> Source:
        """When a file has changed, all that was known of the data goes."""
        source = self._source
        if source is None or len(source.stamps) < _MANY_FILES or time.monotonic() > self._looked_at + 1:
            source, self._looked_at = source_at(self._paths), time.monotonic()
        if self._source is None or source != self._source:
            self.close()
            self._source, self._known = source, None
        return self._source

    def _catalog(self) -> Catalog:
        source = self._data()
        if self._known is None:
            try:
                with self._process(OPENING_SECONDS) as process:
                    self._known = Catalog(process, source)
            except (RefusalError, TimeLimitError) as error:
                raise _unopened(error) from error
        return self._known

    @contextmanager
    def _querying(self, sql: str, shown: Sequence[Table] | None, seconds: float) -> Iterator[Process]:
        catalog = self._catalog()
        try:
            with self._process(seconds) as process:
                yield process
        except TimeLimitError as error:
            raise out_of_time(self._query_seconds) from error
        except RefusalError as error:
            raise explain(error, sql, catalog, shown) from error

    @contextmanager
    def _process(self, seconds: float) -> Iterator[Process]:
        """One that no half-read result is using, with the data open in it."""
        source = self._source or self._data()
        process = self._idle.pop() if self._idle else None
        process = process if process and process.is_running else _started(source)
        process.deadline = time.monotonic() + seconds
        try:
            with source.opened(process):
                yield process
        finally:
            process.tidy("SELECT 1")  # This ends a result that was not read to its end.
            if process.is_running and source is self._source and not self._idle:
                self._idle.append(process)
            else:
                process.stop()


def _started(source: Source) -> Process:
    process = Process(time.monotonic() + OPENING_SECONDS)
    try:
        source.prepare(process)
    except BaseException as error:
        process.stop()
        if isinstance(error, RefusalError | TimeLimitError):
            raise _unopened(error) from error
        raise
    return process


def _unopened(error: RefusalError | TimeLimitError) -> DatabaseError:
    reason = error.reason if isinstance(error, RefusalError) else f"It took over {OPENING_SECONDS} s."
    return DatabaseError(f"DuckDB cannot open the data. {reason}")
