"""Changing help.yaml one entry at a time, as the page does. Nothing here can show what it hides."""

from collections.abc import Sequence
from pathlib import Path

from nl2sql.catalog.database import Database
from nl2sql.catalog.likely_joins import propose_joins
from nl2sql.doctor.checkup import advice_on_data
from nl2sql.doctor.report import Advice, Entry
from nl2sql.doctor.writing import holder_of, lacking, write_entries
from nl2sql.errors import ChangedError, InputError
from nl2sql.help import HELP_FILE
from nl2sql.words import as_text

MAX_NOTE_LENGTH = 1000
_PROSE = ("about", "caveat")


def open_advice(database: Database, table: str) -> list[Advice]:
    """Each has only the entries that help.yaml lacks. One whose entries are all there is done with."""
    tables = [one for one in database.schema().stored_tables if one.name == table]
    found, written = advice_on_data(database, tables, propose_joins(database)), database.written_help()
    return [
        advice.model_copy(update={"entries": entries})
        for advice in found
        if (entries := lacking(advice.entries, written)) or not advice.entries
    ]


def write_note(root: Path, database: Database, note: Entry, before: str) -> None:
    """`before` is the note that the user began from. The caller holds the workspace's lock."""
    note = _checked(note, database)
    if getattr(holder_of(database.written_help(), note), note.key) != before:
        raise ChangedError("Someone changed this note after you opened it, so yours was not saved.")
    write_entries(root / HELP_FILE, [note])


def take_advice(root: Path, database: Database, entries: Sequence[Entry], offered: Sequence[Advice]) -> None:
    """Prose may have been reworded. Any other entry must be one that is offered, as it may be SQL."""
    known = [entry for advice in offered for entry in advice.entries]
    wanted = [_checked(entry, database) if entry.key in _PROSE else entry for entry in entries]
    is_offered = all(entry.key in _PROSE or entry in known for entry in wanted)
    if not is_offered or lacking(wanted, database.written_help()) != wanted:
        raise ChangedError("The data or its notes have changed since this was proposed, so it was not kept.")
    write_entries(root / HELP_FILE, wanted)


def _checked(note: Entry, database: Database) -> Entry:
    """By the name that help.yaml knows its column by."""
    table = database.schema().table(note.table)
    column = table.column(note.column) if table and note.column else None
    if not table or (note.column and not column):
        raise InputError("There is no such table or column now. Open the table again.")
    if note.key not in (("about",) if column else _PROSE) or not isinstance(note.value, str):
        raise InputError("A note is text: the `about` of a table or a column, or a table's `caveat`.")
    if len(note.value) > MAX_NOTE_LENGTH:
        raise InputError(f"The note is longer than the limit of {MAX_NOTE_LENGTH:,} characters.")
    name = (column.real_name or column.name) if column else None
    return Entry(table=table.name, column=name, key=note.key, value=as_text(note.value).strip())
