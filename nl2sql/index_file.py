"""`embeddings.db`. All of it is made from something else, and is made again when that has changed:

- an example's row, when its file's inode, size or times change (`ExampleStore`);
- the values and the profile, when the data's fingerprint or the visible columns change (`Linker`);
- every masked question, together with the values (`Retriever`);
- the shapes of the starters' wordings, when the techniques change (`Retriever`);
- a vector, when its text or the embedder changes (`Retriever`).
"""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import RLock
from typing import Any, TypeVar

import apsw
import pydantic
from filelock import FileLock

from nl2sql.errors import StorageError
from nl2sql.files import create_private, is_writable, why_unwritten

log = logging.getLogger(__name__)

INDEX_FILE = "embeddings.db"
LOCK_FILE = ".nl2sql.lock"
# Raise this when the tables, the reader, masking or the vectors change. Another format is rebuilt.
_FORMAT = 4
_SCHEMA = f"""
    CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE files (name BLOB PRIMARY KEY, stamp TEXT NOT NULL, problem TEXT);
    CREATE INDEX broken_files ON files (problem) WHERE problem IS NOT NULL;
    CREATE TABLE examples (
        file BLOB PRIMARY KEY, id TEXT NOT NULL UNIQUE, pinned INTEGER NOT NULL,
        plain TEXT NOT NULL, masked TEXT NOT NULL, question_key TEXT NOT NULL, example TEXT NOT NULL);
    CREATE INDEX by_question ON examples (question_key);
    CREATE INDEX by_plain ON examples (plain);
    CREATE INDEX by_masked ON examples (masked);
    CREATE INDEX by_pinned ON examples (pinned);
    CREATE TABLE shapes (text TEXT PRIMARY KEY);
    CREATE TABLE tags (file BLOB NOT NULL REFERENCES examples ON DELETE CASCADE, tag TEXT NOT NULL);
    CREATE INDEX by_tag ON tags (tag);
    CREATE INDEX tags_by_file ON tags (file);
    CREATE TABLE embedded (id INTEGER PRIMARY KEY, text TEXT NOT NULL UNIQUE);
    CREATE TABLE known_values (key TEXT NOT NULL, table_name TEXT, column_name TEXT, text TEXT);
    CREATE INDEX by_key ON known_values (key);
    PRAGMA user_version = {_FORMAT};
"""
Done = TypeVar("Done")


class _OtherFormatError(Exception):
    """The index was made by another version of nl2sql."""


_DAMAGE = (apsw.CorruptError, apsw.NotADBError, _OtherFormatError)
# A missing table or a garbled row gives one of these, but so may a fault in the code.
_PERHAPS_DAMAGE = (
    *(apsw.SQLError, apsw.ConstraintError),
    *(json.JSONDecodeError, UnicodeDecodeError, pydantic.ValidationError),
)


class IndexConnection(apsw.Connection):
    def __init__(self, path: Path | None) -> None:
        if path:
            create_private(path)
        super().__init__(str(path or ":memory:"))
        self.is_scrub_due = False
        self.last_checked: dict[str, object] = {}
        """How things stood when a part was found in order, so that it need not be compared again."""
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def _prepare(self) -> None:
        self.enable_load_extension(True)
        import sqlite_vec  # Late, as it loads numpy.

        self.load_extension(sqlite_vec.loadable_path())
        self.enable_load_extension(False)
        self.set_busy_timeout(30_000)
        self.pragma("journal_mode", "wal")
        self.pragma("synchronous", "normal")
        self.pragma("foreign_keys", True)
        self.pragma("mmap_size", 2**28)
        if not self.pragma("schema_version"):
            with self:
                self.execute(_SCHEMA)
        if self.pragma("user_version") != _FORMAT:
            raise _OtherFormatError

    def scrub_if_due(self) -> None:
        """Deleted values stay in the file's free pages and in its journal until both are written anew."""
        if self.is_scrub_due and not self.in_transaction:
            self.is_scrub_due = False
            self.execute("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def column(self, sql: str, *arguments: Any) -> list[Any]:
        return [row[0] for row in self.execute(sql, arguments)]

    def revision(self) -> tuple[int, int]:
        """Changes whenever this or another process changes the index."""
        return self.pragma("data_version"), self.total_changes()

    def fact(self, name: str) -> str | None:
        return next(iter(self.column("SELECT value FROM facts WHERE name = ?", name)), None)

    def set_fact(self, name: str, value: str) -> None:
        self.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (name, value))


class IndexFile:
    """It holds the workspace's one lock. With no folder that can be written, it is kept in memory."""

    def __init__(self, root: Path | None) -> None:
        self.path = root / INDEX_FILE if root and is_writable(root) else None
        self._lock = FileLock(self.path.with_name(LOCK_FILE)) if self.path else RLock()
        self._open: IndexConnection | None = None

    def close(self) -> None:
        if self._open:
            self._open.close()
        self._open = None

    def copy_in_memory(self) -> "IndexFile":
        """For another set of examples, which then need not be embedded again."""
        copy = IndexFile(None)
        target = copy._open = IndexConnection(None)
        with self.locked(), target.backup("main", self.using(lambda db: db), "main") as backup:
            backup.step()
        return copy

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the lock across a look at the examples and the write that depends on it."""
        try:
            with self._lock:
                yield
        except OSError as error:
            raise StorageError(f"Cannot use {error.filename or self.path}: {self._why(error)}") from error

    def _why(self, error: Exception) -> str:
        return why_unwritten(error, self.path.parent if self.path else Path())

    def using(self, work: Callable[[IndexConnection], Done]) -> Done:
        """Do some work in one transaction, rebuilding the index if it proves damaged."""
        with self.locked():
            try:
                try:
                    return self._attempt(work)
                except (*_DAMAGE, *_PERHAPS_DAMAGE) as error:
                    if isinstance(error.__context__, apsw.FullError | apsw.IOError):
                        raise error.__context__ from None  # Only the rollback failed in this way.
                    if isinstance(error, _PERHAPS_DAMAGE):
                        self._rehearse(work)
                    log.warning("%s was damaged or out of date, so it is being rebuilt.", INDEX_FILE)
                    self._discard()
                    return self._attempt(work)
            except apsw.Error as error:
                self.close()
                raise StorageError(
                    f"Cannot update {self.path or 'the index'}: {self._why(error)} "
                    "Your examples are safe in traces/."
                ) from error

    def _rehearse(self, work: Callable[[IndexConnection], object]) -> None:
        """Work that fails on a new index too is itself at fault, and the file must not pay for it."""
        self.close()
        self._open = IndexConnection(None)
        try:
            self._attempt(work)
        finally:
            self.close()

    def _attempt(self, work: Callable[[IndexConnection], Done]) -> Done:
        connection = self._open = self._open or IndexConnection(self.path)
        try:
            with connection:
                done = work(connection)
        except BaseException:
            connection.last_checked.clear()  # What put it in order has been rolled back.
            raise
        connection.scrub_if_due()
        return done

    def _discard(self) -> None:
        self.close()
        if self.path:
            for ending in ("-wal", "-shm", ""):
                Path(f"{self.path}{ending}").unlink(missing_ok=True)
