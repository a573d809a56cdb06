"""`sources add`, `sources rm` and the page's choices: new settings and a reload, or neither."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from pydantic import Field

from nl2sql.catalog.likely_joins import ProposedJoin, propose_joins
from nl2sql.catalog.removed import read_removed, write_removed
from nl2sql.creation import source_entries
from nl2sql.documents import validate
from nl2sql.errors import InputError, StorageError
from nl2sql.files import MEGABYTE, decode, read_bytes, why_unwritten, write_atomically
from nl2sql.help import HELP_FILE, Help
from nl2sql.parts import Parts
from nl2sql.settings import SETTINGS_FILE, SHEETS_FILE, SheetSettings
from nl2sql.sheets.choices import CHOOSABLE
from nl2sql.sheets.copy_file import identity_of_copy
from nl2sql.sheets.report import Option
from nl2sql.sheets.settings_text import SettingsText
from nl2sql.sheets.source_changes import SourceChanges
from nl2sql.sql.text import words_in
from nl2sql.updates.reloading import Reloaded


class SourcesAdded(Reloaded):
    added: list[str] = Field(default_factory=list)
    """The names of the files' tables."""
    joins: list[ProposedJoin] = Field(default_factory=list)


class SourcesRemoved(Reloaded):
    removed: list[str] = Field(default_factory=list)
    """The names of the tables that went."""


def add_sources(
    root: Path,
    parts: Parts,
    given: Sequence[str],
    encoding: str | None,
    reload: Callable[[], Reloaded],
    *,
    is_upload: bool = False,
) -> SourcesAdded:
    with _changing(root, parts) as text:
        changes, sources = SourceChanges(root, text), source_entries(root, given)
        files = changes.add_upload(sources[0], encoding) if is_upload else changes.add(sources, encoding)
        _save(root, text)
        reloaded = reload()
    assert parts.copy
    notes, tables = parts.database.written_help(), parts.copy.last_load().sheets
    added = [table.name for table in tables if table.source in files and not notes.table(table.name).hidden]
    joins = []
    with suppress(InputError):  # If help.yaml no longer fits the data, the findings say so.
        joins = [join for join in propose_joins(parts.database) if {join.table, join.to_table} & set(added)]
    return SourcesAdded(**dict(reloaded), added=added, joins=joins)


def remove_sources(
    root: Path, parts: Parts, names: Sequence[str], reload: Callable[[], Reloaded]
) -> SourcesRemoved:
    notes = parts.database.written_help()
    with _changing(root, parts) as text:
        going = sorted(SourceChanges(root, text).remove(names))
        _refuse_if_needed(going, notes)
        write_removed(root, read_removed(root) | (set(map(str.lower, going)) & notes.named_tables()))
        _save(root, text)
        reloaded = reload()
    return SourcesRemoved(**dict(reloaded), removed=[name for name in going if not notes.table(name).hidden])


def choose(root: Path, parts: Parts, option: Option, reload: Callable[[], Reloaded]) -> Reloaded:
    """Settle a doubt. With no value, the choice is undone."""
    assert parts.copy
    tables = {table.name: table for table in parts.copy.last_load().sheets}
    name, *column = option.key or [""]
    if option.table not in tables or name not in CHOOSABLE or len(column) != (name == "columns"):
        raise InputError("There is no such table or choice now. Look at the file again.")
    notes, source = parts.database.written_help(), tables[option.table].source
    # Another header or layout could put hidden cells under a name that is not hidden.
    if any(notes.table(table.name).hides for table in tables.values() if table.source == source):
        raise InputError(
            f"{HELP_FILE} hides part of this file, so only {SETTINGS_FILE} can say how it is read."
        )
    with _changing(root, parts) as text:
        if option.value is not None:
            validate(
                SheetSettings, {name: {column[0]: option.value} if column else option.value}, "The choice"
            )
            text.put(option.table, option.key, option.value)
        else:
            with suppress(KeyError):  # Someone else has undone it.
                text.drop(option.table, option.key)
        _save(root, text)
        return reload()


def _save(root: Path, text: SettingsText) -> None:
    write_atomically((root / SETTINGS_FILE).resolve(), str(text).encode())


def _refuse_if_needed(going: Sequence[str], notes: Help) -> None:
    """An expression that fails would stop every question."""
    names = set(map(str.lower, going))
    for table, own in notes.tables.items():
        for column, entry in own.columns.items() if table.lower() not in names else []:
            words = words_in(entry.expression)
            if "from" in words and (read := words & names):
                raise InputError(
                    f"{HELP_FILE}: the expression of {table}.{column} reads {read.pop()}. Remove that first."
                )


@contextmanager
def _changing(root: Path, parts: Parts) -> Iterator[SettingsText]:
    """If the block fails before the copy is replaced, the settings are put back, so the two always agree."""
    if parts.copy and any(value is not None for value in parts.copy.arguments.values()):
        raise InputError(
            f"Open the workspace without settings for spreadsheets, which override {SETTINGS_FILE}."
        )
    path = root / SETTINGS_FILE
    try:
        with FileLock(root / f"{SHEETS_FILE}.sources.lock"):
            before, removed, copy = read_bytes(path, MEGABYTE), read_removed(root), identity_of_copy(root)
            try:
                yield SettingsText(decode(before, str(path)))
            except BaseException:
                if identity_of_copy(root) == copy:
                    write_removed(root, removed)
                    if path.read_bytes() != before:
                        write_atomically(path.resolve(), before)
                raise
    except OSError as error:
        raise StorageError(f"Cannot change {path}: {why_unwritten(error, root)}") from error
