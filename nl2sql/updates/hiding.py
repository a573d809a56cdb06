"""Keeping what help.yaml hides out of sight when it moves to another column or table."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from nl2sql.catalog.database import Database
from nl2sql.doctor.report import Entry
from nl2sql.doctor.writing import write_entries
from nl2sql.engines.opening import open_engine
from nl2sql.errors import InputError
from nl2sql.help import HELP_FILE, ColumnHelp, Help, TableHelp
from nl2sql.sheets.report import Loaded, LoadedColumn, LoadedTable
from nl2sql.updates.renames import own_columns, shares_values
from nl2sql.updates.update import Update
from nl2sql.words import has_word

Place = tuple[str, str | None]
"""A table, and one of its columns unless the whole table is meant."""


def follow_hidden(update: Update, notes: Help, root: Path) -> list[str]:
    """Hide in help.yaml each place that hidden cells have moved to, and say so.

    A hidden column that is gone needs none of this, as it stops every query until its entry is mended.
    """
    places = dict.fromkeys([*_split_off(update, notes), *_moved(update, notes)])
    # Whoever wrote `hidden: false` has decided.
    wanted = [place for place in places if "hidden" not in _entry(notes, place).model_fields_set]
    names = [".".join(filter(None, place)) for place in wanted]
    entries = [Entry(table=t, column=c, key="hidden", value=True) for t, c in wanted]
    try:
        if entries:
            write_entries(root / HELP_FILE, entries)
    except InputError as error:
        raise InputError(
            f"What {HELP_FILE} hides may now be in {', '.join(names)}, so nothing was loaded. "
            f"Add `hidden: true` or `hidden: false` for each to {HELP_FILE}, and try again."
        ) from error
    return [
        f"{name} may hold what {HELP_FILE} hid, so it is now hidden there too. "
        "If it may be seen, change its entry to `hidden: false`."
        for name in names
    ]


def _entry(notes: Help, place: Place) -> TableHelp | ColumnHelp:
    table, column = place
    return notes.table(table).column(column) if column else notes.table(table)


def _split_off(update: Update, notes: Help) -> Iterator[Place]:
    """The other tables from a sheet that was read as one table, or as fewer than now."""
    before, now = (defaultdict[object, list[LoadedTable]](list) for _ in range(2))
    for tables, by_sheet in ((update.old, before), (update.new, now)):
        for table in tables.values():
            by_sheet[table.source, table.sheet].append(table)
    for sheet, found in now.items():
        if [table.name for table in before[sheet]] == [table.name for table in found]:
            continue
        namesakes = [update.old[name] for table in found if (name := table.name.lower()) in update.old]
        for origin in (before[sheet] or namesakes) if update.old else found:
            entry = notes.table(origin.name)
            for table in found if entry.hides else []:
                if table.name == origin.name or table.name.lower() in update.identical:
                    continue
                if entry.hidden or _names(table) != _names(origin):
                    yield table.name, None
                else:
                    yield from ((table.name, name) for name in _names(table) if entry.column(name).hidden)


def _names(table: LoadedTable) -> list[str]:
    return [column.name for column in own_columns(table)]


def _moved(update: Update, notes: Help) -> Iterator[Place]:
    """The columns that hold a hidden one's values, as when `column_2` is pushed along to `column_3`."""
    for name, table in update.changed.items():
        entry, old, new = notes.table(name), _names(table.old), _names(table.new)
        for hidden in (column for column in old if entry.column(column).hidden and not entry.hidden):
            renamed = update.renames[name].get(hidden)
            if renamed and hidden in new:
                yield table.new.name, renamed
            for column in [] if renamed else new:
                is_mended_by_hand = hidden not in new and column not in old
                if column == hidden or is_mended_by_hand or not shares_values(table, hidden, column):
                    continue
                if column not in old or not shares_values(table, column, column):
                    yield table.new.name, column


class Unseen:
    """What a report of the update may not show, in either copy. help.yaml may fit only one, or neither."""

    def __init__(self, update: Update, notes: Help, root: Path) -> None:
        self.tables: set[str] = set()
        self.columns: dict[str, set[str]] = defaultdict(set)
        for name, entry in notes.tables.items():
            if not entry.hides:
                continue
            name = name.lower()
            if name in update.new and not entry.hidden:
                self._follow(update, name, entry)
            else:
                self.tables.add(name)
        # The rows of a hidden table that is missing may be under any name that came since it went.
        if (missing := self.tables - update.new.keys()) and not _fits(update.copies.new_file, root):
            self.tables |= update.new.keys() - (update.old.keys() if missing <= update.old.keys() else set())

    def _follow(self, update: Update, name: str, entry: TableHelp) -> None:
        versions = [update.old.get(name, update.new[name]), update.new[name]]
        old, new = ({column.name.lower() for column in table.columns} for table in versions)
        hidden = {key.lower() for key, own in entry.columns.items() if own.hidden and not own.expression}
        if hidden - old - new:
            self.tables.add(name)
        renames = {was.lower(): now.lower() for was, now in update.renames.get(name, {}).items()}
        hidden |= {one for pair in renames.items() if hidden.intersection(pair) for one in pair}
        # One that only one copy has, and that was not followed, may be any that only the other has.
        unmatched = (old ^ new) - {*renames, *renames.values()}
        hidden |= {key for key in unmatched if hidden & unmatched & (new if key in old else old)}
        read_from = {c.name.lower(): (c.read_from or "").lower() for table in versions for c in table.columns}
        self.columns[name] = hidden | {key for key, origin in read_from.items() if origin in hidden}

    def shown(self, table: LoadedTable) -> list[LoadedColumn]:
        name = table.name.lower()
        if name in self.tables:
            return []
        return [column for column in table.columns if column.name.lower() not in self.columns[name]]

    def without(self, loaded: Loaded) -> Loaded:
        """A load's report quotes cells, and names the columns that they are in."""
        tables = []
        for table in loaded.sheets:
            columns = self.shown(table)
            if len(columns) == len(table.columns):
                tables.append(table)
            elif columns:
                hidden = self.columns[table.name.lower()]
                notes, warnings = (_discreet(texts, table, hidden) for texts in (table.notes, table.warnings))
                kept = {
                    "columns": columns,
                    "notes": notes,
                    "warnings": warnings,
                    "decisions": [],
                    "chosen": [],
                    "non_ascii": [],
                    "description": "",
                }
                tables.append(table.model_copy(update=kept))
        return loaded.model_copy(update={"sheets": tables})


def _discreet(remarks: list[str], table: LoadedTable, hidden: set[str]) -> list[str]:
    """Those about a hidden column go. One about a whole row loses its quote, which has every cell."""
    return [
        text
        if text.startswith(tuple(f"{table.name}.{c.name} " for c in table.columns))
        else re.sub(r'\A(.*?)".*"', r'\1"…"', text)
        for text in remarks
        if not any(has_word(text, name) for name in hidden)
    ]


def _fits(copy: Path, root: Path) -> bool:
    """Whether help.yaml lets queries run on a copy."""
    with closing(open_engine(str(copy))) as engine:
        try:
            Database(engine, root).schema()
        except InputError:
            return False
    return True
