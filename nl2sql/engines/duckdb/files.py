"""Which files are DuckDB's to read, and which table each Parquet file belongs to. This needs no DuckDB."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import apsw

from nl2sql.errors import DatabaseError
from nl2sql.files import reading
from nl2sql.sql.plain_names import distinct_names, plain_name

PARQUET_ENDINGS = (".parquet", ".parq", ".pq")
_OWN_ENDINGS = (".duckdb", ".ddb")
# As Spark, Dask, Arrow and DuckDB number the parts of one table, and as in `train-00002-of-00004`.
_PART = re.compile(r"(?:part|data)[-_.](?P<number>\d+)\b.*")
_SHARD = re.compile(r"(?P<table>.+)-\d+-of-\d+\b.*")


def is_parquet(path: Path) -> bool:
    """Whether it is named as a Parquet file, or is a folder with such tables."""
    return any(_tables_in(path)) if os.path.isdir(path) else _has_ending(path)  # noqa: PTH112 (never raises)


def is_duckdb(path: Path) -> bool:
    """By its ending, or else by its first bytes, since `.db` may be either SQLite's or DuckDB's."""
    if path.suffix.lower() in _OWN_ENDINGS:
        return True
    if "sqlite" not in path.suffix and os.path.isfile(path):  # noqa: PTH113 (never raises)
        # Through SQLite, as closing the file in any other way would drop this process's locks on it.
        with suppress(apsw.Error):
            file = apsw.VFSFile("", str(path), [apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_MAIN_DB, 0])
            start = file.xRead(12, 0)
            file.xClose()
            return start[8:] == b"DUCK"
    return False


def parquet_tables(paths: Sequence[Path]) -> dict[str, list[Path]]:
    """Each table's files. Tables that would share a name are told apart by their folders."""
    found: dict[tuple[Path, ...], str] = {}
    for path in paths:
        if not path.exists():
            raise DatabaseError(f"{path} does not exist. Check the path.")
        for title, files in _tables_in(path) if path.is_dir() else [(path.name, [path])]:
            found.setdefault(tuple(file.absolute() for file in files), title)
    short = [_table_name(title) for title in found.values()]
    names = (
        f"{name}_{plain_name(files[0].parent.name, 'in')}" if short.count(name) > 1 else name
        for name, files in zip(short, found, strict=True)
    )
    return dict(zip(distinct_names(names), map(list, found), strict=True))


def files_at(location: str) -> list[Path]:
    """Those that hold a database's data, of whichever kind. They need not exist."""
    path = Path(location)
    if os.path.isdir(path):  # noqa: PTH112 (never raises)
        return [file for _, files in _tables_in(path) for file in files]
    return [path, Path(f"{path}.wal")]


def is_partitioned(files: Sequence[Path]) -> bool:
    """Whether its folders, such as `year=2024`, hold a column's values."""
    return all("=" in file.parent.name for file in files)


def _table_name(title: str) -> str:
    stem = re.sub(r"(?i)(\.(snappy|zstd|gzip|gz|lz4|brotli))?\.(parquet|parq|pq)$", "", title)
    return plain_name(stem, "table") or "data"


def _tables_in(folder: Path) -> Iterator[tuple[str, list[Path]]]:
    """Files are put together only where their layout says so: `sales_v1` and `sales_v2` are no one table."""
    if parts := _parts_of(folder):
        yield folder.resolve().name, parts
        return
    shards = defaultdict(list)
    for path in _entries(folder):
        if path.is_dir():
            parts = _parts_of(path) if os.access(path, os.R_OK | os.X_OK) else []  # Such as lost+found.
            yield from [(path.name, parts)] if parts else []
        elif _has_ending(path) and (shard := _SHARD.fullmatch(path.name)):
            shards[shard["table"]].append(path)
        elif _has_ending(path):
            yield path.name, [path]
    yield from shards.items()


def _parts_of(folder: Path) -> list[Path]:
    """The files of a folder that is one table, or else none."""
    entries = _entries(folder)
    files = [path for path in entries if _has_ending(path)]
    partitions = [path for path in entries if "=" in path.name and path.is_dir()]
    if _has_ending(folder) or (partitions and not files):
        return _files_below(folder)
    numbers = [int(part["number"]) for path in files if (part := _PART.fullmatch(path.name))]
    return files if len(numbers) == len(files) and 0 in numbers else []


def _files_below(folder: Path) -> list[Path]:
    below = (_files_below(path) if path.is_dir() else [path] for path in _entries(folder))
    return [file for files in below for file in files if _has_ending(file)]


def _entries(folder: Path) -> list[Path]:
    """Without the marks and unfinished work that writers of Parquet leave."""
    with reading(folder):
        return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "_")))


def _has_ending(path: Path) -> bool:
    return path.suffix.lower() in PARQUET_ENDINGS
