"""Files that were dropped on the page. They have their own folder, so no other file is written over."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from nl2sql.errors import InputError, StorageError
from nl2sql.files import MEGABYTE, create_private, replacing, why_unwritten
from nl2sql.settings import SETTINGS_FILE
from nl2sql.sheets.copy_file import identity_of_copy
from nl2sql.sheets.readers.formats import ENDINGS, NAMED_ONLY_ENDINGS
from nl2sql.sheets.sources import FORMATS
from nl2sql.words import shorten

UPLOADS_FOLDER = "nl2sql-uploads"
MAX_UPLOAD_BYTES = 200 * MEGABYTE
UPLOAD_ENDINGS = (*ENDINGS, *NAMED_ONLY_ENDINGS)
_EARLIER = "earlier"
_MAX_NAME_BYTES = 200


def check_name(name: str) -> None:
    is_plain = Path(name).name == name and "\\" not in name and not name.startswith(".")
    if not (is_plain and all(letter.isprintable() or letter in "\xa0\u202f\u3000" for letter in name)):
        raise InputError(f"{shorten(name, 80)!r} cannot be a file's name here. Rename the file.")
    if len(name.encode()) > _MAX_NAME_BYTES:
        raise InputError(f"The file's name is longer than the limit of {_MAX_NAME_BYTES} bytes. Rename it.")
    if Path(name).suffix.lower() not in UPLOAD_ENDINGS:
        raise InputError(f"{name} is no {FORMATS} file. Save it as .xlsx or CSV.")


@contextmanager
def placed(root: Path, name: str, content: IO[bytes]) -> Iterator[Path]:
    """The block loads the file. If it fails before the copy is replaced, the folder is put back as it was."""
    check_name(name)
    folder = root.resolve() / UPLOADS_FOLDER
    if folder.is_symlink() or (folder / _EARLIER).is_symlink():
        raise InputError(f"{UPLOADS_FOLDER} holds a link, so a file could land outside the workspace.")
    is_first, copy = not folder.exists(), identity_of_copy(root)
    target = next((path for path in folder.glob("*") if path.name.lower() == name.lower()), folder / name)
    earlier, is_placed = None, False
    try:
        if is_first:
            folder.mkdir(mode=0o700)
            (folder / ".gitignore").write_text("*\n")
        with replacing(target) as scratch:
            _copy(content, scratch)
            earlier = _put_by(target) if target.exists() else None
        is_placed = True
        yield target
    except BaseException as error:
        if identity_of_copy(root) == copy or not (root / SETTINGS_FILE).exists():
            if earlier:
                earlier.replace(target)
                with suppress(OSError):  # It may hold others.
                    earlier.parent.rmdir()
            elif is_placed:
                target.unlink()
            if is_first:
                shutil.rmtree(folder, ignore_errors=True)
        if isinstance(error, OSError):
            raise StorageError(f"Cannot save {name}: {why_unwritten(error, root)}") from error
        if isinstance(error, InputError):  # The user knows the file by its name alone.
            raise type(error)(str(error).replace(f"{folder}{os.sep}", "")) from error
        raise


def _copy(content: IO[bytes], path: Path) -> None:
    create_private(path)
    content.seek(0)
    with path.open("wb") as file:
        shutil.copyfileobj(content, file)
        file.flush()
        os.fsync(file.fileno())


def _put_by(path: Path) -> Path:
    """A figure may have been published from it. Its new name starts as the checksum on the sheet does."""
    with path.open("rb") as file:
        start = hashlib.file_digest(file, "sha256").hexdigest()[:12]
    (path.parent / _EARLIER).mkdir(exist_ok=True)
    return path.replace(path.parent / _EARLIER / f"{start}-{path.name}")
