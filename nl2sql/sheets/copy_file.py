"""What state the file `sheets.sqlite` is in."""

from contextlib import closing
from pathlib import Path
from typing import Literal

import apsw

from nl2sql.runlog.migrations import APPLICATION_ID  # It marks every SQLite file that nl2sql wrote.
from nl2sql.settings import SHEETS_FILE

State = Literal["whole", "empty", "damaged", "foreign"]


def state_of(path: Path, *, thorough: bool) -> State:
    """Only a `thorough` look reads every page. A file that is locked or may not be read counts as foreign."""
    try:
        with closing(apsw.Connection(str(path), flags=apsw.SQLITE_OPEN_READONLY)) as connection:
            if not connection.execute("SELECT count(*) FROM sqlite_schema").get:
                return "empty"
            if connection.pragma("application_id") != APPLICATION_ID:
                return "foreign"
            if path.stat().st_size % connection.pragma("page_size"):  # SQLite takes a lost end for zeros.
                return "damaged"
            return "damaged" if thorough and connection.pragma("quick_check", 1) != "ok" else "whole"
    except (apsw.CorruptError, apsw.NotADBError, apsw.SQLError, UnicodeDecodeError):
        return "damaged"
    except apsw.Error:
        return "foreign"


def identity_of_copy(root: Path) -> tuple[int, int] | None:
    """It changes when a load replaces the workspace's copy."""
    status = (root / SHEETS_FILE).stat() if (root / SHEETS_FILE).exists() else None
    return status and (status.st_ino, status.st_mtime_ns)
