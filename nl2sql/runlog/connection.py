"""Opening `runs.db`. It is the user's data, so one that we cannot read is never touched."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import apsw

from nl2sql.engines.sqlite_uri import sqlite_uri
from nl2sql.errors import StorageError
from nl2sql.files import create_private, is_writable, why_unwritten
from nl2sql.runlog import migrations

_BUSY_SECONDS = 30
_DAMAGE = (apsw.CorruptError, apsw.NotADBError, apsw.SQLError, UnicodeDecodeError)


@contextmanager
def connect(path: Path) -> Iterator[apsw.Connection]:
    untouched = f"It was left untouched. To start a new log, move {path.name} elsewhere."
    try:
        create_private(path)
        # In a folder that cannot be written, SQLite can read a WAL file only if told it will not change.
        frozen = not is_writable(path.parent) and not Path(f"{path}-wal").exists()
        address = sqlite_uri(path) + ("?immutable=1" if frozen else "")
        with closing(apsw.Connection(address, flags=apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_URI)) as db:
            db.set_busy_timeout(_BUSY_SECONDS * 1000)
            db.pragma("secure_delete", True)
            # One transaction, so that another process's first migration is seen whole or not at all.
            with db:
                version, owner = db.pragma("user_version"), db.pragma("application_id")
                has_tables = db.execute("SELECT count(*) FROM sqlite_schema").get
            if version > max(migrations.STEPS):
                raise StorageError(f"{path} is from a newer nl2sql. Upgrade to read it. {untouched}")
            if has_tables and (owner != migrations.APPLICATION_ID or version not in migrations.STEPS):
                raise StorageError(f"{path} is not a log that a release of nl2sql wrote. {untouched}")
            if not frozen:
                _use_wal(db)
            migrations.migrate(db)
            yield db
    except (apsw.Error, OSError, UnicodeDecodeError) as error:
        # After a failure of the disk, the rollback fails too, as if the SQL were at fault.
        cause = error.__context__ if isinstance(error.__context__, apsw.Error) else error
        if isinstance(cause, _DAMAGE):
            raise StorageError(f"{path} is damaged ({cause}). {untouched}") from error
        raise StorageError(f"Cannot use {path}: {why_unwritten(cause, path.parent)}") from error


def _use_wal(connection: apsw.Connection) -> None:
    # Changing the journal mode does not wait for the busy timeout, and two first runs may race to do it.
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.pragma("journal_mode", "wal")
            return
        except apsw.BusyError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def scrub(connection: apsw.Connection) -> bool:
    """Leave no trace of deleted rows in the file or its journal. False if that could not be finished."""
    try:
        # `secure_delete` alone misses the copies that a row leaves when it moves between pages.
        connection.execute("VACUUM")
        is_blocked, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").get
    except (apsw.BusyError, apsw.FullError, apsw.IOError):
        return False
    return not is_blocked
