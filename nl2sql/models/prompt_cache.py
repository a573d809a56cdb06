"""A model's state after the fixed start of a prompt, kept on disk so that no later process reads it again.

A file is named for what was read and for its own checksum: llama.cpp would load damaged numbers unawares.
"""

import hashlib
import secrets
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from nl2sql.files import MEGABYTE, create_private

FOLDER = ".prompt-cache"


class PromptCache:
    """Every failure is quiet, as it only means that the prompt is read again."""

    def __init__(self, root: Path, megabytes: int) -> None:
        self._folder, self._limit = root / FOLDER, megabytes * MEGABYTE

    def find(self, key: str) -> Path | None:
        for path in self._folder.glob(f"{key}.*") if self._limit else []:
            with suppress(OSError):
                if path.suffix == f".{_checksum(path)}":
                    with suppress(OSError):  # A folder that cannot be written may still be read.
                        path.touch(mode=0o600)
                    return path
                path.unlink()
        return None

    def save(self, key: str, size: int, write: Callable[[Path], bool]) -> None:
        """`write` fills a file with about `size` bytes, and says whether it could."""
        scratch = self._folder / f"unfinished-{secrets.token_hex(4)}"
        with suppress(OSError):
            self._make_room(size if size <= self._limit else 0)
            if size > self._limit:
                return
            self._folder.mkdir(mode=0o700, exist_ok=True)
            (self._folder / ".gitignore").write_text("*\n")
            try:
                create_private(scratch)
                if write(scratch):
                    scratch.replace(self._folder / f"{key}.{_checksum(scratch)}")
            finally:
                scratch.unlink(missing_ok=True)

    def _make_room(self, size: int) -> None:
        """Those used last are kept. What a killed process left unfinished goes in its turn."""
        for path in sorted(self._folder.glob("[!.]*"), key=lambda path: -path.stat().st_mtime_ns):
            size += path.stat().st_size
            if size > self._limit:
                path.unlink()


def drop(root: Path) -> None:
    """A state holds all that the model read, and nothing tells which one holds what."""
    shutil.rmtree(root / FOLDER, ignore_errors=True)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
