"""`traces/`: one file per example, and the source of truth."""

import os
import re
import secrets
import shutil
import unicodedata
from collections.abc import Container, Mapping
from pathlib import Path

from nl2sql.errors import StorageError
from nl2sql.examples.example import Example, read_example
from nl2sql.files import flush_folder, read_text, write_atomically, write_durably
from nl2sql.progress import track
from nl2sql.trace import MAX_TRACE_BYTES
from nl2sql.words import as_text, fold

TRACES_FOLDER = "traces"
_BESIDE = ".beside"
Stamp = tuple[int, int, int, int]


class TraceFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._draft = path / ".writing"
        self._decided = path / ".written"

    def stamps(self) -> dict[str, Stamp]:
        """Each trace file's name, with numbers that change whenever the file does."""
        if not self.path.is_dir():
            return {}
        stamps = {}
        with os.scandir(self.path) as entries:
            for entry in entries:
                name = entry.name
                # Editors and file managers keep their own files under names like these.
                if name[-4:].lower() == ".txt" and name[0] not in ".~":
                    try:
                        status = entry.stat()
                    except OSError:
                        continue  # Deleted since it was listed, or a link to nothing.
                    stamps[name] = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        return stamps

    def read(self, name: str) -> Example:
        path = self.path / name
        return read_example(id_of(name), read_text(path, MAX_TRACE_BYTES), str(path))

    def write(self, texts: Mapping[str, str], beside: Mapping[str, str] | None = None) -> None:
        """Write all of these files, and those `beside` the folder, or none. The caller holds the lock.

        The files are first written to a hidden folder. Renaming that folder is the one step that decides:
        before it nothing has changed, and after it `finish_writing` completes the work, in any process.
        """
        try:
            self._draft.mkdir(parents=True)
            for name in track(texts, "Writing examples"):
                write_durably(self._draft / name, texts[name].encode())
            for name, text in (beside or {}).items():
                write_durably(self._draft / f"{name}{_BESIDE}", text.encode())
            flush_folder(self._draft)
            self._draft.rename(self._decided)
        except OSError as error:
            shutil.rmtree(self._draft, ignore_errors=True)
            raise StorageError(
                f"Cannot write to {self.path}: {error.strerror}. Nothing was changed."
            ) from error
        self.finish_writing()

    @property
    def is_half_written(self) -> bool:
        return self._decided.exists()

    def finish_writing(self) -> None:
        """Complete or discard a write that was cut short. The caller holds the workspace's lock."""
        shutil.rmtree(self._draft, ignore_errors=True)
        if not self._decided.exists():
            return
        try:
            for file in list(self._decided.iterdir()):
                if file.suffix == _BESIDE:
                    # It may be a link, and traces/ may be on another disk.
                    write_atomically((self.path.parent / file.stem).resolve(), file.read_bytes())
                    flush_folder(self.path.parent)
                    file.unlink()
                else:
                    file.replace(self.path / file.name)
            self._decided.rmdir()
            flush_folder(self.path)
        except OSError as error:
            raise StorageError(
                f"Cannot move new examples from {self._decided} into {self.path}: {error.strerror}. "
                "They are safe there, and the next command will try again."
            ) from error

    def remove(self, name: str) -> None:
        try:
            (self.path / name).unlink()
        except OSError as error:
            raise StorageError(f"Cannot remove {self.path / name}: {error.strerror}.") from error


def id_of(file_name: str) -> str:
    return as_text(file_name[: -len(".txt")])


def new_id(question: str, taken: Container[str]) -> str:
    """A name of lower-case ASCII, which every file system keeps apart. `taken` holds folded ids."""
    plain = unicodedata.normalize("NFKD", fold(question)).encode("ascii", "ignore").decode()
    slug = "-".join(re.findall("[a-z0-9]+", plain)[:8])[:48].strip("-") or "example"
    while (name := f"{slug}-{secrets.token_hex(2)}") in taken:
        slug += secrets.token_hex(1)  # Many questions share a slug where none is in Latin letters.
    return name


def is_safe_id(name: str) -> bool:
    """Whether an id from elsewhere is a plain file name on every system."""
    reserved = re.fullmatch(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", name, re.IGNORECASE)
    allowed = name.isprintable() and re.fullmatch(r'[^.~<>:"/\\|?*][^<>:"/\\|?*]*', name)
    return bool(allowed) and not reserved and len(name.encode()) <= 200
