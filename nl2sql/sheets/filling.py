"""Filling a new SQLite file with the tables of every source."""

import re
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import count
from pathlib import Path

import apsw

from nl2sql.documents import look_up
from nl2sql.errors import InputError, closest
from nl2sql.help import load_help
from nl2sql.runlog.migrations import APPLICATION_ID
from nl2sql.settings import Settings, SheetSettings
from nl2sql.sheets import record, sources
from nl2sql.sheets.readers import formats
from nl2sql.sheets.report import Loaded, LoadedTable
from nl2sql.sheets.splitting import GridLoader

Tables = dict[Path, dict[str | None, str]]
"""For each file, its tables' names by worksheet title. A text file has the title None."""


def fill(root: Path, files: list[Path], settings: Settings, database: Path, aside: Path) -> Loaded:
    """`aside` gets the rows that are in no table."""
    loaded, tables = Loaded(), _name_tables(files, record.given_names(root, settings))
    taken = {name.lower(): name for names in tables.values() for name in names.values()}
    _check_settings(settings, taken, may_be_numbered=True)  # Now, to spare the wait.
    settings_of, notes = partial(_settings_of, settings), load_help(root)
    with closing(apsw.Connection(str(database))) as connection, aside.open("wb") as aside_file:
        connection.pragma("journal_mode", "off")  # A failure discards the whole file.
        connection.pragma("application_id", APPLICATION_ID)
        connection.execute("BEGIN")
        for path, names in tables.items():
            before, source = len(loaded.sheets), record.relative_name(root, path)
            wanted = [title for title, name in names.items() if not settings_of(name).skip]
            own = settings_of(names.get(None, ""))
            encoding = own.encoding or settings.encoding
            for title, grid in formats.read_grids(path, wanted, encoding, own.separator):
                reports = (
                    LoadedTable(name=n, source=source, sheet=title) for n in _numbered(names[title], taken)
                )
                found = GridLoader(
                    connection, grid, reports, settings_of, notes, database.parent, aside_file
                ).load()
                loaded.sheets += found
                loaded.warnings += [] if found else [one.message for one in grid.doubts]
            if wanted and len(loaded.sheets) == before:
                raise InputError(" ".join([f"{path} is empty.", *loaded.warnings]))
        if not loaded.sheets:
            raise InputError("The settings skip every table, so there is nothing to load.")
        _check_settings(settings, taken, may_be_numbered=False)
        connection.execute("COMMIT")
    return loaded


def _name_tables(files: list[Path], given: dict[sources.Place, str]) -> Tables:
    places = [(path, title) for path in files for title in formats.titles_in(path)]
    if not places:
        raise InputError("There is nothing to load. Save the spreadsheets as .xlsx or CSV.")
    tables: Tables = {}
    for (path, title), name in zip(places, sources.table_names(places, given), strict=True):
        tables.setdefault(path, {})[title] = name
    return tables


def _numbered(name: str, taken: dict[str, str]) -> Iterator[str]:
    """The names of a sheet's tables. Each counts as taken once the next is asked for."""
    yield name
    for number in count(2):
        if (numbered := f"{name.rstrip('_')}_{number}").lower() not in taken:
            yield numbered
            taken[numbered.lower()] = numbered


def _check_settings(settings: Settings, names: dict[str, str], *, may_be_numbered: bool) -> None:
    for key in settings.sheets:
        if key.lower() not in names and not (may_be_numbered and re.search(r"_\d+$", key)):
            near = ", ".join(closest(key, names.values(), cutoff=0))
            raise InputError(f"sheets.{key}: no file or sheet gives a table of that name. Closest: {near}.")


def _settings_of(settings: Settings, table: str) -> SheetSettings:
    return look_up(settings.sheets, table) or SheetSettings()
