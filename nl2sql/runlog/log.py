"""Saving and finding runs. `runs.db` is the user's data, so one that we cannot read is never touched."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import apsw
import pydantic

from nl2sql.errors import InputError, StorageError
from nl2sql.examples.example import Example
from nl2sql.files import create_private, is_writable
from nl2sql.runlog import migrations
from nl2sql.runlog.record import Mark, Run, RunSummary
from nl2sql.words import as_text

RUNS_FILE = "runs.db"
_BUSY_SECONDS = 30
_MARKS: dict[str, Mark] = {"right": "right", "wrong": "wrong"}


class RunLog:
    def __init__(self, root: Path) -> None:
        self.path = root / RUNS_FILE

    def save(self, run: Run) -> None:
        self._write(
            """INSERT INTO runs (id, started, kind, status, question, sql, conditions, record)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE
               SET status = excluded.status, sql = excluded.sql, record = excluded.record""",
            *(run.run_id, run.started.isoformat(), run.kind, run.status, run.question, run.sql),
            *(run.conditions, run.model_dump_json()),
        )

    def get(self, reference: str) -> Run:
        """The run with this id or unique start of one, or the `last` outside an evaluation."""
        start = as_text(reference).strip().lower()
        if start == "last":
            rows = self._read("SELECT id, record FROM runs WHERE kind != 'eval' ORDER BY number DESC LIMIT 1")
        else:
            rows = self._read(
                "SELECT id, record FROM runs WHERE id >= ?1 AND id < ?1 || 'z' LIMIT 2", start or "?"
            )
        if not rows:
            missing = "No run has been recorded yet" if start == "last" else f"There is no run {reference!r}"
            raise InputError(f"{missing}. `nl2sql runs list` shows the runs; `nl2sql ask` makes one.")
        if len(rows) > 1:
            raise InputError(f"Several runs start with {reference!r}. Give more of the id.")
        try:
            return Run.model_validate_json(rows[0][1])
        except pydantic.ValidationError as error:
            raise StorageError(f"The record of run {rows[0][0]} in {self.path} is damaged.") from error

    def mark(self, reference: str, verdict: str) -> Run:
        mark = _MARKS.get(verdict.strip().lower())
        if mark is None:
            raise InputError(f"A run is marked right or wrong, not {verdict!r}.")
        run = self.get(reference)
        if run.status != "answered":
            raise InputError(f"Run {run.run_id} has no answer to mark.")
        run.mark = mark
        self._write(
            "UPDATE runs SET mark = ?, record = ? WHERE id = ?", mark, run.model_dump_json(), run.run_id
        )
        return run

    def marked_wrong(self, example: Example) -> str | None:
        """The id of a run that rested on this example, as it reads now, and that the user marked wrong."""
        rows = self._read(
            """SELECT id FROM runs WHERE mark = 'wrong' AND record ->> '$.rests_on.text' = ?
               ORDER BY number DESC LIMIT 1""",
            example.text,
        )
        return rows[0][0] if rows else None

    def finished_under(self, conditions: str) -> Run | None:
        sql = "SELECT id FROM runs WHERE conditions = ? AND status != 'failed' ORDER BY number DESC LIMIT 1"
        return next((self.get(run_id) for (run_id,) in self._read(sql, conditions)), None)

    def recent(self, limit: int, evaluations: bool = False) -> list[RunSummary]:
        rows = self._read(
            """SELECT id, started, kind, status, question, sql, mark FROM runs
               WHERE (kind = 'eval') = ? ORDER BY number DESC LIMIT ?""",
            evaluations,
            limit,
        )
        return [
            RunSummary.model_validate(dict(zip(RunSummary.model_fields, row, strict=True))) for row in rows
        ]

    def judge_reply(self, prompt_hash: str) -> str | None:
        rows = self._read("SELECT reply FROM judge_replies WHERE prompt_hash = ?", prompt_hash)
        return rows[0][0] if rows else None

    def save_judge_reply(self, prompt_hash: str, reply: str) -> None:
        self._write("INSERT OR REPLACE INTO judge_replies VALUES (?, ?)", prompt_hash, reply)

    def _write(self, sql: str, *arguments: str | None) -> None:
        if not is_writable(self.path.parent):
            raise StorageError(f"The folder {self.path.parent} cannot be written.")
        with self._connect() as connection:
            connection.execute(sql, arguments)

    def _read(self, sql: str, *arguments: str | int) -> list[tuple[str, ...]]:
        if not self.path.exists():
            return []
        with self._connect() as connection:
            return list(connection.execute(sql, arguments))

    @contextmanager
    def _connect(self) -> Iterator[apsw.Connection]:
        untouched = f"It was left untouched. To start a new log, move {RUNS_FILE} elsewhere."
        try:
            create_private(self.path)
            # In a folder that cannot be written, SQLite can read a WAL file only if told it will not change.
            frozen = not is_writable(self.path.parent) and not Path(f"{self.path}-wal").exists()
            address = self.path.as_uri() + "?immutable=1" * frozen
            with closing(
                apsw.Connection(address, flags=apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_URI)
            ) as db:
                db.set_busy_timeout(_BUSY_SECONDS * 1000)
                with (
                    db
                ):  # One transaction, so that another process's first migration is seen whole or not at all.
                    version, owner = db.pragma("user_version"), db.pragma("application_id")
                    has_tables = db.execute("SELECT count(*) FROM sqlite_schema").get
                if version > len(migrations.STEPS):
                    raise StorageError(f"{self.path} is from a newer nl2sql. Upgrade to read it. {untouched}")
                if has_tables and owner != migrations.APPLICATION_ID:
                    raise StorageError(f"{self.path} is not a log that nl2sql wrote. {untouched}")
                if not frozen:
                    _use_wal(db)
                migrations.migrate(db)
                yield db
        except (apsw.CorruptError, apsw.NotADBError, apsw.SQLError, UnicodeDecodeError) as error:
            raise StorageError(f"{self.path} is damaged ({error}). {untouched}") from error
        except (apsw.Error, OSError) as error:
            raise StorageError(
                f"Cannot use {self.path}: {error}. Check free disk space and permissions."
            ) from error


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
