"""Reading and writing files: bounded, atomic, and with errors that name the file."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nl2sql.errors import InputError, StorageError

DEFAULT_ENCODING = "utf-8-sig"
MEGABYTE = 1_000_000
CHECKS_FILE = "checks.jsonl"


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def read_bytes(path: Path, limit: int) -> bytes:
    with reading(path), path.open("rb") as file:
        data = file.read(limit + 1)
    check_size(len(data), limit, str(path))
    return data


def check_size(size: int, limit: int, source: str) -> None:
    if size > limit:
        raise InputError(f"{source} is larger than the limit of {limit / MEGABYTE:g} MB.")


def decode(data: bytes, source: str, encoding: str = DEFAULT_ENCODING) -> str:
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except LookupError as error:
        raise InputError(f"--encoding: there is no text encoding called {encoding!r}.") from error
    except UnicodeError as error:
        raise InputError(
            f"{source} is not {encoding.removesuffix('-sig')} text. Save it as UTF-8, or, for a file that "
            "you add or import, name its encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from error


def read_text(path: Path, limit: int, encoding: str = DEFAULT_ENCODING) -> str:
    return decode(read_bytes(path, limit), str(path), encoding)


def write_durably(path: Path, data: bytes) -> None:
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def flush_folder(folder: Path) -> None:
    """Make the renames in a folder survive a power cut. Windows has no such call."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes `path`'s place only if the block finishes."""
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        if scratch.exists():
            scratch.unlink()


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as scratch:
        write_durably(scratch, data)


def create_private(path: Path) -> None:
    """Create an empty file that only its owner can read, unless it exists.

    An existing file is never opened: closing it would drop this process's SQLite locks on it.
    """
    if not path.exists():
        path.touch(mode=0o600)


def is_writable(folder: Path) -> bool:
    return os.access(folder, os.W_OK, effective_ids=os.access in os.supports_effective_ids)
