"""The facade: it wires the parts together for the command line and for programs."""

import logging
import os
from collections.abc import Callable, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TextIO

from nl2sql import tabular
from nl2sql.agent.actions import Actions
from nl2sql.answering import Answerer, tidy_question
from nl2sql.creation import create_workspace, refuse_own_files
from nl2sql.curation import sources
from nl2sql.curation.checking import Finding, check_store
from nl2sql.curation.exporting import export
from nl2sql.curation.importing import read_import
from nl2sql.curation.intake import Added, Batch, Intake, Options, Report
from nl2sql.curation.suggesting import from_starters, suggestions
from nl2sql.databases.opening import open_database
from nl2sql.databases.plain.database import PlainDatabase
from nl2sql.documents import validate
from nl2sql.errors import InputError
from nl2sql.examples.embedder import SentenceEmbedder
from nl2sql.examples.example import Example, Match
from nl2sql.examples.selection import select
from nl2sql.examples.store import NO_WORKSPACE, ExampleStore
from nl2sql.files import DEFAULT_ENCODING
from nl2sql.models.base import Model
from nl2sql.models.loading import load_model
from nl2sql.runlog import usage
from nl2sql.runlog.filters import Filter
from nl2sql.runlog.findings import Records
from nl2sql.runlog.log import RunLog
from nl2sql.runlog.memory import MemoryLog
from nl2sql.runlog.record import Answer, Run, RunSummary
from nl2sql.runlog.usage import ExampleUsage, UsageWithRuns
from nl2sql.settings import Settings, find_workspace, load_settings
from nl2sql.sheets.copy import LoadedCopy
from nl2sql.sheets.report import Loaded
from nl2sql.trace import Step

if TYPE_CHECKING:
    from nl2sql.doctor.report import Checkup
    from nl2sql.evaluation import report
    from nl2sql.evaluation.plan import Plan

PathLike = str | os.PathLike[str]


class Reloaded(Loaded):
    findings: list[Finding]
    """What `examples check` says of the new data."""


def open(path: PathLike | None = None, **settings: Any) -> "Workspace":
    """Open the workspace at `path`, or else the one in `NL2SQL_DIR`, this folder or one above it.

    Given a `database` and no `path`, use no workspace, and keep everything in memory.
    """
    return Workspace(path, **settings)


def init(
    path: PathLike,
    database: PathLike | Sequence[PathLike] | None = None,
    *,
    demo: bool = False,
    encoding: str | None = None,
    quiet: bool = False,
) -> "Workspace":
    """Make a workspace for a database, for spreadsheets or for the demo, and open it.

    Warnings about spreadsheets are logged, unless `quiet`. `Workspace.loaded` has them either way.
    """
    given = [database] if isinstance(database, str | os.PathLike) else list(database or [])
    if demo == bool(given):
        raise InputError("Give either a database or demo=True.")
    create_workspace(Path(path).expanduser().absolute(), [os.fspath(one) for one in given], encoding)
    workspace = Workspace(path)
    workspace.store.using(workspace.store.follow_values)
    for warning in [] if quiet else workspace.loaded().all_warnings():
        logging.getLogger(__name__).warning("%s", warning)
    return workspace


