"""Loading every source into a new file, which takes the old copy's place only when it is whole."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import apsw
from filelock import FileLock

from nl2sql.documents import look_up
from nl2sql.errors import InputError, StorageError, closest
from nl2sql.files import create_private, flush_folder, replacing, why_unwritten
from nl2sql.settings import SETTINGS_FILE, SHEETS_FILE, Settings, SheetSettings
from nl2sql.sheets import record, sources
from nl2sql.sheets.delimited import read_delimited
from nl2sql.sheets.grid import Grid
from nl2sql.sheets.report import Loaded, LoadedTable
from nl2sql.sheets.tables import TableLoader
from nl2sql.sheets.workbooks import open_workbook
from nl2sql.words import as_text

# Marks a SQLite file as a loaded copy, the only kind that may be replaced.
APPLICATION_ID = int.from_bytes(b"nl2s")

Tables = dict[Path, dict[str | None, str]]
"""For each file, its tables' names by worksheet title. A text file has the title None."""


def load_sheets(root: Path, settings: Settings) -> Loaded:
    target = root / SHEETS_FILE
    try:
        with _one_at_a_time(root):
            _refuse_other_database(target)
            for leftover in root.glob(f".{SHEETS_FILE}.*.part"):  # Of a load that was killed.
                leftover.unlink()
            files = record.source_files(root, settings)
            # Taken first, so that a file that changes during the load counts as newer.
            stamps = record.stamps_of(root, files)
            loaded = Loaded(warnings=_check_folders(root, settings))
            tables = _name_tables(files, settings)
            with replacing(target) as scratch:
                create_private(scratch)
                _fill(scratch, tables, settings, loaded)
            flush_folder(root)
            if before := record.read_record(root):
                loaded.warnings += _differences(before.loaded, loaded)
            record.Record(stamps=stamps, settings=record.reading_settings(settings), loaded=loaded).write(
                root
            )
    except (OSError, apsw.Error) as error:
        raise StorageError(f"Cannot write {target}: {why_unwritten(error, root)}") from error
    return loaded


def load_elsewhere(root: Path, settings: Settings, target: Path) -> None:
    """Into a new file, leaving the workspace's copy as it is."""
    try:
        _fill(target, _name_tables(record.source_files(root, settings), settings), settings, Loaded())
    except (OSError, apsw.Error) as error:
        raise StorageError(f"Cannot write {target}: {why_unwritten(error, target.parent)}") from error


@contextmanager
def _one_at_a_time(root: Path) -> Iterator[None]:
    """Not the workspace's own lock, as questions are answered from the old copy meanwhile."""
    path = root / f"{SHEETS_FILE}.lock"
    try:
        with FileLock(path):
            yield
    finally:
        if not (root / SETTINGS_FILE).exists():  # A refused `init` leaves nothing.
            path.unlink(missing_ok=True)


def _refuse_other_database(target: Path) -> None:
    if not target.exists():
        return
    try:
        with closing(apsw.Connection(str(target), flags=apsw.SQLITE_OPEN_READONLY)) as connection:
            is_ours = connection.pragma("application_id") == APPLICATION_ID
    except apsw.Error:
        is_ours = False
    if not is_ours:
        raise InputError(
            f"{target} is damaged, or is not a copy that nl2sql loaded, so it is left alone. "
            "Move it away, and try again."
        )


def _check_folders(root: Path, settings: Settings) -> list[str]:
    warnings = []
    for folder in filter(Path.is_dir, record.source_paths(root, settings)):
        others = sources.in_folder(folder, sources.OTHER_ENDINGS)
        if not (others or sources.list_files([folder])):
            raise InputError(
                f"The folder {folder} has no CSV, TSV or xlsx file. Its subfolders are not read."
            )
        warnings += [f"{as_text(path.name)} is left out. Save it as .xlsx or CSV." for path in others]
    return warnings


def _name_tables(files: list[Path], settings: Settings) -> Tables:
    places: list[tuple[Path, str | None]] = []
    for path in files:
        if sources.is_workbook(path):
            with open_workbook(path) as book:
                places += [(path, title) for title in book.titles]
        else:
            places.append((path, None))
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


def _fill(scratch: Path, tables: Tables, settings: Settings, loaded: Loaded) -> None:
    root = scratch.parent
    with closing(apsw.Connection(str(scratch))) as connection:
        connection.pragma("journal_mode", "off")  # A failure discards the whole file.
        connection.pragma("application_id", APPLICATION_ID)
        connection.execute("BEGIN")
        for path, names in tables.items():
            count = len(loaded.sheets)
            for table, grid in _grids(record.relative_name(root, path), path, names, settings):
                if TableLoader(connection, table, grid, _settings_of(table.name, settings)).load(root):
                    loaded.sheets.append(table)
                else:
                    loaded.warnings += grid.warnings
            if len(loaded.sheets) == count and not all(
                _settings_of(n, settings).skip for n in names.values()
            ):
                raise InputError(" ".join([f"{path} is empty.", *loaded.warnings]))
        if not loaded.sheets:
            raise InputError("The settings skip every table, so there is nothing to load.")
        connection.execute("COMMIT")


def _grids(
    source: str, path: Path, names: dict[str | None, str], settings: Settings
) -> Iterator[tuple[LoadedTable, Grid]]:
    wanted = {title: name for title, name in names.items() if not _settings_of(name, settings).skip}
    if None in wanted:
        own = _settings_of(wanted[None], settings)
        grid = read_delimited(path, own.encoding or settings.encoding, own.separator)
        yield LoadedTable(name=wanted[None], source=source), grid
    elif wanted:
        with open_workbook(path) as book:
            for title in filter(wanted.__contains__, book.titles):
                notes = ["This sheet is hidden in the workbook."] if book.is_hidden(title) else []
                yield (
                    LoadedTable(name=wanted[title], source=source, sheet=title, notes=notes),
                    book.grid(title),
                )


def _settings_of(table: str, settings: Settings) -> SheetSettings:
    return look_up(settings.sheets, table) or SheetSettings()


def _differences(before: Loaded, after: Loaded) -> list[str]:
    """Changes that would break a query, or quietly give it another meaning."""
    tables, found = {table.name: table for table in after.sheets}, []
    for old in before.sheets:
        if old.name not in tables:
            found.append(f"The table {old.name} is gone.")
            continue
        columns = {column.name: column for column in tables[old.name].columns}
        for was in old.columns:
            if (now := columns.get(was.name)) is None:
                found.append(f"The column {old.name}.{was.name} is gone.")
            elif old.rows and was.type != "TEXT" and (now.type == "TEXT" or now.unit != was.unit):
                kinds = [f"{c.type} in {c.unit}" if c.unit else c.type for c in (was, now)]
                found.append(f"{old.name}.{was.name} was {kinds[0]}, and is now {kinds[1]}.")
    return found
