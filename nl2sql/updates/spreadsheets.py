"""Loading the spreadsheets again, and comparing the new copy with the old while both are there."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from nl2sql.catalog.database import Database
from nl2sql.documents import look_up
from nl2sql.errors import InputError
from nl2sql.examples.example import Example
from nl2sql.parts import Parts
from nl2sql.runlog.withholding import Hiding
from nl2sql.settings import SETTINGS_FILE, SHEETS_FILE, Settings, SheetSettings
from nl2sql.sheets.loading import Replacement, load_elsewhere, load_sheets
from nl2sql.sheets.report import LoadedTable, setting
from nl2sql.sql.renaming import Rename
from nl2sql.sql.tables import find_table
from nl2sql.sql.text import words_in
from nl2sql.trace import QUERY
from nl2sql.updates.answers import Rerun
from nl2sql.updates.hiding import Unseen, follow_hidden
from nl2sql.updates.kept import Kept
from nl2sql.updates.renames import in_kind_of
from nl2sql.updates.report import Reloaded
from nl2sql.updates.tables import Readers, table_changes
from nl2sql.updates.update import Update, compared
from nl2sql.updates.views import followed, view_of


def load_again(parts: Parts, settings: Settings, hiding: Hiding, answers: Sequence[Kept]) -> Reloaded:
    assert parts.root
    root, reports, is_loaded = parts.root, [], False

    def look(copies: Replacement) -> None:
        nonlocal is_loaded
        is_loaded = True
        with compared(copies) as update:
            reports.append(_report(update, parts, hiding, answers))

    try:
        load_sheets(root, settings, look)
    except InputError as error:
        if not is_loaded and (advice := _renamed_in_settings(root, settings)):
            raise InputError("\n".join([str(error), *advice])) from error
        raise
    return reports[0]


def _report(update: Update, parts: Parts, hiding: Hiding, answers: Sequence[Kept]) -> Reloaded:
    assert parts.root
    copies, seconds = update.copies, parts.settings.query_seconds
    now_hidden = follow_hidden(update, parts.database.written_help(), parts.root)
    notes = parts.database.written_help()
    unseen = Unseen(update, notes, parts.root)
    report = Reloaded(**dict(unseen.without(copies.new.loaded)))
    with ExitStack() as stack:
        now = stack.enter_context(view_of(copies.new_file, followed(notes, update), unseen, seconds))
        old_file = copies.old_file if copies.old else None  # Its record says what in it is hidden.
        before = stack.enter_context(view_of(old_file, notes, unseen, seconds)) if old_file else None
        readers = _readers([example for kept in answers for example in kept.examples], before)
        report.changed_tables = list(table_changes(update, unseen, readers))
        rerun = Rerun(parts.log, hiding, now, before)
        if before:
            rerun.touched = {*update.old, *update.new} - update.identical
            rerun.renames = _in_queries(update, before)
        rerun.compare(answers, report)
    if copies.old:
        changed = {change.table for change in report.changed_tables}
        report.tables_unchanged = sum(table.name not in changed for table in report.sheets)
    differences = [warning for table in report.changed_tables for warning in table.warnings()]
    report.warnings = [*report.warnings, *now_hidden, *differences]
    return report


def _readers(examples: Sequence[Example], before: Database | None) -> Readers:
    def readers(table: str, column: str) -> list[str]:
        found = before and before.schema().table(table)
        if not (before and found and (own := found.column(column))):
            return []
        derived = [c.name for c in found.columns if column.lower() in words_in(c.expression)]
        names = {name.lower() for name in (*own.names, *derived)}

        def is_read_by(sql: str) -> bool:
            refs = before.schema().parse(sql).columns() if names & words_in(sql) else set()
            return any(ref.table == found.name and ref.column.lower() in names for ref in refs)

        return [
            e.id for e in examples if any(s.action == QUERY and is_read_by(s.input) for s in e.trace.steps)
        ]

    return readers


def _in_queries(update: Update, before: Database) -> list[Rename]:
    """Each is for a query that the ones before it have been applied to."""
    tables, found = before.engine.tables(), []
    for name, renames in update.renames.items():
        was, now = ({c.name: c for c in one[name].columns} for one in (update.old, update.new))
        for old, heir in renames.items():
            new = (in_kind_of(was[old], now[heir], update.new[name]) or now[heir]).name
            table = find_table(tables, name)
            assert table
            found.append(Rename(tables, before.dialect, table.name, old, new))
            columns = tuple(replace(c, name=new) if c.name == old else c for c in table.columns)
            tables = [replace(table, columns=columns) if other is table else other for other in tables]
    return found


def _renamed_in_settings(root: Path, settings: Settings) -> list[str]:
    """A setting for a column that is gone stops the load. A load without it shows where the column went."""
    if not any(own.columns for own in settings.sheets.values()):
        return []
    plain = {name: own.model_copy(update={"columns": {}}) for name, own in settings.sheets.items()}
    with suppress(InputError), TemporaryDirectory() as folder:
        copies = load_elsewhere(
            root, settings.model_copy(update={"sheets": plain}), Path(folder, SHEETS_FILE)
        )
        with compared(copies) as update:
            return [
                advice
                for name, renames in update.renames.items()
                for advice in _new_settings(update.old[name], renames, settings)
            ]
    return []


def _new_settings(table: LoadedTable, renames: dict[str, str], settings: Settings) -> Iterator[str]:
    readings = (look_up(settings.sheets, table.name) or SheetSettings()).columns
    for column in table.columns:
        reading = look_up(readings, column.name) or look_up(readings, column.header)
        if reading and (new := renames.get(column.name)):
            yield (
                f"{table.name}.{column.name} is now called {new}. In {SETTINGS_FILE}, put this in the place "
                f"of its setting, and reload again:{setting(table.name, ['columns', new], reading)}"
            )