class Workspace:
    """One database, with its examples and its runs. The public methods are in docs/reference.md."""

    def __init__(self, path: PathLike | None = None, **settings: Any) -> None:
        root = self._root = None if path is None and settings.get("database") else find_workspace(path)
        self.settings = load_settings(root, settings)
        if root:
            refuse_own_files(root, Path(self.settings.database))
        engine = open_database(self.settings.database, self.settings.query_seconds)
        self.database = PlainDatabase(engine, root)
        self.store = ExampleStore(root, self.database, SentenceEmbedder(self.settings.embedder))
        retrieval = self.settings.retrieval
        self.intake = Intake(
            self.store, self.actions, retrieval if retrieval in ("masked", "plain") else None
        )
        self._log = RunLog(root) if root else MemoryLog()
        self._copy = LoadedCopy.of(root, self.settings, settings)
        self._model: Model | None = None

    @property
    def root(self) -> Path:
        if self._root is None:
            raise InputError(NO_WORKSPACE)
        return self._root

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for part in (self.store, self.database, self._model):
            if part:
                part.close()
        self._model = None

    def actions(self) -> Actions:
        if self._copy:
            self._copy.require()
        return Actions(self.database, self.database.layout().notes, self.settings.max_rows)

    def _load_model(self) -> Model:
        self._model = self._model or load_model(self.settings, self._root)
        return self._model

    def _load_another_model(self, settings: Settings) -> Model:
        if self._model:  # Two might not fit in memory.
            self._model.close()
        self._model = None
        return load_model(settings, self._root)

    def _answerer(self, *, log: bool = True, **changes: Any) -> Answerer:
        settings = self.settings.changed(changes)
        answerer = Answerer(settings, self.store, self.actions, self._load_model, self._log, keeps_runs=log)
        if self._copy:
            answerer.data_warnings = self._copy.warnings
        return answerer

    # Answering

    def ask(
        self,
        question: str,
        *,
        k: int | None = None,
        retrieval: str | None = None,
        effort: str | None = None,
        tags: Sequence[str] = (),
        on_step: Callable[[Step], None] | None = None,
        log: bool = True,
    ) -> Answer:
        run = self.run(question, k=k, retrieval=retrieval, effort=effort, tags=tags, on_step=on_step, log=log)
        return run.as_answer()

    def run(
        self, question: str, *, tags: Sequence[str], on_step: Callable[[Step], None] | None, **changes: Any
    ) -> Run:
        """`ask`, but with the whole record, which a folder that cannot be written would not keep."""
        return self._answerer(**changes).ask(question, _listed(tags), on_step)

    def search(
        self, question: str, k: int | None = None, *, retrieval: str | None = None, tags: Sequence[str] = ()
    ) -> list[Match]:
        settings = self.settings.changed({"k": k, "retrieval": retrieval})
        count = settings.examples_to_retrieve
        return select(self.store, tidy_question(question), settings.retrieval, count, _listed(tags))

    def query(self, sql: str, *, log: bool = True) -> Answer:
        return self._answerer(log=log).query(sql).as_answer()

    def write_csv(self, answer: Answer | Records, file: TextIO) -> None:
        """The whole result. Only one that was truncated is fetched again."""
        if not (answer.truncated and answer.sql):
            tabular.write_delimited(file, [answer.columns, *answer.rows])
            return
        cursor = self.database.execute(answer.sql)
        with closing(cursor.rows) as rows:
            tabular.write_delimited(file, chain([cursor.columns], rows))

    def evaluate(self, plan: "Plan") -> "report.Report":
        from nl2sql.evaluation.runner import Evaluation  # Late, as few commands need it.

        return Evaluation(plan, self._answerer(), lambda settings: load_model(settings, self._root)).run()

    # The data

    def loaded(self) -> Loaded:
        """What the last load of spreadsheets did. For a database it is empty."""
        return self._copy.last_load() if self._copy else Loaded()

    def source_files(self) -> list[Path]:
        return self._copy.files() if self._copy else []

    def reload(self, *, encoding: str | None = None) -> Reloaded:
        """Load the spreadsheets again, if there are any. Then index the values and check the examples."""
        if encoding and not self._copy:
            raise InputError("--encoding is for CSV and TSV files, and this database is not loaded from any.")
        self.database.close()  # Windows cannot replace a file that is open.
        loaded = self._copy.reload(encoding) if self._copy else Loaded()
        self.store.using(lambda index: index.set_fact("data", ""))
        self.store.using(self.store.follow_values)
        return Reloaded(**dict(loaded), findings=self.check_examples())

    def doctor(self, *, write: bool = False) -> "Checkup":
        from nl2sql.doctor.checkup import check_up  # Late, as few commands need it.

        return check_up(self.settings, self.database, self.root if write else self._root, write=write)

    # The record

    def audit(
        self,
        run_id: str = "last",
        *,
        influence: bool = False,
        counterfactual: bool = False,
        verify: bool = False,
        rows: bool = False,
    ) -> Run:
        run = self._log.get(run_id)
        if influence or counterfactual or verify or rows:
            from nl2sql.audit.auditor import Auditor  # Late, as numpy is slow to load.

            auditor = Auditor(
                self.settings, self.database, self.store, self.actions, self._load_another_model, self._log
            )
            auditor.examine(run, scores=influence, replays=counterfactual, verification=verify, records=rows)
        return run

    def runs(self, limit: int = 50, **filters: Any) -> list[RunSummary]:
        wanted = validate(Filter, filters, "Filters")
        wanted.example = wanted.example and usage.identify(self._log, self.store, wanted.example)
        return self._log.recent(limit, wanted)

    def remove_runs(self, *run_ids: str) -> list[str]:
        return self._log.remove(run_ids)

    def usage(self) -> list[ExampleUsage]:
        return usage.usage_of_all(self._log, self.examples())

    def example_usage(self, example_id: str, limit: int = 50) -> UsageWithRuns:
        return usage.usage_of_one(self._log, self.store, example_id, limit)

    def mark_run(self, run_id: str, mark: str) -> Run:
        return self._log.mark(run_id, mark)

    # Examples

    def add(
        self,
        question: str | None = None,
        sql: str | None = None,
        *,
        run: str | None = None,
        tags: Sequence[str] = (),
        pinned: bool = False,
        check: bool = True,
        replace: bool = False,
        observations: bool = False,
    ) -> Added:
        if run:
            batch = sources.from_run(self.audit(run), question, sql, keep_rows=observations)
        else:
            batch = sources.from_pair(question or "", sql or "")
        return self.add_batch(batch, Options(check, replace, observations), tags, pinned).examples[0]

    def add_batch(
        self, batch: Batch, options: Options, tags: Sequence[str] = (), pinned: bool = False
    ) -> Report:
        return self.intake.add(sources.label(batch, _listed(tags), pinned), options)

    def import_examples(
        self,
        *paths: PathLike,
        encoding: str = DEFAULT_ENCODING,
        tags: Sequence[str] = (),
        check: bool = True,
        replace: bool = False,
        observations: bool = False,
        skip_invalid: bool = False,
        dry_run: bool = False,
    ) -> Report:
        batch = read_import([Path(path) for path in paths], encoding)
        return self.add_batch(batch, Options(check, replace, observations, skip_invalid, dry_run), tags)

    def suggest_examples(self, limit: int = 10) -> list[Example]:
        return suggestions(self.store, limit)

    def keep_suggestions(self, *starter_ids: str) -> list[Added]:
        return self.add_batch(from_starters(self.store, starter_ids), Options()).examples

    def export_examples(self, file_format: str = "jsonl", *, tags: Sequence[str] = ()) -> bytes:
        return export(self.examples(tags=tags), file_format)

    def examples(self, *, tags: Sequence[str] = ()) -> list[Example]:
        return self.store.examples(_listed(tags))

    def example(self, example_id: str) -> Example:
        return self.store.get(example_id)

    def remove_examples(self, *example_ids: str) -> None:
        self.store.remove(example_ids)

    def check_examples(self) -> list[Finding]:
        return check_store(self.store, self.actions())

    def reindex(self) -> None:
        self.store.rebuild(self.intake.form or "masked")


def _listed(tags: Sequence[str]) -> list[str]:
    return [tags] if isinstance(tags, str) else list(tags)
