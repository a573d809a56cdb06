"""What was loaded and from which files, kept beside the loaded copy to tell when it is out of date."""

import hashlib
import os
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from nl2sql.files import expand_home, reading
from nl2sql.settings import SHEETS_FILE, Settings
from nl2sql.sheets.report import Loaded
from nl2sql.sheets.sources import Place, list_files
from nl2sql.words import as_text

RECORD_FILE = f"{SHEETS_FILE}.json"
Stamps = dict[str, tuple[int, int] | None]


class Record(BaseModel):
    stamps: Stamps
    settings: dict[str, Any]
    loaded: Loaded
    sha256: dict[str, str] | None = None
    """By file, but for one that changed while it was read. The first release kept none."""


def read_record(root: Path) -> Record | None:
    try:
        return Record.model_validate_json((root / RECORD_FILE).read_bytes())
    except (OSError, ValueError):
        return None


def source_paths(root: Path, settings: Settings) -> list[Path]:
    return [_path_of(root, source) for source in settings.sources]


def _path_of(root: Path, source: str) -> Path:
    return Path(os.path.normpath(root.resolve() / expand_home(source)))


def source_files(root: Path, settings: Settings) -> list[Path]:
    return list_files(source_paths(root, settings))


def given_names(root: Path, settings: Settings) -> dict[Place, str]:
    """The tables whose settings say which file they are from."""
    return {(_path_of(root, own.file), own.sheet): name for name, own in settings.sheets.items() if own.file}


def relative_name(root: Path, path: Path) -> str:
    """A name that holds when the workspace is moved along with its sources."""
    return _name_from(root.resolve(), path)


def _name_from(folder: Path, path: Path) -> str:
    name = os.path.relpath(path, folder) if path.drive == folder.drive else str(path)
    return as_text(name.replace(os.sep, "/"))


def stamps_of(root: Path, files: list[Path]) -> Stamps:
    def stamp(path: Path) -> tuple[int, int] | None:
        try:
            state = path.stat()
        except OSError:
            return None
        return state.st_size, state.st_mtime_ns

    folder = root.resolve()
    return {_name_from(folder, path): stamp(path) for path in files}


def hashes_of(root: Path, files: list[Path], before_load: Stamps) -> dict[str, str]:
    """Of the files that have not changed since before the load, and so hold the bytes that it read."""
    hashes = {}
    for path in filter(Path.is_file, files):
        with reading(path), path.open("rb") as file:
            hashes[relative_name(root, path)] = hashlib.file_digest(file, "sha256").hexdigest()
    now = stamps_of(root, files)
    return {name: sha256 for name, sha256 in hashes.items() if now[name] == before_load[name]}


def reading_settings(settings: Settings) -> dict[str, Any]:
    sheets = {name: own.model_dump(exclude_defaults=True) for name, own in settings.sheets.items()}
    return {"encoding": settings.encoding, "sheets": sheets}
