"""Exported embedders in the cache folder. Each is made on first use, and again when its source changes."""

import hashlib
import logging
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self

from filelock import FileLock
from pydantic import BaseModel

from nl2sql.models.cache import cache_folder

log = logging.getLogger(__name__)

_RECORD_FILE = "record.json"


class Record(BaseModel):
    sources: dict[str, str]
    """The stamp of each file that the copy was made from."""
    refusal: str
    """Why the model cannot be exported. It is kept so that the export is not tried on every start."""

    @classmethod
    def of(cls, files: Iterable[Path], refusal: str) -> Self:
        return cls(sources={str(file): _stamp(file) for file in files}, refusal=refusal)

    def save(self, folder: Path) -> None:
        (folder / _RECORD_FILE).write_text(self.model_dump_json(), "utf-8")


def folder_of(name: str) -> Path:
    source = str(Path(name).resolve()) if Path(name).is_dir() else name
    return cache_folder() / "embedders" / hashlib.sha256(os.fsencode(source)).hexdigest()[:16]


def exported_copy(name: str) -> Path | None:
    """Its folder, or `None` if the model cannot be exported, loaded, or written to the cache."""
    folder = folder_of(name)
    if _current_record(folder) is None:
        with suppress(OSError):
            _export(name, folder)
    record = _current_record(folder)
    return folder if record and not record.refusal else None


def _current_record(folder: Path) -> Record | None:
    try:
        record = Record.model_validate_json((folder / _RECORD_FILE).read_bytes())
    except (OSError, ValueError):
        return None
    # A copy outlives its source, as when the hub's cache is cleared.
    is_current = all(_stamp(Path(file)) in ("", stamp) for file, stamp in record.sources.items())
    return record if is_current else None


def _stamp(file: Path) -> str:
    return f"{file.stat().st_size} {file.stat().st_mtime_ns}" if file.exists() else ""


def _export(name: str, folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if _current_record(folder):
            return  # Another process made it meanwhile.
        log.info("Preparing the embedder %s, and downloading it if need be. This happens once.", name)
        # One fixed scratch folder, so that the next try clears what a killed one left.
        scratch = folder.with_suffix(".unfinished")
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        # With -P, no file in the user's folder can pass for a module.
        command = [sys.executable, "-P", "-m", "nl2sql.embedding.export", name, str(scratch)]
        progress = None if os.isatty(2) else subprocess.DEVNULL
        subprocess.run(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=progress, check=False
        )
        if record := _current_record(scratch):
            shutil.rmtree(folder, ignore_errors=True)
            scratch.rename(folder)
            if record.refusal:
                log.warning("%s cannot be exported, so it will start slowly. %s", name, record.refusal)
        shutil.rmtree(scratch, ignore_errors=True)
