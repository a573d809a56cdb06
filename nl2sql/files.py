"""Reading and writing files: bounded, atomic, and with errors that name the file."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import apsw

from nl2sql.errors import InputError, StorageError

DEFAULT_ENCODING = "utf-8-sig"
MEGABYTE = 1_000_000
CHECKS_FILE = "checks.jsonl"
DISK_FULL = "The disk is full. Free some space, and try again."


def expand_home(path: str | os.PathLike[str]) -> Path:
    """As a shell would: `./~x` is a file's name, and so is `~x` unless there is such a user."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (`Path` drops the `./`, and raises for `~x`)


def is_disk_full(error: BaseException | None, folder: Path) -> bool:
    """SQLite may call a full disk an I/O error, and the rollback that follows may fail in other words."""
    while error:
        if isinstance(error, apsw.FullError) or getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT):
            return True
        if isinstance(error, apsw.IOError | apsw.CantOpenError):
            with suppress(OSError):
                return shutil.disk_usage(folder).free < MEGABYTE
        error = error.__context__
    return False


def why_unwritten(error: Exception, folder: Path) -> str:
    return DISK_FULL if is_disk_full(error, folder) else f"{getattr(error, 'strerror', None) or error}."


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
        raise StorageError(f"Cannot write {path}: {why_unwritten(error, path.parent)}") from error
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


def is_same_file(first: Path, second: Path) -> bool:
    """Also for files that are not there yet, on a file system that may ignore letter case."""
    if first.exists() and second.exists():
        return first.samefile(second)
    return first.name.lower() == second.name.lower() and is_same_file(first.parent, second.parent)


def is_writable(folder: Path) -> bool:
    return os.access(folder, os.W_OK, effective_ids=os.access in os.supports_effective_ids)
