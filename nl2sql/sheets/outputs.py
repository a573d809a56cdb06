"""The files that we wrote into a folder of spreadsheets. Loaded, they would count its rows a second time.

The list lies in the folder, so that it holds for any workspace that reads it.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from nl2sql.files import reading, write_atomically

OUTPUTS_FILE = ".nl2sql.outputs"
# The page's downloads are saved by a browser, so only their names tell.
_DOWNLOAD = re.compile(r"[0-9a-f]{12}-(rows|records)( ?\(\d+\))?\.(csv|xlsx)")


def outputs_among(paths: Iterable[Path], folder: Path) -> list[Path]:
    """Of some files in one folder."""
    names = _noted(folder)
    return [path for path in paths if path.name in names or _DOWNLOAD.fullmatch(path.name)]


def note_output(path: Path) -> None:
    """The file need not be there yet. Those that are gone are forgotten, so their names are free again."""
    _write(path.parent, _still_there(path.parent) | {path.name})


def forget_gone(folder: Path) -> None:
    _write(folder, _still_there(folder))


def _still_there(folder: Path) -> set[str]:
    return {name for name in _noted(folder) if (folder / name).exists()}


def _noted(folder: Path) -> set[str]:
    path = folder / OUTPUTS_FILE
    with reading(path):
        return set(map(os.fsdecode, path.read_bytes().splitlines())) if path.exists() else set()


def _write(folder: Path, names: set[str]) -> None:
    if names != _noted(folder):
        write_atomically(folder / OUTPUTS_FILE, b"".join(os.fsencode(f"{name}\n") for name in sorted(names)))
