"""Runs that were made before help.yaml hid something. They stay in the log, but are not given out."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from nl2sql.catalog.database import Database
from nl2sql.errors import DatabaseError, InputError, Nl2sqlError, StorageError
from nl2sql.files import create_private, replacing, write_durably
from nl2sql.findings import Finding
from nl2sql.help import HELP_FILE
from nl2sql.models import prompt_cache
from nl2sql.progress import track
from nl2sql.runlog.exposure import Held, held_by
from nl2sql.runlog.log import RUNS_FILE, RunLog
from nl2sql.runlog.record import Run, RunSummary
from nl2sql.words import counted, listed

log = logging.getLogger(__name__)

HIDING_FILE = f"{RUNS_FILE}.hiding"
WITHHELD = f"This run is withheld, as it read something that {HELP_FILE} has hidden since."
PARTLY_WITHHELD = (
    f"This run's prompt and earlier steps are withheld, as they may show what {HELP_FILE} now hides."
)
_OUT_OF_REACH = f"This run is withheld until the database can say whether it read what {HELP_FILE} hides."
_BATCH = 500
_HARMLESS = {"run_id", "kind", "started", "mark", "settings", "model", "usage", "data_fingerprint"}
_WORKING = {
    *("prompt", "replies", "steps", "examples", "rests_on", "first_examples", "given_tables"),
    *("dropped_examples", "influence_method", "scored_queries", "counterfactual"),
}

Summary = TypeVar("Summary", bound=RunSummary)


class Hiding(BaseModel):
    names: set[str] = set()
    since: datetime = datetime.min.replace(tzinfo=UTC)
    """When the last of them was first seen. A later run cannot have read any."""
    former: set[str] = set()
    """The columns whose entries gave way to others, as in a rename. Earlier runs go by these names."""

    def held(self, run: Run, database: Database) -> Held | None:
        return held_by(run, database, self.former) if run.started < self.since else None


class Withholding:
    def __init__(self, root: Path | None, database: Database, runs: RunLog) -> None:
        self._root = root
        self._database, self._runs = database, runs
        self._unsaved: Hiding | None = None

    @property
    def _file(self) -> Path:
        assert self._root  # Without a folder there is no help.yaml.
        return self._root / HIDING_FILE

    def follow(self) -> None:
        """Take note of a change in what is hidden. A fault in help.yaml is left for its next use to raise."""
        with suppress(Nl2sqlError):
            self._hiding()

    def _hiding(self) -> Hiding:
        names, before = self._database.written_help().hidden_names(), self._last_seen()
        if names == before.names:
            return before
        former = _of_tables_in(names, before.former)
        if names < before.names:
            return self._save(Hiding(names=names, since=before.since, former=former) if names else Hiding())
        former |= _of_tables_in(names - before.names, before.names - names)
        now = Hiding(names=names, since=datetime.now(UTC), former=former)
        prompt_cache.drop(self._file.parent)
        try:
            with suppress(StorageError):  # A log that cannot be read gives nothing out.
                if message := describe(list(self._holders(now))):
                    log.warning("%s `nl2sql doctor` lists them all.", message)
        except DatabaseError:
            return now  # Unsaved, so that the user is told once the database is back.
        return self._save(now)

    def hiding(self) -> Hiding:
        """For judging runs on another copy of the data. If in doubt, every run counts as an earlier one."""
        try:
            return self._hiding()
        except Nl2sqlError:
            return self._last_seen().model_copy(update={"since": datetime.now(UTC)})

    def _last_seen(self) -> Hiding:
        with suppress(OSError, ValueError):
            if self._root and not self._unsaved:
                return Hiding.model_validate_json(self._file.read_bytes())
        return self._unsaved or Hiding()

    def _save(self, hiding: Hiding) -> Hiding:
        self._unsaved = hiding
        with suppress(StorageError):
            with replacing(self._file) as scratch:
                create_private(scratch)
                write_durably(scratch, hiding.model_dump_json().encode())
            self._unsaved = None
        return hiding

    def holders(self) -> list[tuple[str, Held]]:
        return list(self._holders(self._hiding()))

    def _holders(self, hiding: Hiding) -> Iterator[tuple[str, Held]]:
        if not hiding.names:
            return
        listing = "SELECT id FROM runs WHERE started < ? ORDER BY number DESC"
        earlier = [run_id for (run_id,) in self._runs.read(listing, hiding.since.isoformat())]
        for run_id, run in self._records(earlier):
            if held := hiding.held(run, self._database) if run else "result":
                yield run_id, held

    def _records(self, run_ids: Sequence[str]) -> Iterator[tuple[str, Run | None]]:
        """A damaged one is None."""
        for start in track(range(0, len(run_ids), _BATCH), "Looking through earlier runs"):
            batch = run_ids[start : start + _BATCH]
            sql = f"SELECT id, record FROM runs WHERE id IN ({', '.join('?' * len(batch))})"
            for run_id, record in self._runs.read(f"{sql} ORDER BY number DESC", *batch):
                run = None
                with suppress(ValueError):
                    run = Run.model_validate_json(record)
                yield run_id, run

    def shown(self, run: Run) -> Run:
        """As much of a run as may be given out."""
        try:
            held, reason = self._held(run), WITHHELD
        except DatabaseError:
            held, reason = "result", _OUT_OF_REACH
        if held == "result":
            # No answer, so that no program takes the lack of rows for a result.
            kept = {name: getattr(run, name) for name in _HARMLESS}
            return Run(**kept, status="no_answer", reason=reason)
        if held == "working":
            kept = {name: value for name, value in run if name not in _WORKING}
            kept["findings"] = [*run.findings, Finding.warning("withheld", PARTLY_WITHHELD)]
            # The step that gave the result stays, so that the run can still be kept as an example.
            last = [step for step in run.steps if step.input == run.written_sql and not step.failed][-1:]
            kept["steps"] = [step.model_copy(update={"thought": ""}) for step in last]
            return Run(**kept)
        return run

    def refuse(self, run: Run, *, needs_working: bool) -> None:
        """Before a run's query, or its prompt, is used again."""
        held = self._held(run)
        if held == "result" or (held and needs_working):
            raise InputError(WITHHELD if held == "result" else PARTLY_WITHHELD)

    def withheld_among(self, runs: Sequence[tuple[str, datetime]]) -> set[str]:
        """Given each run's id and start, the ids of those whose question and query may not be listed."""
        hiding = self._hiding()
        earlier = [run_id for run_id, started in runs if started < hiding.since]
        try:
            return {
                name
                for name, run in self._records(earlier)
                if not run or hiding.held(run, self._database) == "result"
            }
        except DatabaseError:
            return set(earlier)

    def listed(self, runs: Sequence[Summary], *, is_search: bool = False) -> list[Summary]:
        """A search leaves the withheld ones out, as a match would tell what they hold."""
        withheld = self.withheld_among([(run.run_id, run.started) for run in runs])
        blank = {"question": "", "sql": f"-- {WITHHELD}"}
        return [
            run.model_copy(update=blank) if run.run_id in withheld else run
            for run in runs
            if not (is_search and run.run_id in withheld)
        ]

    def _held(self, run: Run) -> Held | None:
        return self._hiding().held(run, self._database)


def _of_tables_in(names: set[str], columns: set[str]) -> set[str]:
    """Those of the columns whose table is among the names, or has a column there."""
    tables = names | {name.rpartition(".")[0] for name in names}
    return {column for column in columns if "." in column and column.rpartition(".")[0] in tables}


def describe(holders: Sequence[tuple[str, Held]], limit: int = 20) -> str:
    """For the user, who may want them deleted. Empty if there are none."""
    ways = {"result": "read it", "working": "may have shown it to the model"}
    groups = {way: [run_id for run_id, held in holders if held == kind] for kind, way in ways.items()}
    parts = [f"{counted(len(ids), 'run')} {way}: {listed(ids, limit)}." for way, ids in groups.items() if ids]
    opening = f"What {HELP_FILE} hides is withheld from earlier runs, but is still in {RUNS_FILE}."
    return " ".join([opening, *parts, "`nl2sql runs rm RUN...` deletes them."]) if parts else ""
