"""`drafts/`: text that is not in the store and must not be lost. Git ignores the folder."""

import hashlib
from pathlib import Path

from nl2sql.errors import StorageError
from nl2sql.files import write_atomically

DRAFTS_FOLDER = "drafts"


def keep_draft(root: Path, name: str, text: str) -> Path:
    """The file is named after its text too, so it never takes another draft's place."""
    path = root / DRAFTS_FOLDER / f"{name}-{hashlib.sha256(text.encode()).hexdigest()[:6]}.txt"
    write_draft(path, text)
    return path


def write_draft(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(exist_ok=True)
    except OSError as error:
        raise StorageError(f"Cannot make {path.parent}: {error.strerror}.") from error
    write_atomically(path, text.encode())
