"""The log of a database that was opened with no workspace."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any

import apsw

from nl2sql.runlog import migrations
from nl2sql.runlog.log import RunLog, rows_of
from nl2sql.runlog.record import Run

KEPT_RUNS = 100


class MemoryLog(RunLog):
    """The latest runs, so that they can be audited. An application may run for months, so not all."""

    def __init__(self) -> None:
        self.path = Path(":memory:")
        self._connection, self._lock = apsw.Connection(":memory:"), Lock()
        migrations.migrate(self._connection)

    def save(self, run: Run) -> None:
        super().save(run)
        self._write(f"DELETE FROM runs WHERE number <= (SELECT max(number) FROM runs) - {KEPT_RUNS}")

    def read(self, sql: str, *arguments: str | int) -> list[tuple[Any, ...]]:
        with self._writing() as connection:
            return rows_of(connection, sql, arguments)

    @contextmanager
    def _writing(self) -> Iterator[apsw.Connection]:
        with self._lock:
            yield self._connection
