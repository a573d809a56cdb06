"""Saving, finding and removing runs."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import apsw
import pydantic

from nl2sql.errors import InputError, StorageError
from nl2sql.files import is_writable
from nl2sql.runlog.connection import connect, scrub
from nl2sql.runlog.filters import Filter
from nl2sql.runlog.marks import WRONG_RUNS, Marks
from nl2sql.runlog.record import Run, RunSummary
from nl2sql.words import as_text, fold

RUNS_FILE = "runs.db"
# All that an audit stores. A run as it is read also shows what marks say of it now, which is not stored.
_AUDITED = ("examples", "influence_method", "scored_queries", "counterfactual")


def rows_of(connection: apsw.Connection, sql: str, arguments: Sequence[str | int]) -> list[tuple[Any, ...]]:
    connection.create_scalar_function("fold", lambda *texts: fold(str(texts[0])), 1)
    return list(connection.execute(sql, tuple(arguments)))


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

    def save_audit(self, run: Run) -> None:
        self._save_only(run, _AUDITED)

    def save_alternatives(self, run: Run) -> None:
        self._save_only(run, ["alternatives"])

    def _save_only(self, run: Run, keys: Sequence[str]) -> None:
        """These take a while. A run that was marked meanwhile stays so, and a removed one stays gone."""
        changes = ", ".join(f"'$.{key}', ?1 -> '$.{key}'" for key in keys)
        sql = f"UPDATE runs SET record = json_set(record, {changes}) WHERE id = ?2"
        self._write(sql, run.model_dump_json(), run.run_id)

    def find(self, reference: str) -> str:
        """The id of the run with this id or unique start of one, or of the `last` outside an evaluation."""
        start = as_text(reference).strip().lower()
        if start == "last":
            rows = self.read("SELECT id FROM runs WHERE kind != 'eval' ORDER BY number DESC LIMIT 1")
        else:
            rows = self.read("SELECT id FROM runs WHERE id >= ?1 AND id < ?1 || 'z' LIMIT 2", start or "?")
        if not rows:
            missing = "No run has been recorded yet" if start == "last" else f"There is no run {reference!r}"
            raise InputError(f"{missing}. `nl2sql runs list` shows the runs; `nl2sql ask` makes one.")
        if len(rows) > 1:
            raise InputError(f"Several runs start with {reference!r}. Give more of the id.")
        return str(rows[0][0])

    def get(self, reference: str) -> Run:
        run_id = self.find(reference)
        for (record,) in self.read("SELECT record FROM runs WHERE id = ?", run_id):
            try:
                run = Run.model_validate_json(record)
            except pydantic.ValidationError as error:
                raise StorageError(f"The record of run {run_id} in {self.path} is damaged.") from error
            if run.supported_by:
                self.marks().withdraw_support(run)
            return run
        raise InputError(f"Run {run_id} has just been removed.")

    def mark(self, reference: str, verdict: str) -> Run:
        mark = verdict.strip().lower()
        if mark not in ("right", "wrong"):
            raise InputError(f"A run is marked right or wrong, not {verdict!r}.")
        run = self.get(reference)
        if run.status != "answered":
            raise InputError(f"Run {run.run_id} has no answer to mark.")
        sql = "UPDATE runs SET mark = ?1, record = json_set(record, '$.mark', ?1) WHERE id = ?2"
        self._write(sql, mark, run.run_id)
        return self.get(run.run_id)

    def remove(self, references: Sequence[str]) -> list[str]:
        """Delete runs, all or none, so that their text cannot be recovered from the file."""
        run_ids = list(dict.fromkeys(map(self.find, references)))
        with self._writing() as connection:
            with connection:
                kinds = connection.executemany("DELETE FROM runs WHERE id = ? RETURNING kind", zip(run_ids))
                if ("eval",) in kinds.fetchall():
                    # A judge's reply may quote the run, and nothing says which reply is about which.
                    connection.execute("DELETE FROM judge_replies")
            if not scrub(connection):
                raise StorageError(
                    f"Removed {', '.join(run_ids)}, but the text may still be recovered from {self.path} or "
                    "its journal: another program is using it, or the disk is full. "
                    "The next `nl2sql runs rm` that succeeds clears it."
                )
        return run_ids

    def marks(self) -> Marks:
        return Marks(self.read(WRONG_RUNS))

    def marked(self) -> list[tuple[str, str, str, str]]:
        """The id, question, query and mark of each marked answer to a question, the newest first."""
        return self.read(
            """SELECT id, question, coalesce(record ->> '$.written_sql', sql), mark FROM runs
               WHERE mark IN ('right', 'wrong') AND question != '' ORDER BY number DESC"""
        )

    def marked_right(self) -> list[tuple[str, str]]:
        """The id and query of each, typed ones too, the newest first."""
        return self.read(
            """SELECT id, coalesce(record ->> '$.written_sql', sql) FROM runs
               WHERE mark = 'right' AND json_valid(record) ORDER BY number DESC"""
        )

    def last_answers(self, is_wanted: Callable[[str], bool]) -> list[tuple[str, str, str]]:
        """Id, question and query of each wanted question's last run with each query, the oldest first."""
        last = self.read(
            """SELECT max(number), question FROM runs INDEXED BY summaries
               WHERE status = 'answered' AND kind = 'ask' AND mark IS NULL GROUP BY question, sql"""
        )
        return self.read(
            """SELECT id, question, coalesce(record ->> '$.written_sql', sql) FROM runs
               WHERE number IN (SELECT value FROM json_each(?)) AND json_valid(record) ORDER BY number""",
            str([number for number, question in last if is_wanted(question)]),
        )

    def finished_under(self, conditions: str) -> Run | None:
        sql = "SELECT id FROM runs WHERE conditions = ? AND status != 'failed' ORDER BY number DESC LIMIT 1"
        return next((self.get(run_id) for (run_id,) in self.read(sql, conditions)), None)

    def recent(self, limit: int, wanted: Filter) -> list[RunSummary]:
        where, arguments = wanted.as_sql()
        rows = self.read(
            f"""SELECT id, started, kind, status, question, sql, mark FROM runs INDEXED BY summaries
                WHERE {where} ORDER BY number DESC LIMIT ?""",
            *arguments,
            limit,
        )
        return [
            RunSummary.model_validate(dict(zip(RunSummary.model_fields, row, strict=True))) for row in rows
        ]

    def headlines(self, run_ids: Sequence[str]) -> dict[str, tuple[str, bool]]:
        rows = self.read(
            """SELECT id, coalesce(record ->> '$.headline', record ->> '$.answer', ''),
               record ->> '$.corrects'
               FROM runs WHERE id IN (SELECT value FROM json_each(?)) AND json_valid(record)""",
            json.dumps(run_ids),
        )
        return {run_id: (headline, bool(corrects)) for run_id, headline, corrects in rows}

    def judge_reply(self, prompt_hash: str) -> str | None:
        rows = self.read("SELECT reply FROM judge_replies WHERE prompt_hash = ?", prompt_hash)
        return rows[0][0] if rows else None

    def save_judge_reply(self, prompt_hash: str, reply: str) -> None:
        self._write("INSERT OR REPLACE INTO judge_replies VALUES (?, ?)", prompt_hash, reply)

    def read(self, sql: str, *arguments: str | int) -> list[tuple[Any, ...]]:
        if not self.path.exists():
            return []
        with connect(self.path) as connection:
            return rows_of(connection, sql, arguments)

    def _write(self, sql: str, *arguments: str | None) -> None:
        with self._writing() as connection:
            connection.execute(sql, arguments)

    @contextmanager
    def _writing(self) -> Iterator[apsw.Connection]:
        if not is_writable(self.path.parent):
            raise StorageError(f"The folder {self.path.parent} cannot be written.")
        with connect(self.path) as connection:
            yield connection
