"""Keeping what we write apart from the spreadsheets in the folders that a workspace reads."""

import logging
import os
import shlex
import stat
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from nl2sql.errors import StorageError
from nl2sql.files import is_same_file
from nl2sql.settings import read_settings
from nl2sql.sheets import outputs, record
from nl2sql.sheets.readers.formats import ENDINGS
from nl2sql.sheets.sources import in_folder
from nl2sql.words import as_text, listed

log = logging.getLogger(__name__)


def source_folders(root: Path) -> list[Path]:
    return list(filter(Path.is_dir, record.source_paths(root, read_settings(root))))


def _watched(root: Path) -> list[Path]:
    """The workspace's own folder counts too, as `sources add .` may follow."""
    return [root, *source_folders(root)] if read_settings(root).sources else []


def keep_out(root: Path, path: Path) -> None:
    """Before output is written to a path."""
    if path.suffix.lower() in ENDINGS and any(is_same_file(path.parent, one) for one in _watched(root)):
        outputs.note_output(path)


def keep_out_open(root: Path, file: IO[Any]) -> None:
    """For a file that a program opened, or the shell with `>`. Its name is found by looking for it."""
    try:
        written = os.fstat(file.fileno())
    except (OSError, AttributeError):
        return  # It is no file on a disk.
    if not (stat.S_ISREG(written.st_mode) and written.st_nlink):
        return
    last = record.read_record(root)
    for path in (path for folder in _watched(root) for path in in_folder(folder, ENDINGS)):
        # With `>>`, it may be one of the user's spreadsheets, which must go on loading.
        if os.path.samestat(written, path.stat()) and not (
            last and record.relative_name(root, path.parent.resolve() / path.name) in last.stamps
        ):
            outputs.note_output(path)


def left_out(root: Path) -> list[Path]:
    """Our outputs in the folders that are read, but for those that `sources` names."""
    named = {path.resolve() for path in record.source_paths(root, read_settings(root))}
    found = (outputs.outputs_among(in_folder(folder, ENDINGS), folder) for folder in source_folders(root))
    return [path for paths in found for path in paths if path.resolve() not in named]


def mention_outputs(root: Path) -> None:
    """A spreadsheet may have been saved over one of them since."""
    for folder in source_folders(root):
        with suppress(StorageError):  # The folder may be somebody else's.
            outputs.forget_gone(folder)
    if names := [as_text(os.path.relpath(path)) for path in left_out(root)]:
        log.info(
            "Left out, as nl2sql wrote %s: %s. To load one all the same: nl2sql sources add %s",
            "them" if names[1:] else "it",
            listed(names, 5),
            shlex.quote(names[0]),
        )
