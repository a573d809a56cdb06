"""Correcting a run: the ways to say what is wrong, and the mark that the run gets."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from nl2sql.answering.account import Alternative
from nl2sql.answering.alternatives import draw_alternatives
from nl2sql.answering.pipeline import Request
from nl2sql.catalog.probes import Probes
from nl2sql.context import Context
from nl2sql.errors import InputError, StorageError
from nl2sql.revising.choices import Choices, ValueChoice, choices_for, values_of
from nl2sql.revising.edit import Edit
from nl2sql.revising.editing import edited_by_all
from nl2sql.runlog.record import Run
from nl2sql.runlog.recorder import Recorder, request_of
from nl2sql.trace import QUERY, Step
from nl2sql.words import as_text, counted, tidy_question

log = logging.getLogger(__name__)

_QUERY = re.compile(r"\s*(select|with)\b", re.IGNORECASE)
_SIGNS_OF_SQL = re.compile(r"\A\s*(SELECT|WITH)\b|[*(=]")


class Change(NamedTuple):
    said: str
    sql: str | None
    """None if the words are yet to be made into one."""


@dataclass
class Corrector:
    recorder: Recorder
    run: Run

    @property
    def sql(self) -> str:
        """After a correction that gave no answer, the query is still the one before it."""
        if not (sql := self.run.as_earlier("", is_corrected=True).sql):
            raise InputError(
                f"Run {self.run.run_id} has no answer, so it has no clauses. Say what you meant."
            )
        return sql

    @property
    def context(self) -> Context:
        return self.recorder.pipeline.context("")

    def correct(
        self,
        text: str | None,
        pick: int | None,
        edits: Sequence[Edit],
        on_step: Callable[[Step], None] | None,
    ) -> Run:
        return self.carry_out(self.read(text, pick, edits), on_step)

    def read(
        self, text: str | None, pick: int | None, edits: Sequence[Edit], sql: str | None = None
    ) -> Change:
        """One that cannot be made is refused here, and leaves no mark."""
        if (text is not None) + (pick is not None) + bool(edits) + (sql is not None) != 1:
            raise InputError(
                "Give one correction: some words, a reading to pick, or clauses to drop or edit."
            )
        if pick is not None:
            sql = self._picked(pick).sql
        elif edits:
            sql = edited_by_all(self.sql, edits, self.context)
        elif sql is not None or self.is_query(text or ""):
            # As an example's query is read, since that is what it may become.
            sql = self.recorder.pipeline.actions.as_meant(Step(action=QUERY, input=sql or text or ""))
        else:
            return Change(tidy_question(text or "", "correction"), None)
        self.recorder.pipeline.actions.check(QUERY, sql)
        return Change("", sql)

    def carry_out(self, change: Change, on_step: Callable[[Step], None] | None) -> Run:
        new = self.recorder.correct(self.run, change.said, change.sql, on_step)
        if new.status != "failed" and self.run.status == "answered":
            self.run.mark = "wrong"
            self._save(lambda: self.recorder.log.mark(self.run.run_id, "wrong"))
        return new

    def follow_up(self, change: Change, on_step: Callable[[Step], None] | None) -> Run:
        """The same change, where the run was not wrong."""
        if change.sql is None:
            return self.recorder.follow_up(change.said, self.run, (), on_step)
        return self.recorder.vary(self.run, change.sql, on_step)

    def is_query(self, text: str) -> bool:
        """Words may start as a query does: select only the rows from 2020."""
        if not _QUERY.match(text):
            return False
        database = self.recorder.pipeline.database
        return bool(_SIGNS_OF_SQL.search(text) or database.schema().parse(text).tables_read())

    def alternatives(self) -> list[Alternative]:
        run = self.run
        if not run.alternatives and run.question:
            # After an edit there are no words to go by, so the question is read anew.
            request = request_of(run) if run.earlier and run.earlier.said else Request(run.question)
            run.alternatives = draw_alternatives(request, self.sql, self.recorder.pipeline)
            self._save(lambda: self.recorder.log.save_alternatives(run))
        return run.alternatives

    def choices(self) -> Choices:
        return choices_for(self.sql, self.context)

    def values(self, column: str, containing: str) -> list[ValueChoice]:
        # The user waits for these, so they get a query's time and not a check's.
        probes = Probes(self.recorder.pipeline.database)
        return values_of(self.sql, column, as_text(containing), replace(self.context, probes=probes))

    def _picked(self, number: int) -> Alternative:
        found = self.alternatives()
        if not 1 <= number <= len(found):
            has = counted(len(found), "other reading") if found else "no other reading"
            raise InputError(f"There is no reading {number}: this answer has {has}.")
        return found[number - 1]

    def _save(self, write: Callable[[], object]) -> None:
        try:
            if self.recorder.keeps_runs:
                write()
        except StorageError as error:
            log.warning("Run %s was not updated. %s", self.run.run_id, error)
