"""The facade: all that the command line, the page and programs may ask of a workspace."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Self, TextIO

from nl2sql import table_writing
from nl2sql.answering.account import Alternative
from nl2sql.catalog.glossary import Glossary
from nl2sql.catalog.likely_joins import ProposedJoin, propose_joins
from nl2sql.catalog.removed import read_removed, write_removed
from nl2sql.catalog.schema import Schema
from nl2sql.creation import ignore_private_files, is_own_file, new_workspace
from nl2sql.curation import sources
from nl2sql.curation.amending import Amending
from nl2sql.curation.checking import ExampleProblem, check_store
from nl2sql.curation.drafts import DRAFTS_FOLDER
from nl2sql.curation.exporting import export
from nl2sql.curation.importing import read_import
from nl2sql.curation.intake import Added, Batch, Options, Report
from nl2sql.curation.recording import Recording
from nl2sql.curation.suggesting import from_starters, suggestions
from nl2sql.curation.teaching import from_correction, question_meant
from nl2sql.documents import validate
from nl2sql.errors import InputError
from nl2sql.examples.example import Example, Match
from nl2sql.examples.store import NO_WORKSPACE
from nl2sql.examples.withholding import is_withheld
from nl2sql.files import DEFAULT_ENCODING, expand_home, is_writable
from nl2sql.models.loading import check_model
from nl2sql.parts import Parts
from nl2sql.revising.choices import Choices, ValueChoice
from nl2sql.revising.edit import Edit, edits_from
from nl2sql.runlog import usage
from nl2sql.runlog.audit_results import Records
from nl2sql.runlog.chain import chain_before
from nl2sql.runlog.correcting import Corrector
from nl2sql.runlog.filters import Filter
from nl2sql.runlog.marks import is_same_query
from nl2sql.runlog.record import Answer, Run, RunSummary
from nl2sql.runlog.recorder import Recorder
from nl2sql.runlog.usage import ExampleUsage, UsageWithRuns
from nl2sql.runlog.withholding import Withholding
from nl2sql.settings import SHEETS_FILE, Settings, find_workspace, load_settings, read_settings
from nl2sql.sheets import folders
from nl2sql.sheets.aside import AsideRow
from nl2sql.sheets.listing import Source, as_shown, list_sources, rows_set_aside
from nl2sql.sheets.record import source_paths
from nl2sql.sheets.report import Loaded, Option
from nl2sql.sql.tables import ColumnRef, Table
from nl2sql.trace import QUERY, Step
from nl2sql.updates.reloading import Reloaded, reload
from nl2sql.words import tidy_question

if TYPE_CHECKING:
    from nl2sql.curation.gaps import Gap
    from nl2sql.curation.renaming import Renamed
    from nl2sql.doctor.overview import TableOverview
    from nl2sql.doctor.report import Advice, Checkup, Entry
    from nl2sql.evaluation import report
    from nl2sql.evaluation.impact import Impact
    from nl2sql.evaluation.kept_checks import KeptCheck
    from nl2sql.evaluation.plan import Plan
    from nl2sql.reports.fact_check import FactCheck
    from nl2sql.updates.changing_sources import SourcesAdded, SourcesRemoved

PathLike = str | os.PathLike[str]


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
    given = [] if database is None else _path_names(database)
    if demo == bool(given):
        raise InputError("Give either a database or demo=True.")
    with new_workspace(expand_home(path).absolute(), given, encoding):
        workspace = Workspace(path)
        workspace.index_values()
    folders.mention_outputs(workspace.root)
    for warning in [] if quiet else workspace.loaded().all_warnings():
        logging.getLogger(__name__).warning("%s", warning)
    return workspace


def check_new(root: Path, model: str | None) -> Settings:
    """Fail now if a workspace could not be made there, or could not answer with these settings."""
    if not is_writable(root):
        raise InputError(f"There is no workspace in {root}, and it cannot be written. Name another with -C.")
    check_model(settings := load_settings(None, {"database": SHEETS_FILE, "model": model}))
    return settings


def init_from_upload(root: Path, name: str, content: IO[bytes], encoding: str | None) -> None:
    from nl2sql.updates.uploads import placed

    with placed(root, name, content) as path:
        init(root, path, encoding=encoding, quiet=True).close()


class Workspace:
    """One database, with its examples and its runs. The public methods are in docs/reference.md."""

    def __init__(self, path: PathLike | None = None, **settings: Any) -> None:
        root = None if path is None and settings.get("database") else find_workspace(path)
        self._parts = Parts(root, settings)
        self.settings = self._parts.settings
        self._withholding = Withholding(root, self._parts.database, self._parts.log)

    @property
    def root(self) -> Path:
        if self._parts.root is None:
            raise InputError(NO_WORKSPACE)
        return self._parts.root

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._parts.close()

    # Answering

    def _recorder(self, *, run_id: str | None = None, **changes: Any) -> Recorder:
        """With a `run_id`, it is for one run, which is to have that."""
        self._withholding.follow()  # First, so that a new run counts as made after what is hidden now.
        recorder = self._parts.recorder(**changes)
        return replace(recorder, new_id=lambda: run_id) if run_id else recorder

    def ask(
        self,
        question: str,
        *,
        after: str | None = None,
        k: int | None = None,
        retrieval: str | None = None,
        effort: str | None = None,
        tags: Sequence[str] = (),
        on_step: Callable[[Step], None] | None = None,
        log: bool = True,
    ) -> Answer:
        changes = {"k": k, "retrieval": retrieval, "effort": effort, "log": log}
        return self.run(question, after=after, tags=tags, on_step=on_step, **changes).as_answer()

    def run(
        self,
        question: str,
        *,
        tags: Sequence[str],
        on_step: Callable[[Step], None] | None,
        after: str | Run | None = None,
        **changes: Any,
    ) -> Run:
        """`ask`, but with the whole record, which a folder that cannot be written would not keep."""
        recorder = self._recorder(**changes)
        if after is None:
            return recorder.ask(question, _listed(tags), on_step)
        return recorder.follow_up(question, self._to_build_on(after), _listed(tags), on_step)

    def correct(
        self,
        run_id: str,
        text: str | None = None,
        *,
        pick: int | None = None,
        drop: str | Sequence[str] = (),
        edit: Edit | dict[str, Any] | None = None,
        on_step: Callable[[Step], None] | None = None,
    ) -> Answer:
        return self.corrector(run_id).correct(text, pick, edits_from(drop, edit), on_step).as_answer()

    def alternatives(self, run_id: str = "last") -> list[Alternative]:
        return self.corrector(run_id).alternatives()

    def choices(self, run_id: str = "last") -> Choices:
        return self.corrector(run_id).choices()

    def values(self, run_id: str, column: str, containing: str = "") -> list[ValueChoice]:
        return self.corrector(run_id).values(column, containing)

    def corrector(self, run: str | Run, *, log: bool = True, new_id: str | None = None) -> Corrector:
        """For the four above, with whole records. A run that was not recorded is given as it is."""
        return Corrector(self._recorder(log=log, run_id=new_id), self._to_build_on(run))

    def _to_build_on(self, run: str | Run) -> Run:
        found = self._parts.log.get(run) if isinstance(run, str) else run
        self._withholding.refuse(found, needs_working=False)
        return found

    def search(
        self, question: str, k: int | None = None, *, retrieval: str | None = None, tags: Sequence[str] = ()
    ) -> list[Match]:
        self._withholding.follow()
        settings = self.settings.changed({"k": k, "retrieval": retrieval})
        return self._parts.retriever.select(tidy_question(question), settings, _listed(tags))

    def query(self, sql: str, *, log: bool = True) -> Answer:
        return self.run_query(sql, log=log).as_answer()

    def run_query(self, sql: str, *, log: bool) -> Run:
        return self._recorder(log=log).query(sql)

    def write_csv(self, answer: Answer | Records, file: TextIO) -> None:
        self.note_output(file)
        with self._whole(answer) as rows:
            table_writing.write_delimited(file, rows)

    def write_xlsx(self, answer: Answer | Records, file: IO[bytes]) -> None:
        self.note_output(file)
        with self._whole(answer) as rows:
            table_writing.write_xlsx(file, rows)

    @contextmanager
    def _whole(self, answer: Answer | Records) -> Iterator[Iterable[Sequence[object]]]:
        """The header and every row. Only a result that was truncated is fetched again."""
        if not (answer.truncated and answer.sql):
            yield [answer.columns, *answer.rows]
            return
        cursor = self._parts.database.execute(answer.sql)
        with closing(cursor.rows) as rows:
            yield chain([cursor.columns], rows)

    def evaluate(self, plan: "Plan") -> "report.Report":
        from nl2sql.evaluation.runner import Evaluation  # Late, as few commands need it.

        return Evaluation(plan, self._recorder(), self._parts.another_model).run()

    # The data

    def loaded(self) -> Loaded:
        """What the last load of spreadsheets did. For a database it is empty."""
        return self._parts.copy.last_load() if self._parts.copy else Loaded()

    def loaded_as_shown(self) -> Loaded:
        return as_shown(self.loaded(), self._parts.database.written_help())

    @property
    def has_spreadsheets(self) -> bool:
        return self._parts.copy is not None

    def check_output(self, path: PathLike) -> None:
        """Refuse a file that output may not or cannot be written to."""
        if is_own_file(Path(path), self.root, self.settings):
            raise InputError(
                f"{path} is the database, a spreadsheet that it is loaded from, or among the workspace's own "
                "files. Name another file."
            )
        if not is_writable(Path(path).parent):
            raise InputError(f"Cannot write {path}: its folder is missing, or cannot be written.")

    def note_output(self, target: Path | IO[Any]) -> None:
        """See that what is about to be written there is never loaded as one of the spreadsheets."""
        if self._parts.root and isinstance(target, Path):
            folders.keep_out(self.root, target)
        elif self._parts.root and not isinstance(target, Path):
            folders.keep_out_open(self.root, target)

    def check_ready(self) -> None:
        """Fail now if the database or the model is out of reach."""
        self.schema()
        check_model(self.settings)

    def schema(self) -> Schema:
        self._withholding.follow()
        return self._parts.database.schema()

    def glossary(self, *, with_kinds: bool = False) -> Glossary:
        """To know each column's kind takes the index, which may have to be made first."""
        schema = self._parts.linker.schema() if with_kinds else self.schema()
        return Glossary(schema, self._parts.copy.sheets() if self._parts.copy else {})

    def overview(self, table: str) -> "TableOverview":
        from nl2sql.doctor.overview import overview_of

        if not (found := self.schema().table(table)):
            raise InputError(f"There is no table {table!r}.")
        return overview_of(found, self._parts.database, self.glossary(with_kinds=True))

    def table(self, name: str) -> Table:
        return self._parts.actions.table(name)

    def help(self, table: str, column: str | None = None) -> str:
        actions = self._parts.actions
        if not column:
            return actions.help(*actions.table_and_column(table))
        found = actions.table(table)
        return actions.help(found, actions.column(found, column))

    def preview(self, sql: str) -> str:
        """A query's first rows, as the model would see them. It is not recorded."""
        return self._parts.actions.run(QUERY, sql).text

    def index_values(self) -> None:
        self._withholding.follow()
        columns = [(table.name, column) for table in self.loaded().sheets for column in table.columns]
        converted = {
            ColumnRef(name, c.name) for name, c in columns if c.reading not in ("text", "true-false")
        }
        self._parts.linker.read_again(wordless=converted)

    def reload(self, *, encoding: str | None = None) -> Reloaded:
        """Load the spreadsheets again, if there are any. Then index the values and check the examples."""
        self._ignore_spreadsheets()  # First, as a new file that does not load is data all the same.
        return self._reload(encoding)

    def _ignore_spreadsheets(self) -> None:
        if self._parts.copy:
            paths = source_paths(self.root, read_settings(self.root))
            ignore_private_files(self.root, self.settings.locations, paths)

    def _reload(self, encoding: str | None = None) -> Reloaded:
        reloaded = reload(self._parts, self._withholding, encoding)
        if self._parts.copy:
            folders.mention_outputs(self.root)
            write_removed(self.root, read_removed(self.root) - {t.name.lower() for t in self.loaded().sheets})
        return reloaded

    def _require_spreadsheets(self) -> None:
        if not self._parts.copy:
            raise InputError(
                "This workspace reads a database, not spreadsheets. For spreadsheets, make another with "
                "`nl2sql -C FOLDER init FILE...`."
            )

    def sources(self) -> list[Source]:
        self._require_spreadsheets()
        return list_sources(self.root, read_settings(self.root), self._parts.database.written_help())

    def add_sources(
        self, *paths: PathLike | Sequence[PathLike], encoding: str | None = None
    ) -> "SourcesAdded":
        from nl2sql.updates.changing_sources import add_sources  # Late, as few commands need it.

        self._require_spreadsheets()
        given = [name for path in paths for name in _path_names(path)]
        try:
            return add_sources(self.root, self._parts, given, encoding, self._reload)
        finally:
            self._ignore_spreadsheets()  # Even if what follows the load is interrupted.

    def add_upload(self, name: str, content: IO[bytes], encoding: str | None) -> "SourcesAdded":
        from nl2sql.updates.changing_sources import add_sources
        from nl2sql.updates.uploads import placed

        self._require_spreadsheets()
        with placed(self.root, name, content) as path:
            return add_sources(self.root, self._parts, [str(path)], encoding, self._reload, is_upload=True)

    def choose(self, option: Option) -> Reloaded:
        from nl2sql.updates.changing_sources import choose

        self._require_spreadsheets()
        return choose(self.root, self._parts, option, self._reload)

    def remove_source(self, name: PathLike, *more: PathLike) -> "SourcesRemoved":
        from nl2sql.updates.changing_sources import remove_sources

        self._require_spreadsheets()
        return remove_sources(self.root, self._parts, _path_names([name, *more]), self._reload)

    def set_aside(self, table: str | None = None) -> list[AsideRow]:
        self._require_spreadsheets()
        self.schema()  # An entry that is misspelt would hide nothing.
        return rows_set_aside(self.root, self.loaded(), self._parts.database.written_help(), table)

    def propose_joins(self) -> list[ProposedJoin]:
        return propose_joins(self._parts.database)

    def doctor(self, *, write: bool = False) -> "Checkup":
        from nl2sql.doctor.checkup import check_up  # Late, as few commands need it.

        root = self.root if write else self._parts.root
        return check_up(self.settings, self._parts.database, root, self._withholding, write=write)

    def advice(self, table: str) -> list["Advice"]:
        from nl2sql.doctor.notes import open_advice

        return open_advice(self._parts.database, table)

    def take_advice(self, entries: Sequence["Entry"]) -> None:
        from nl2sql.doctor.notes import take_advice

        offered = self.advice(entries[0].table)
        with self._parts.store.locked():
            take_advice(self.root, self._parts.database, entries, offered)

    def write_note(self, note: "Entry", before: str) -> None:
        from nl2sql.doctor.notes import write_note

        with self._parts.store.locked():
            write_note(self.root, self._parts.database, note, before)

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
        run = self._parts.log.get(run_id)
        if influence or counterfactual or verify or rows:
            from nl2sql.audit.auditor import Auditor  # Late, as numpy is slow to load.

            self._withholding.refuse(run, needs_working=influence or counterfactual)
            parts = self._parts
            auditor = Auditor(
                parts.recorder().pipeline, parts.another_model, parts.log, parts.sources_as_they_are
            )
            auditor.examine(run, scores=influence, replays=counterfactual, verification=verify, records=rows)
        shown = self._withholding.shown(run)
        shown.chain = chain_before(shown, self._parts.log, self._withholding.shown)
        return shown

    def report(self, run_ids: str | Sequence[str], *, title: str | None = None) -> "FactCheck":
        from nl2sql.reports.fact_check import DEFAULT_TITLE, MAX_FIGURES, FactCheck

        if not 1 <= len(given := _listed(run_ids)) <= MAX_FIGURES:
            raise InputError(f"A sheet takes from 1 to {MAX_FIGURES} answers.")
        title = tidy_question(title, "title") if title and title.strip() else DEFAULT_TITLE
        figures = [self.audit(one, verify=True) for one in dict.fromkeys(map(self._parts.log.find, given))]
        hashes = self._parts.copy.hashes() if self._parts.copy else {}
        sheet = FactCheck.of(title, figures, self.loaded_as_shown(), hashes, self.glossary())
        for run in figures:
            kept = self.example_asking(self.question_to_keep(run))
            if kept and is_same_query(kept.sql, run.written_sql):
                sheet.kept_as[run.run_id] = kept.id
        return sheet

    def runs(self, limit: int = 50, **filters: Any) -> list[RunSummary]:
        wanted = validate(Filter, filters, "Filters")
        if wanted.example:
            wanted.example = usage.identify(self._parts.log, self._parts.retriever, wanted.example)
        return self._withholding.listed(
            self._parts.log.recent(limit, wanted), is_search=bool(wanted.containing or wanted.words)
        )

    def is_as_it_was(self, run: Run) -> bool:
        """Whether the data is, as far as can be told without a query."""
        return self._parts.database.has_fingerprint(run.data_fingerprint)

    def headlines(self, runs: Sequence[RunSummary]) -> dict[str, tuple[str, bool]]:
        """By id, each one's figure and whether it is a correction. None is given of one that is withheld."""
        withheld = self._withholding.withheld_among([(run.run_id, run.started) for run in runs])
        return self._parts.log.headlines([run.run_id for run in runs if run.run_id not in withheld])

    def remove_runs(self, *run_ids: str) -> list[str]:
        return self._parts.log.remove(run_ids)

    def usage(self) -> list[ExampleUsage]:
        return usage.usage_of_all(self._parts.log, self.examples())

    def example_usage(self, example_id: str, limit: int = 50) -> UsageWithRuns:
        found = usage.usage_of_one(self._parts.log, self._parts.retriever, example_id, limit)
        found.runs = self._withholding.listed(found.runs)
        return found

    def mark_run(self, run_id: str, mark: str) -> Run:
        return self._withholding.shown(self._parts.log.mark(run_id, mark))

    def open_run(self, run_id: str) -> Run:
        """`audit`, for a run whose result is to be used. One that is withheld is refused."""
        self._withholding.refuse(self._parts.log.get(run_id), needs_working=False)
        return self.audit(run_id)

    def keep_check(self, run_id: str = "last", sql: str | None = None) -> "KeptCheck":
        from nl2sql.evaluation.kept_checks import keep_check

        return keep_check(self.open_run(run_id), sql, self.root, self._parts.store, self._parts.actions)

    # Examples

    def add(
        self,
        question: str | None = None,
        sql: str | None = None,
        *,
        run: str | Run | None = None,
        tags: Sequence[str] = (),
        pinned: bool = False,
        check: bool = True,
        replace: bool = False,
        observations: bool = False,
        seen: str | None = None,
    ) -> Added:
        found = self.open_run(run) if run and isinstance(run, str) else run
        if not isinstance(found, Run):
            batch = sources.from_pair(question or "", sql or "")
        elif found.corrects and found.status == "answered" and sql is None:
            is_own = question in (None, "", self.question_to_keep(found))
            context = self._recorder().pipeline.context(found.question if is_own else question or "")
            batch, is_replacement = from_correction(found, context, self._parts.retriever)
            replace |= is_replacement
        else:
            batch = sources.from_run(found, question, sql, keep_rows=observations)
        return self._add(batch, Options(check, replace, observations, seen=seen), tags, pinned).examples[0]

    def question_to_keep(self, run: Run) -> str:
        if not run.corrects:
            return run.question
        return question_meant(run, self._recorder().pipeline.context(run.question))

    def add_traces(
        self, texts: Iterable[tuple[str, str, str]], tags: Sequence[str], pinned: bool, **options: Any
    ) -> list[Added]:
        """Each of `texts` is trace text, the source that messages should name, and the origin to record."""
        return self._add(sources.from_texts(texts), Options(**options), tags, pinned).examples

    def record(self, question: str, tags: Sequence[str], *, resume: bool, **options: bool) -> Recording:
        def store(text: str, source: str) -> Added:
            return self.add_traces([(text, source, "recorded")], tags, **options)[0]

        return Recording(question, self.root, self._parts.actions, store, resume=resume)

    def _add(self, batch: Batch, options: Options, tags: Sequence[str] = (), pinned: bool = False) -> Report:
        return self._parts.intake.add(sources.label(batch, _listed(tags), pinned), options)

    def example_file(self, example_id: str) -> Path:
        return self._parts.store.folder.path / self._parts.store.file_name(example_id)

    def edit_example(self, file: Path, before: bytes, text: str, source: str, *, check: bool = True) -> Added:
        return self._parts.intake.edit(file.name, before, text, source, Options(check=check))

    def amending(self) -> Amending:
        return Amending(self._recorder(log=False))

    def example_text(self, example_id: str) -> str:
        return self._parts.store.text_of(example_id)

    def broken_examples(self) -> dict[str, str]:
        return self._parts.store.broken()

    def example_asking(self, question: str) -> Example | None:
        return next(iter(self._parts.retriever.same_question(question)), None)

    def draft_file(self, name: str) -> Path:
        return self.root / DRAFTS_FOLDER / f"{name}.txt"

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
        return self._add(batch, Options(check, replace, observations, skip_invalid, dry_run), tags)

    def suggest_examples(self, limit: int = 10) -> list[Example]:
        return suggestions(self._parts.retriever, limit)

    def keep_suggestions(self, *starter_ids: str) -> list[Added]:
        return self._add(from_starters(self._parts.retriever, starter_ids), Options()).examples

    def export_examples(self, file_format: str = "jsonl", *, tags: Sequence[str] = ()) -> bytes:
        return export(self.examples(tags=tags), file_format)

    def examples(self, *, tags: Sequence[str] = ()) -> list[Example]:
        return self._parts.store.examples(_listed(tags))

    def example(self, example_id: str) -> Example:
        return self._parts.retriever.get(example_id)

    def shows_hidden(self, example: Example) -> bool:
        return is_withheld(example, self._parts.database)

    def remove_examples(self, *example_ids: str, seen: str | None = None) -> None:
        self._parts.store.remove(example_ids, seen)

    def check_examples(self) -> list[ExampleProblem]:
        return check_store(self._parts.retriever, self._parts.actions, self.settings.compared_form)

    def impact(self, since: str | None = None) -> "Impact":
        from nl2sql.evaluation.impact import measure_impact

        revision = "HEAD" if since is None else since
        withheld = {run_id for run_id, held in self._withholding.holders() if held == "result"}
        with self._parts.retriever_at(revision) as earlier:
            return measure_impact(revision, self.root, self._recorder(), earlier, withheld)

    def gaps(self) -> list["Gap"]:
        from nl2sql.curation.gaps import find_gaps

        gaps = find_gaps(self._parts.log, self._parts.retriever)
        withheld = self._withholding.withheld_among([(r.run_id, r.started) for gap in gaps for r in gap.runs])
        # The questions of one gap are alike, so the others would lead to what is hidden too.
        return [gap for gap in gaps if not any(run.run_id in withheld for run in gap.runs)]

    def rename_column(self, table: str, old: str, new: str, *, dry_run: bool = False) -> "Renamed":
        from nl2sql.curation.renaming import rename_column

        parts = self._parts
        return rename_column(table, old, new, self.root, parts.store, parts.database, dry_run=dry_run)

    def reindex(self) -> None:
        self.index_values()
        self._parts.store.read_again()
        self._parts.retriever.embed_new(self.settings.compared_form or "masked")


def _path_names(given: PathLike | Sequence[PathLike]) -> list[str]:
    return [os.fspath(one) for one in ([given] if isinstance(given, str | os.PathLike) else given)]


def _listed(tags: Sequence[str]) -> list[str]:
    return [tags] if isinstance(tags, str) else list(tags)
