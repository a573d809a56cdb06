"""The parts behind a `Workspace`, wired together."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nl2sql.answering.outcome import Outcome
from nl2sql.answering.pipeline import Pipeline
from nl2sql.catalog.actions import Actions
from nl2sql.catalog.database import Database
from nl2sql.creation import refuse_own_files
from nl2sql.curation.intake import Intake
from nl2sql.curation.standing import Standing
from nl2sql.embedding.embedder import SentenceEmbedder
from nl2sql.engines.opening import open_engine
from nl2sql.examples.column_types import ColumnTypes
from nl2sql.examples.history import copy_traces_at
from nl2sql.examples.retrieval import Retriever
from nl2sql.examples.store import ExampleStore
from nl2sql.findings import Finding
from nl2sql.index_file import IndexFile
from nl2sql.linking.linker import Linker
from nl2sql.models.base import Model
from nl2sql.models.loading import load_model
from nl2sql.runlog.log import RunLog
from nl2sql.runlog.memory import MemoryLog
from nl2sql.runlog.recorder import Recorder
from nl2sql.settings import Settings, load_settings
from nl2sql.sheets import doubts
from nl2sql.sheets.copy import LoadedCopy


class Parts:
    def __init__(self, root: Path | None, arguments: dict[str, Any]) -> None:
        self.root = root
        settings = self.settings = load_settings(root, arguments)
        if root:
            refuse_own_files(root, settings.locations)
        self.copy = LoadedCopy.of(root, settings, arguments)
        engine = open_engine(settings.database, settings.query_seconds)
        self.database = Database(engine, root, self.copy.require) if self.copy else Database(engine, root)
        self.actions = Actions(self.database, settings.max_rows)

        self.index_file = IndexFile(root)
        self.linker = Linker(self.index_file, self.database)
        self.store = ExampleStore(root, self.index_file)
        if self.index_file.path and self.store.folder.is_half_written:
            with self.store.locked():  # Before anything reads help.yaml, which may be part of it.
                self.store.folder.finish_writing()
        self.retriever = Retriever(
            self.store, self.linker, self.database, SentenceEmbedder(settings.embedder)
        )
        self.log = RunLog(root) if root else MemoryLog()
        self.standing = Standing(self.log, ColumnTypes(self.store, self.linker, self.database), self.linker)
        self.store.doubts = self.standing.of_examples
        self.intake = Intake(self.store, self.retriever, self.actions, self.standing, settings.compared_form)
        self._model: Model | None = None

    def close(self) -> None:
        self.index_file.close()
        self.database.engine.close()
        self._close_model()

    def _close_model(self) -> None:
        if self._model:
            self._model.close()
        self._model = None

    def model(self) -> Model:
        self._model = self._model or load_model(self.settings, self.root)
        return self._model

    def another_model(self, settings: Settings) -> Model:
        self._close_model()  # Two might not fit in memory.
        return load_model(settings, self.root)

    def recorder(self, *, log: bool = True, **changes: Any) -> Recorder:
        settings = self.settings.changed(changes)
        sheets = self.copy.sheets if self.copy else dict
        pipeline = Pipeline(
            settings, self.database, self.retriever, self.model, self._workspace_findings, sheets
        )
        return Recorder(pipeline, self.log, log, self.copy.files_behind if self.copy else None)

    @contextmanager
    def retriever_at(self, revision: str) -> Iterator[Retriever]:
        """One for the examples as git has them at a revision, on today's data and notes."""
        with TemporaryDirectory() as folder, closing(self.index_file.copy_in_memory()) as index_file:
            store = ExampleStore(Path(folder), index_file, quiet=True)
            store.folder.path.mkdir()
            copy_traces_at(revision, self.store.folder.path, store.folder.path)
            yield Retriever(store, Linker(index_file, self.database), self.database, self.retriever.embedder)

    @contextmanager
    def sources_as_they_are(self) -> Iterator[Database]:
        """The spreadsheets, loaded afresh for the while."""
        assert self.copy
        with TemporaryDirectory() as folder:
            self.copy.load_into(path := Path(folder, "sheets.sqlite"))
            with closing(open_engine(str(path), self.settings.query_seconds)) as engine:
                yield Database(engine, self.root)

    def _workspace_findings(self, outcome: Outcome, question: str) -> list[Finding]:
        found, chosen = list(self.copy.findings() if self.copy else []), outcome.chosen
        if self.copy and chosen:
            found += doubts.on_answer(chosen, self.database.schema(), self.copy.last_load())
        if outcome.rests_on and chosen:
            of_example = self.standing.of_answer(outcome.rests_on, chosen.sql)
            outcome.rests_on.warnings = [finding.message for finding in of_example]
            found += of_example
        elif question and chosen:
            found += self.standing.of_repeat(question, chosen.sql)
        return found
