"""The checks that `audit` can make on a run, and the saving of what they find."""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, replace

from nl2sql.answering.outcome import Outcome
from nl2sql.answering.pipeline import Pipeline
from nl2sql.audit import influence, replay
from nl2sql.audit.recorded_model import check_same_server, recorded_settings
from nl2sql.audit.records import records_behind
from nl2sql.audit.verification import verify
from nl2sql.catalog.database import Database
from nl2sql.errors import InputError, Nl2sqlError, StorageError
from nl2sql.models.base import Model, Scorer
from nl2sql.runlog.audit_results import Verification
from nl2sql.runlog.log import RunLog
from nl2sql.runlog.record import Run
from nl2sql.settings import Settings, is_server_model

log = logging.getLogger(__name__)


@dataclass
class Auditor:
    pipeline: Pipeline
    load_model: Callable[[Settings], Model]
    runs: RunLog
    load_sources: Callable[[], AbstractContextManager[Database]]

    def examine(self, run: Run, *, scores: bool, replays: bool, verification: bool, records: bool) -> None:
        if run.status != "answered":
            raise InputError(f"Run {run.run_id} has no answer to examine. `nl2sql audit` shows its steps.")
        # The quick checks go first, so that their refusals do not come after a wait.
        stale = [
            one.message for one in self.pipeline.workspace_findings(Outcome(), "") if one.code == "stale_copy"
        ]
        verified = self._verify(run, stale) if verification else None
        behind = records_behind(run, self.pipeline.database, stale) if records else None
        if (scores or replays) and run.examples:
            self._weigh_examples(run, scores=scores, replays=replays)
        run.verification, run.records = verified, behind

    def _verify(self, run: Run, stale_sources: list[str]) -> Verification:
        """A file's time says only that it may have changed, so the query is put to the file itself."""
        found = verify(run, self.pipeline.database)
        if stale_sources:
            try:
                with self.load_sources() as fresh:
                    found = verify(run, fresh)
            except Nl2sqlError as error:
                found.holds, found.error = False, f"The spreadsheets cannot be read. {error}"
        found.stale_sources = stale_sources
        return found

    def _weigh_examples(self, run: Run, *, scores: bool, replays: bool) -> None:
        if run.sql_source in ("starter", "edited"):
            return  # It was credited when the run was recorded.
        if run.sql_source != "model":
            run.credit_directly(run.examples[0].id)
        else:
            assert run.model
            has_scores = run.influence_method in ("shapley", "leave_one_out")
            has_best = has_scores or (run.counterfactual and is_server_model(run.model.name))
            if has_best and not replays:
                return
            self._ask_model(run, scores=scores and not has_scores, replays=replays)
        try:
            self.runs.save_audit(run)
        except StorageError as error:
            log.warning("What the audit found was not saved. %s", error)

    def _ask_model(self, run: Run, *, scores: bool, replays: bool) -> None:
        settings = recorded_settings(run, self.pipeline.settings)
        with closing(self.load_model(settings)) as model:
            check_same_server(run, model)
            if replays or not isinstance(model, Scorer):
                pipeline = replace(self.pipeline, settings=settings, load_model=lambda: model)
                run.counterfactual = replay.replay(run, pipeline)
            if scores and isinstance(model, Scorer):
                influence.measure(run, model)
            elif not run.scored_queries:
                replay.credit_by_changes(run)
