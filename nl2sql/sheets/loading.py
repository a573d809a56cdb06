"""Loading every source into a new file, which takes the old copy's place only when it is whole."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import apsw
from filelock import FileLock

from nl2sql.engines.opening import is_parquet
from nl2sql.errors import InputError, StorageError
from nl2sql.files import create_private, flush_folder, replacing, why_unwritten, write_durably
from nl2sql.settings import SETTINGS_FILE, SHEETS_FILE, Settings
from nl2sql.sheets import record, sources
from nl2sql.sheets.aside import ASIDE_FILE
from nl2sql.sheets.copy_file import state_of
from nl2sql.sheets.filling import fill
from nl2sql.sheets.readers.formats import OTHER_ENDINGS
from nl2sql.sheets.report import Loaded
from nl2sql.words import as_text


@dataclass
class Replacement:
    """A new copy that is about to take the old one's place."""

    old: record.Record | None
    old_file: Path | None
    """None if it is missing or damaged."""
    new: record.Record
    new_file: Path


def load_sheets(root: Path, settings: Settings, look: Callable[[Replacement], None] | None = None) -> Loaded:
    """`look` is called while both copies are there. If it raises, the old one stays."""
    target = root / SHEETS_FILE
    try:
        with _one_at_a_time(root):
            old_file = _old_copy(root)
            for leftover in root.glob(f".{SHEETS_FILE}.*.part"):  # Of a load that was killed.
                leftover.unlink()
            with (
                replacing(root / ASIDE_FILE) as aside,
                replacing(root / record.RECORD_FILE) as record_file,
                replacing(target) as new_file,
            ):
                for scratch in (aside, record_file, new_file):
                    create_private(scratch)
                new = _load(root, settings, new_file, aside)
                write_durably(record_file, new.model_dump_json().encode())
                if look:
                    look(Replacement(record.read_record(root), old_file, new, new_file))
            flush_folder(root)
    except (OSError, apsw.Error) as error:
        raise StorageError(f"Cannot write {target}: {why_unwritten(error, root)}") from error
    return new.loaded


def load_elsewhere(root: Path, settings: Settings, target: Path) -> Replacement:
    """Into a new file, leaving the workspace's copy as it is."""
    try:
        new = _load(root, settings, target, target.with_name(ASIDE_FILE))
    except (OSError, apsw.Error) as error:
        raise StorageError(f"Cannot write {target}: {why_unwritten(error, target.parent)}") from error
    return Replacement(record.read_record(root), _old_copy(root), new, target)


def _load(root: Path, settings: Settings, database: Path, aside: Path) -> record.Record:
    files = record.source_files(root, settings)
    # Taken first, so that a file that changes during the load counts as newer.
    stamps = record.stamps_of(root, files)
    left_out = _check_folders(root, settings)
    loaded = fill(root, files, settings, database, aside)
    loaded.warnings[:0] = left_out
    return record.Record(
        stamps=stamps,
        settings=record.reading_settings(settings),
        loaded=loaded,
        sha256=record.hashes_of(root, files, stamps),
    )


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


def _old_copy(root: Path) -> Path | None:
    """The copy, if it can be read. A file that may be somebody else's is refused."""
    path = root / SHEETS_FILE
    state = state_of(path, thorough=True) if path.exists() else "empty"
    # Before `init` there was no copy to be damaged.
    if state == "foreign" or (state == "damaged" and not (root / SETTINGS_FILE).exists()):
        raise InputError(
            f"{path} is not a copy that nl2sql loaded, or cannot be opened, so it is left alone. "
            "Move it away, and try again."
        )
    return path if state == "whole" else None


def _check_folders(root: Path, settings: Settings) -> list[str]:
    warnings = []
    for folder in filter(Path.is_dir, record.source_paths(root, settings)):
        others = sources.in_folder(folder, OTHER_ENDINGS)
        if not (others or sources.list_files([folder])):
            raise InputError(
                f"The folder {folder} has no CSV, TSV or workbook. Its subfolders are not read, and a JSON "
                "or .txt file must be named itself."
            )
        warnings += [f"{as_text(path.name)} is left out. Save it as .xlsx or CSV." for path in others]
        if is_parquet(folder):
            warnings.append(
                f"The Parquet files in {folder} are left out. They need a workspace of their own."
            )
    return warnings
