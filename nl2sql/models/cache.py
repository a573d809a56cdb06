"""The folder for converted models, shared by all of a user's workspaces."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import platformdirs

from nl2sql.errors import StorageError
from nl2sql.files import write_atomically
from nl2sql.models.split_files import part_files


def cache_folder() -> Path:
    return Path(os.environ.get("NL2SQL_CACHE") or platformdirs.user_cache_dir("nl2sql"))


def checksum(path: Path) -> str:
    """A model file's SHA-256. For a split model, that of its parts' checksums, end to end."""
    digests = [_file_checksum(file) for file in part_files(path)]
    return digests[0] if len(digests) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()


def _file_checksum(path: Path) -> str:
    """Remembered until the file changes: hashing gigabytes takes seconds."""
    status = path.stat()
    key = f"{path.resolve()} {status.st_size} {status.st_mtime_ns}"
    note = cache_folder() / "checksums" / hashlib.sha256(os.fsencode(key)).hexdigest()
    if note.exists():
        return note.read_text("utf-8")
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    with suppress(OSError, StorageError):
        note.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(note, digest.encode())
    return digest
