"""Loading every source into a new file, which takes the old copy's place only when it is whole."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import apsw
from filelock import FileLock

from nl2sql.errors import InputError, StorageError
from nl2sql.files import create_private, flush_folder, replacing, why_unwritten
from nl2sql.settings import SETTINGS_FILE, SHEETS_FILE, Settings
from nl2sql.sheets import record, sources
from nl2sql.sheets.aside import ASIDE_FILE
from nl2sql.sheets.filling import APPLICATION_ID, fill
from nl2sql.sheets.formats import OTHER_ENDINGS
from nl2sql.sheets.report import Loaded
from nl2sql.words import as_text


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
            left_out = _check_folders(root, settings)
            with replacing(root / ASIDE_FILE) as aside, replacing(target) as scratch:
                create_private(aside)
                create_private(scratch)
                loaded = fill(root, files, settings, scratch, aside)
            loaded.warnings[:0] = left_out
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
        fill(root, record.source_files(root, settings), settings, target, target.with_name(ASIDE_FILE))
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
        others = sources.in_folder(folder, OTHER_ENDINGS)
        if not (others or sources.list_files([folder])):
            raise InputError(
                f"The folder {folder} has no CSV, TSV or xlsx file. Its subfolders are not read."
            )
        warnings += [f"{as_text(path.name)} is left out. Save it as .xlsx or CSV." for path in others]
    return warnings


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
