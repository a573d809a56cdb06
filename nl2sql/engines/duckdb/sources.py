"""The two kinds of data, as they stand on disk now, and how each is put before DuckDB."""

import glob
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from nl2sql.engines.duckdb.files import is_parquet, is_partitioned, parquet_tables
from nl2sql.engines.duckdb.process import Process, RefusalError, listing
from nl2sql.engines.statement import LOCK_WAIT_SECONDS, locked
from nl2sql.errors import DatabaseError
from nl2sql.progress import pause
from nl2sql.sql.text import quote_name, quote_string

Stamp = tuple[int, int, int]
"""A file's inode, size and time of change."""


def _stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError as error:
        problem = "does not exist. Check the path" if isinstance(error, FileNotFoundError) else error.strerror
        raise DatabaseError(f"The database {path} {problem}.") from error
    return status.st_ino, status.st_size, status.st_mtime_ns


@dataclass
class DatabaseFile:
    """Attached for one query at a time, because even a reader's lock keeps every writer out."""

    path: Path
    stamps: list[Stamp]
    views_are_tables = False

    @classmethod
    def at(cls, path: Path) -> "DatabaseFile":
        log = Path(f"{path.resolve()}.wal")
        return cls(path.resolve(), [_stamp(path), *([_stamp(log)] if log.exists() else [])])

    @property
    def _name(self) -> str:
        """As DuckDB itself calls it, since its views may use that name."""
        name = self.path.name.lstrip(".").partition(".")[0]
        return quote_name(f"{name}_db" if name.lower() in ("memory", "main", "system", "temp") else name)

    def prepare(self, process: Process) -> None:
        process.confine([f"{self.path}{end}" for end in ("", ".wal", ".wal.checkpoint", ".wal.recovery")])

    @contextmanager
    def opened(self, process: Process) -> Iterator[None]:
        try:
            self._attach(process)
            yield
        finally:
            process.tidy(f"USE memory; DETACH DATABASE IF EXISTS {self._name}")

    def _attach(self, process: Process) -> None:
        attach = f"ATTACH {quote_string(str(self.path))} AS {self._name} (TYPE duckdb, READ_ONLY)"
        started = time.monotonic()
        while True:
            try:
                process.run(f"{attach}; USE {self._name}")
                return
            except RefusalError as error:
                if not any(sign in str(error) for sign in ("not set lock", "already open in")):
                    raise DatabaseError(f"Cannot read the database {self.path}. {error.reason}") from error
                if time.monotonic() - started > LOCK_WAIT_SECONDS:
                    raise locked(self.path) from error
            pause(0.1)
            process.deadline += 0.1  # Waiting is not the query's doing.

    @contextmanager
    def planning(self, process: Process) -> Iterator[None]:
        yield


@dataclass
class ParquetFiles:
    """Each table is a view of its files, which are open only while a query reads them."""

    tables: dict[str, list[Path]]
    stamps: list[Stamp]
    views_are_tables = True

    @classmethod
    def at(cls, paths: Sequence[Path]) -> "ParquetFiles":
        tables = parquet_tables(paths)
        return cls(tables, [_stamp(file) for files in tables.values() for file in files])

    def prepare(self, process: Process) -> None:
        # DuckDB takes `[`, `*` and `?` in a name for a pattern.
        paths = [str(file) for files in self.tables.values() for file in files]
        process.run("ATTACH ':memory:' AS shapes")
        process.confine([*paths, *map(glob.escape, paths)])
        for table, files in self.tables.items():
            name, patterns = quote_name(table), listing([glob.escape(str(file)) for file in files])
            # Without `union_by_name`, the first file's types are forced on the rest, and 1.6 may become 2.
            options = f"union_by_name = {len(files) > 1}, hive_partitioning = {is_partitioned(files)}"
            try:
                process.run(f"CREATE VIEW {name} AS FROM read_parquet({patterns}, {options})")
                process.run(f"CREATE TABLE shapes.{name} AS FROM {name} LIMIT 0")
            except RefusalError as error:
                place = files[0].parent if files[1:] else files[0]
                raise DatabaseError(f"Cannot read {place} as Parquet. {error.reason}") from error

    @contextmanager
    def opened(self, process: Process) -> Iterator[None]:
        yield

    @contextmanager
    def planning(self, process: Process) -> Iterator[None]:
        """A plan does not tell which columns of Parquet it reads, so empty tables stand in for the views."""
        try:
            process.run("USE shapes")
            yield
        finally:
            process.tidy("USE memory")


Source = DatabaseFile | ParquetFiles


def source_at(paths: Sequence[Path]) -> Source:
    is_database = not (paths[1:] or paths[0].is_dir() or is_parquet(paths[0]))
    return DatabaseFile.at(paths[0]) if is_database else ParquetFiles.at(paths)
