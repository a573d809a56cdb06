"""What was loaded and from which files, kept beside the loaded copy to tell when it is out of date."""

import os
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from nl2sql.files import create_private, expand_home, replacing, write_durably
from nl2sql.settings import SHEETS_FILE, Settings
from nl2sql.sheets.report import Loaded
from nl2sql.sheets.sources import list_files
from nl2sql.words import as_text

RECORD_FILE = f"{SHEETS_FILE}.json"
Stamps = dict[str, tuple[int, int] | None]


class Record(BaseModel):
    stamps: Stamps
    settings: dict[str, Any]
    loaded: Loaded

    def write(self, root: Path) -> None:
        with replacing(root / RECORD_FILE) as scratch:
            create_private(scratch)
            write_durably(scratch, self.model_dump_json().encode())


def read_record(root: Path) -> Record | None:
    try:
        return Record.model_validate_json((root / RECORD_FILE).read_bytes())
    except (OSError, ValueError):
        return None


def source_paths(root: Path, settings: Settings) -> list[Path]:
    return [Path(os.path.normpath(root.resolve() / expand_home(source))) for source in settings.sources]


def source_files(root: Path, settings: Settings) -> list[Path]:
    return list_files(source_paths(root, settings))


def relative_name(root: Path, path: Path) -> str:
    """A name that holds when the workspace is moved along with its sources."""
    return as_text(
        Path(os.path.relpath(path, root.resolve()) if path.drive == root.drive else path).as_posix()
    )


def stamps_of(root: Path, files: list[Path]) -> Stamps:
    def stamp(path: Path) -> tuple[int, int] | None:
        try:
            state = path.stat()
        except OSError:
            return None
        return state.st_size, state.st_mtime_ns

    return {relative_name(root, path): stamp(path) for path in files}


def reading_settings(settings: Settings) -> dict[str, Any]:
    sheets = {name: own.model_dump(exclude_defaults=True) for name, own in settings.sheets.items()}
    return {"encoding": settings.encoding, "sheets": sheets}
