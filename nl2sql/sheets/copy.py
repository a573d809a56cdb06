"""A workspace's loaded copy of its spreadsheets."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from nl2sql.errors import DatabaseError, InputError
from nl2sql.findings import Finding
from nl2sql.settings import SHEET_SETTINGS, SHEETS_FILE, Settings, read_settings, write_settings
from nl2sql.sheets import record
from nl2sql.sheets.report import LISTED, Loaded
from nl2sql.words import listed


@dataclass
class LoadedCopy:
    root: Path
    arguments: dict[str, Any]

    @classmethod
    def of(cls, root: Path | None, settings: Settings, arguments: dict[str, Any]) -> "LoadedCopy | None":
        """None unless it is the database in use."""
        if not (
            root and settings.sources and Path(settings.database).resolve() == (root / SHEETS_FILE).resolve()
        ):
            return None
        return cls(root, {name: arguments[name] for name in SHEET_SETTINGS if name in arguments})

    def _settings(self) -> Settings:
        """Read each time, as the user edits them between one load and the next."""
        return read_settings(self.root).changed(self.arguments)

    def files(self) -> list[Path]:
        return record.source_files(self.root, self._settings())

    def last_load(self) -> Loaded:
        last = record.read_record(self.root)
        return last.loaded if last else Loaded()

    def reload(self, encoding: str | None) -> Loaded:
        from nl2sql.sheets.loading import load_sheets  # Late, as few commands need it.

        loaded = load_sheets(self.root, self._settings().changed({"encoding": encoding}))
        if encoding:
            write_settings(self.root, replace=True, encoding=encoding)
        return loaded

    def load_into(self, target: Path) -> None:
        from nl2sql.sheets.loading import load_elsewhere

        load_elsewhere(self.root, self._settings(), target)

    def require(self) -> None:
        """Git does not keep the copy, so a workspace that was cloned has none."""
        if not (self.root / SHEETS_FILE).exists():
            raise DatabaseError("The spreadsheets are not loaded yet. Run `nl2sql reload`.")

    def findings(self) -> Iterator[Finding]:
        """Why the copy may be out of date."""
        may_be_stale = "The loaded copy of the spreadsheets may be out of date."
        stale, advice = partial(Finding.warning, "stale_copy"), "Run `nl2sql reload`."
        if (last := record.read_record(self.root)) is None:
            yield stale(f"{may_be_stale} {advice}")
            return
        try:
            settings = self._settings()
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


def _listed(names: list[str]) -> str:
    return f"{listed(names, LISTED)} {'are' if names[1:] else 'is'}"
