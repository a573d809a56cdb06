"""PostgreSQL as an `Engine`. The server admits only a query that could be a cursor's, as no write can."""

import hashlib
import math
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager

import psycopg
from psycopg.types.string import TextLoader

from nl2sql.engines.base import MAX_RESULT_BYTES, SAMPLED_ROWS, SMALL_DATABASE_BYTES, Cell, Cursor, Row
from nl2sql.engines.numbers import exact, real
from nl2sql.engines.postgres import numerics
from nl2sql.engines.postgres.catalog import Catalog, read_version
from nl2sql.engines.postgres.dialect import POSTGRES
from nl2sql.engines.postgres.errors import explain
from nl2sql.engines.postgres.guard import refuse_effects
from nl2sql.engines.postgres.server import Connection, Server
from nl2sql.engines.spelling import resolve_names
from nl2sql.engines.statement import VALUE_TOO_LARGE, only_statement, out_of_time
from nl2sql.errors import DatabaseError, QueryError
from nl2sql.sql.dialect import Dialect
from nl2sql.sql.tables import Table
from nl2sql.sql.text import quote_name

CATALOG_SECONDS = 60
# For so long the list of tables is trusted without asking. Every question starts by asking.
FRESH_SECONDS = 1

_CURSOR = "nl2sql"
_DECLARE = f'DECLARE "{_CURSOR}" CURSOR FOR '
# Planning a query locks each table and view that it reads.
_LOCKED = "SELECT relation FROM pg_catalog.pg_locks WHERE pid = pg_catalog.pg_backend_pid()"
_SIZE = "SELECT sum(relpages) * current_setting('block_size')::int FROM pg_class WHERE oid = ANY(%s::oid[])"
# TRUNCATE and REFRESH give a table a new file. A standby counts no writes, but knows its last replay.
_WRITES = """
SELECT sum(pg_stat_get_tuples_inserted(oid) + pg_stat_get_tuples_updated(oid)
           + pg_stat_get_tuples_deleted(oid)),
       sum(relfilenode::bigint), pg_last_xact_replay_timestamp()::text
FROM pg_class WHERE oid = ANY(%s::oid[])"""
_NUMERIC = psycopg.postgres.types["numeric"].oid


