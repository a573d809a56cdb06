"""The old copy of the spreadsheets and the new, side by side."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

from nl2sql.documents import look_up
from nl2sql.progress import track
from nl2sql.sheets.loading import Replacement
from nl2sql.sheets.record import Record
from nl2sql.sheets.report import LoadedTable
from nl2sql.updates.renames import find_renames
from nl2sql.updates.report import Cause
from nl2sql.updates.rows import Versions, both_copies


@dataclass
class Update:
    """Tables go by their names in lower case."""

    copies: Replacement
    old: dict[str, LoadedTable]
    """Empty if the last load is not on record."""
    new: dict[str, LoadedTable]
    identical: set[str] = field(default_factory=set)
    changed: dict[str, Versions] = field(default_factory=dict)
    """The other tables that both have. Empty if the old copy cannot be read."""
    renames: dict[str, dict[str, str]] = field(default_factory=dict)

    def cause(self, table: LoadedTable) -> Cause:
        """Why a table differs."""
        old, new = self.copies.old, self.copies.new
        assert old
        if (is_same := _is_same_file(old, new, table.source)) is False:
            return "file"
        if self._settings(old, table) != self._settings(new, table):
            return "settings"
        return "reading" if is_same else "unknown"

    def _settings(self, record: Record, table: LoadedTable) -> list[Any]:
        """One table's settings can shape the others from its file."""
        names = [one.name for one in (*self.old.values(), *self.new.values()) if one.source == table.source]
        return [record.settings["encoding"], *(look_up(record.settings["sheets"], n) or {} for n in names)]


@contextmanager
def compared(copies: Replacement) -> Iterator[Update]:
    old, new = (
        {table.name.lower(): table for table in (record.loaded.sheets if record else [])}
        for record in (copies.old, copies.new)
    )
    update = Update(copies, old, new)
    with ExitStack() as stack:
        if copies.old and copies.old_file:
            connection = stack.enter_context(both_copies(copies.old_file, copies.new_file))
            for name in track([name for name in new if name in old], "Comparing tables"):
                table = Versions(connection, old[name], new[name])
                if not table.is_as_recorded():
                    continue
                if table.are_identical():
                    update.identical.add(name)
                    continue
                is_same_file = old[name].source == new[name].source and bool(
                    _is_same_file(copies.old, copies.new, new[name].source)
                )
                update.changed[name] = table
                update.renames[name] = find_renames(table, is_same_file=is_same_file)
        yield update


def _is_same_file(old: Record, new: Record, name: str) -> bool | None:
    """None if that cannot be told: with no hash, a file of the same size may only have been copied."""
    hashes = [(record.sha256 or {}).get(name) for record in (old, new)]
    if all(hashes):
        return hashes[0] == hashes[1]
    was, now = old.stamps.get(name), new.stamps.get(name)
    if not (was and now) or was[0] != now[0]:
        return False
    return was == now or None
