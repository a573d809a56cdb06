"""Filling a new SQLite file with the tables of every source."""

from contextlib import closing
from pathlib import Path

import apsw

from nl2sql.documents import look_up
from nl2sql.errors import InputError, closest
from nl2sql.settings import Settings, SheetSettings
from nl2sql.sheets import formats, record, sources
from nl2sql.sheets.report import Loaded, LoadedTable
from nl2sql.sheets.tables import TableLoader

# Marks a SQLite file as a loaded copy.
APPLICATION_ID = int.from_bytes(b"nl2s")

Tables = dict[Path, dict[str | None, str]]
"""For each file, its tables' names by worksheet title. A text file has the title None."""


def fill(root: Path, files: list[Path], settings: Settings, database: Path, aside: Path) -> Loaded:
    """`aside` gets the rows that are in no table."""
    loaded, tables = Loaded(), _name_tables(files, settings)
    with closing(apsw.Connection(str(database))) as connection:
        connection.pragma("journal_mode", "off")  # A failure discards the whole file.
        connection.pragma("application_id", APPLICATION_ID)
        connection.execute("BEGIN")
        for path, names in tables.items():
            count = len(loaded.sheets)
            wanted = [title for title, name in names.items() if not _settings_of(name, settings).skip]
            own = _settings_of(names.get(None, ""), settings)
            for title, grid in formats.read_grids(
                path, wanted, own.encoding or settings.encoding, own.separator
            ):
                table = LoadedTable(name=names[title], source=record.relative_name(root, path), sheet=title)
                if TableLoader(connection, table, grid, _settings_of(table.name, settings)).load(
                    database.parent
                ):
                    loaded.sheets.append(table)
                else:
                    loaded.warnings += grid.warnings
            if wanted and len(loaded.sheets) == count:
                raise InputError(" ".join([f"{path} is empty.", *loaded.warnings]))
        if not loaded.sheets:
            raise InputError("The settings skip every table, so there is nothing to load.")
        connection.execute("COMMIT")
    return loaded


def _name_tables(files: list[Path], settings: Settings) -> Tables:
    places = [(path, title) for path in files for title in formats.titles_in(path)]
    if not places:
        raise InputError("There is nothing to load. Save the spreadsheets as .xlsx or CSV.")
    names = sources.table_names(places)
    for key in settings.sheets:
        if key.lower() not in map(str.lower, names):
            near = ", ".join(closest(key, names, cutoff=0))
            raise InputError(f"sheets.{key}: no file or sheet gives a table of that name. Closest: {near}.")
    tables: Tables = {}
    for (path, title), name in zip(places, names, strict=True):
        tables.setdefault(path, {})[title] = name
    return tables


def _settings_of(table: str, settings: Settings) -> SheetSettings:
    return look_up(settings.sheets, table) or SheetSettings()