class PostgresEngine:
    dialect: Dialect = POSTGRES
    fingerprints_rows = False

    def __init__(self, address: str, query_seconds: float = 30) -> None:
        self._server = Server(address)
        self._query_seconds = query_seconds
        self._known: Catalog | None = None
        self._checked = -math.inf

    def tables(self) -> list[Table]:
        return self._catalog().listed

    def fingerprint(self) -> str:
        """The schema's, then that of the server's count of writes, which lags and misses foreign tables."""
        catalog = self._catalog(max_age=0)
        with self._reading_catalog() as connection:
            writes = connection.execute(_WRITES, [list(catalog.by_oid)]).fetchone()
        return catalog.fingerprint + hashlib.sha256(repr(writes).encode()).hexdigest()[:16]

    def is_small(self) -> bool:
        oids = list(self._catalog().by_oid)
        with self._reading_catalog() as connection:
            [(size,)] = connection.execute(_SIZE, [oids])
        return bool((size or 0) <= SMALL_DATABASE_BYTES)

    def close(self) -> None:
        self._server.close()

    def execute(
        self, sql: str, shown: Sequence[Table] | None = None, *, seconds: float | None = None
    ) -> Cursor:
        limit = min(self._query_seconds, seconds or math.inf)
        written, catalog = only_statement(sql), self._catalog()
        refuse_effects(written, catalog.functions)
        statement = resolve_names(written, catalog.tables, POSTGRES, catalog.reserved)
        # The query is only planned here, so a result that is never read holds nothing open.
        with (
            self._querying(statement, shown, limit, len(_DECLARE)) as connection,
            connection.cursor(_CURSOR) as plan,
        ):
            described = plan.execute(statement.encode()).description or []
            read = {
                catalog.listed_name(oid) for (oid,) in connection.execute(_LOCKED) if oid in catalog.by_oid
            }
        if not described:
            raise QueryError("The query selects no columns.")
        names = [column.name for column in described]
        rows = self._rows(statement, names, [column.type_code for column in described], shown, limit)
        return Cursor(names, sorted(read), rows, statement + sql[len(written) :])

    def drawn_from(self, table: str) -> frozenset[tuple[str, str]]:
        return self._catalog().drawn_from(table)

    def short_texts(self, table: str, column: str, max_length: int, max_count: int) -> Iterator[str]:
        if (table, column) not in self._catalog().text_columns:
            return iter(())
        sample = f"SELECT {quote_name(column)}::text AS value FROM {quote_name(table)} LIMIT {SAMPLED_ROWS}"
        wanted = f"length(value) <= {max_length} ORDER BY value LIMIT {max_count}"
        rows = self.execute(f"SELECT DISTINCT value FROM ({sample}) AS sample WHERE {wanted}").rows
        return (str(row[0]) for row in rows)

    def _rows(
        self, sql: str, names: list[str], types: list[int], shown: Sequence[Table] | None, seconds: float
    ) -> Generator[Row]:
        """One statement, so one time limit covers every row. Leaving off early cancels it."""
        readers = [_READERS.get(oid, str) for oid in types]
        for position, is_rounded in enumerate(
            numerics.rounded_columns(sql, names) if _NUMERIC in types else []
        ):
            if is_rounded and types[position] == _NUMERIC:
                readers[position] = numerics.rounded
        with self._querying(sql, shown, seconds) as connection, connection.cursor() as cursor:
            for oid in types:
                cursor.adapters.register_loader(oid, TextLoader)
            with closing(cursor.stream(sql.encode())) as rows:  # type: ignore[type-var]
                for row in rows:
                    if any(text and len(text) > MAX_RESULT_BYTES for text in row):
                        raise QueryError(VALUE_TOO_LARGE)
                    yield [
                        None if text is None else read(text) for read, text in zip(readers, row, strict=True)
                    ]

    def _catalog(self, max_age: float = FRESH_SECONDS) -> Catalog:
        if self._known is None or time.monotonic() - self._checked >= max_age:
            with self._reading_catalog() as connection:
                if self._known is None or self._known.version != read_version(connection):
                    self._known = Catalog(connection)
            self._checked = time.monotonic()
        return self._known

    @contextmanager
    def _reading_catalog(self) -> Iterator[Connection]:
        try:
            with self._server.transaction(CATALOG_SECONDS) as connection:
                # Its several queries must see the same tables.
                connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SET LOCAL jit = off")
                yield connection
        except psycopg.Error as error:
            reason = error.diag.message_primary or error
            raise DatabaseError(f"Cannot read the list of tables from PostgreSQL: {reason}.") from error

    @contextmanager
    def _querying(
        self, sql: str, shown: Sequence[Table] | None, seconds: float, offset: int = 0
    ) -> Iterator[Connection]:
        try:
            with self._server.transaction(seconds) as connection:
                yield connection
        except psycopg.errors.QueryCanceled as error:
            raise out_of_time(self._query_seconds) from error
        except psycopg.Error as error:
            raise explain(error, sql, offset, self._catalog(), shown) from error


# Every other type stays as the server writes it, which a query can use again as it stands.
_READERS_BY_NAME: dict[str, Callable[[str], Cell]] = {
    "int2 int4 int8": int,
    "float4 float8": real,
    "numeric": exact,
    "bool": lambda text: "true" if text == "t" else "false",
    "bytea": lambda text: f"x'{text[2:]}'",
}
_READERS = {
    psycopg.postgres.types[name].oid: reader
    for names, reader in _READERS_BY_NAME.items()
    for name in names.split()
}
