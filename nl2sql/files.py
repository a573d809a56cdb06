"""Reading and writing files: bounded, atomic, and with errors that name the file."""

import codecs
import errno
import io
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, cast

import apsw
import webencodings

from nl2sql.errors import EncodingError, InputError, StorageError

DEFAULT_ENCODING = "utf-8-sig"
MEGABYTE = 1_000_000
CHECKS_FILE = "checks.jsonl"
DISK_FULL = "The disk is full. Free some space, and try again."
_CHUNK_BYTES = 65_536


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


def _decoder(encoding: str) -> Callable[[bytes, bool], str]:
    """A byte order mark wins over the name. Names are Python's: to a browser, latin-1 means cp1252."""
    try:
        "".encode(encoding)  # Refuses such codecs as hex, too.
    except (LookupError, ValueError) as error:
        raise InputError(f"--encoding: there is no text encoding called {encoding!r}.") from error
    codec = codecs.lookup(encoding)
    if codec.name.startswith("utf-32"):  # Its mark starts as UTF-16's does.
        return codec.incrementaldecoder().decode
    named = webencodings.Encoding(encoding, codecs.lookup("utf-16-le") if codec.name == "utf-16" else codec)
    return cast("Callable[[bytes, bool], str]", webencodings.IncrementalDecoder(named, "strict").decode)


def not_text(source: str, encoding: str | None, detail: str = "") -> InputError:
    """With no `encoding`, the user has no way to name another."""
    if encoding is None:
        return InputError(f"{source} is not UTF-8 text{detail}. Save it as UTF-8.")
    return EncodingError(
        f"{source} is not {encoding.removesuffix('-sig')} text{detail}. Save it as UTF-8, or name its "
        "encoding: --encoding utf-8, cp1252 (Windows), mac-roman, utf-16, or latin-1, which refuses no file."
    )


def decode(data: bytes, source: str, encoding: str | None = None) -> str:
    try:
        return _decoder(encoding or DEFAULT_ENCODING)(data, True).removeprefix("\ufeff")
    except UnicodeError as error:
        raise not_text(source, encoding) from error


def decode_lines(file: BinaryIO, source: str, encoding: str | None, limit: int) -> Iterator[list[str]]:
    """Lines with their ends, in batches, as soon as they come. `limit` is the length of a line."""
    decoder, rest = _decoder(encoding or DEFAULT_ENCODING), ""
    while True:
        data = cast("io.BufferedIOBase", file).read1(min(limit, _CHUNK_BYTES))
        try:
            lines = io.StringIO(rest + decoder(data, not data), newline="").readlines()
        except UnicodeDecodeError as error:
            around = error.object[max(0, error.start - 20) : error.end + 20]
            raise not_text(source, encoding, f", near {repr(around)[1:]}") from error
        except UnicodeError as error:
            raise not_text(source, encoding) from error
        if lines and len(lines[0]) > limit:  # Any other fits in one chunk.
            raise InputError(f"{source} has a line past the limit of {limit:,} characters.")
        rest = lines.pop() if data and lines and not lines[-1].endswith("\n") else ""
        if lines:
            yield lines
        if not data:
            return


def read_lines(path: Path, encoding: str | None, limit: int) -> Iterator[list[str]]:
    with reading(path), path.open("rb") as file:
        yield from decode_lines(file, str(path), encoding, limit)


def read_text(path: Path, limit: int, encoding: str | None = None) -> str:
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
