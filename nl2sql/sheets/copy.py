"""A workspace's loaded copy of its spreadsheets."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from nl2sql.catalog.glossary import Sheet, SheetColumn
from nl2sql.engines.base import Result
from nl2sql.errors import DatabaseError, InputError
from nl2sql.findings import Finding
from nl2sql.runlog.record import SourceFile
from nl2sql.settings import SHEET_SETTINGS, SHEETS_FILE, Settings, read_settings
from nl2sql.sheets import record
from nl2sql.sheets.copy_file import State, state_of
from nl2sql.sheets.report import LISTED, Loaded, LoadedColumn, LoadedTable
from nl2sql.words import listed


class _Stamp(NamedTuple):
    inode: int
    size: int
    written: int


@dataclass
class LoadedCopy:
    root: Path
    arguments: dict[str, Any]
    _read: tuple[_Stamp | None, record.Record | None] | None = None
    _checked: tuple[_Stamp, State] | None = None

    @classmethod
    def of(cls, root: Path | None, settings: Settings, arguments: dict[str, Any]) -> "LoadedCopy | None":
        """None unless it is the database in use."""
        if not (
            root
            and settings.sources
            and Path(settings.locations[0]).resolve() == (root / SHEETS_FILE).resolve()
        ):
            return None
        return cls(root, {name: arguments[name] for name in SHEET_SETTINGS if name in arguments})

    def settings(self) -> Settings:
        """Read each time, as the user edits them between one load and the next."""
        return read_settings(self.root).changed(self.arguments)

    def _record(self) -> record.Record | None:
        """Every answer needs it, and that of many files is long, so it is read only when it has changed."""
        stamp = _stamp(self.root / record.RECORD_FILE)
        if self._read is None or self._read[0] != stamp:
            self._read = stamp, record.read_record(self.root)
        return self._read[1]

    def last_load(self) -> Loaded:
        last = self._record()
        return last.loaded if last else Loaded()

    def sheets(self) -> dict[str, Sheet]:
        """By table. A file's name alone stands for its table only if it gave no other."""
        tables = self.last_load().sheets
        counts = Counter(Path(table.source).name for table in tables)

        def sheet(table: LoadedTable) -> Sheet:
            file, headers = Path(table.source).name, {one.name: one.header for one in table.columns}
            columns = {one.name: SheetColumn(_header(one, headers), one.unit or "") for one in table.columns}
            return Sheet(file if counts[file] == 1 else f"{file} ({table.name})", columns)

        return {table.name: sheet(table) for table in tables}

    def hashes(self) -> dict[str, str]:
        last = self._record()
        return (last and last.sha256) or {}

    def files_behind(self, result: Result) -> list[SourceFile]:
        """Those of the tables that a query read."""
        if (last := self._record()) is None:
            return []
        read = result.every_table()
        names = dict.fromkeys(table.source for table in last.loaded.sheets if table.name.lower() in read)
        hashes = last.sha256 or {}
        return [SourceFile(name=name, sha256=hashes.get(name)) for name in names]

    def load_into(self, target: Path) -> None:
        from nl2sql.sheets.loading import load_elsewhere  # Late, as few commands need it.

        load_elsewhere(self.root, self.settings(), target)

    def require(self) -> None:
        """Git does not keep the copy, so a workspace that was cloned has none."""
        path = self.root / SHEETS_FILE
        if (stamp := _stamp(path)) is None:
            raise DatabaseError("The spreadsheets are not loaded yet. Run `nl2sql reload`.")
        if self._checked is None or self._checked[0] != stamp:
            # The record is written last, so a copy that is newer has been written to since.
            recorded = _stamp(self.root / record.RECORD_FILE)
            self._checked = stamp, state_of(path, thorough=not recorded or stamp.written > recorded.written)
        if (state := self._checked[1]) in ("empty", "damaged"):
            raise DatabaseError(
                f"{path} is {state}. It is only a copy of the spreadsheets: "
                "run `nl2sql reload` to make it again."
            )

    def findings(self) -> Iterator[Finding]:
        """Why the copy may be out of date."""
        may_be_stale = "The loaded copy of the spreadsheets may be out of date."
        stale, advice = partial(Finding.warning, "stale_copy"), "Run `nl2sql reload`."
        if (last := self._record()) is None:
            yield stale(f"{may_be_stale} {advice}")
            return
        try:
            settings = self.settings()
            now = record.stamps_of(self.root, record.source_files(self.root, settings))
        except InputError as error:
            yield stale(f"{may_be_stale} {error}")
            return

        if newer := [name for name, stamp in now.items() if stamp and stamp != last.stamps.get(name)]:
            yield stale(f"{_listed(newer)} newer than the loaded copy. {advice}")
        if gone := [name for name in last.stamps if not now.get(name)]:
            yield stale(
                f"{_listed(gone)} gone, but still in the loaded copy. Check `sources` in nl2sql.toml."
            )
        if last.settings != record.reading_settings(settings):
            yield stale(f"The spreadsheets' settings have changed since they were loaded. {advice}")


def _header(column: LoadedColumn, headers: dict[str, str]) -> str:
    """A column that the file lacks goes by the one whose text it was read from."""
    text = headers.get(column.read_from or "")
    kind = "a number" if column.type != "TEXT" else "a date or time"
    return f"{text}, as {kind}" if text and column.reading != "offset" else column.header


def _listed(names: list[str]) -> str:
    return f"{listed(names, LISTED)} {'are' if names[1:] else 'is'}"


def _stamp(path: Path) -> _Stamp | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return _Stamp(status.st_ino, status.st_size, status.st_mtime_ns)
