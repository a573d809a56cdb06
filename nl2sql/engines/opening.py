"""From the `database` setting to its engine."""

import os
import re
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote

from nl2sql.engines.base import Engine
from nl2sql.engines.duckdb.files import PARQUET_ENDINGS, files_at, is_duckdb, is_parquet
from nl2sql.engines.sqlite.engine import SQLiteEngine
from nl2sql.errors import InputError
from nl2sql.settings import is_address

__all__ = ["PARQUET_ENDINGS", "files_at", "is_parquet", "open_engine", "refuse_password"]

# Looser than libpq's reading, which would take the pieces of a mistyped password for a host and a port.
_PASSWORD = re.compile(r"(:(?!//|\\)|://.*:).*@|\b\w*(pass(word|wd)?|pwd|secret)\s*=", re.I | re.DOTALL)


def open_engine(location: str | list[str], query_seconds: float = 30) -> Engine:
    """Only Parquet comes as a list. No message repeats an address, as it may hold a password."""
    location, *others = [location] if isinstance(location, str) else location
    for one in (location, *others):
        refuse_password(one)
    if others or not is_address(location):
        paths = [Path(one) for one in (location, *others)]
        if all(map(is_parquet, paths)) or (not others and is_duckdb(paths[0])):
            return _open_duckdb(paths, query_seconds)
    if others:
        raise InputError("`database` may list only Parquet files, and folders that hold some.")
    if not is_address(location):
        return SQLiteEngine(Path(location), query_seconds)
    scheme, _, rest = location.strip().partition("://")
    if scheme.lower() not in ("postgresql", "postgres"):
        raise InputError(
            "nl2sql reads SQLite, DuckDB and PostgreSQL. Give a file's path, or an address such as "
            "postgresql://user@host:5432/database."
        )
    try:
        from nl2sql.engines.postgres.engine import PostgresEngine
    except ImportError as error:
        raise InputError(
            'PostgreSQL needs psycopg. In the folder of nl2sql\'s source, run: pip install ".[postgres]"'
        ) from error
    return PostgresEngine(f"postgresql://{rest}", query_seconds)


def _open_duckdb(paths: list[Path], query_seconds: float) -> Engine:
    if not find_spec("duckdb"):
        raise InputError(
            'This data needs DuckDB. In the folder of nl2sql\'s source, run: pip install ".[duckdb]"'
        )
    from nl2sql.engines.duckdb.engine import DuckDBEngine

    return DuckDBEngine(paths, query_seconds)


def refuse_password(location: str) -> None:
    """A mistyped address reads as a path, so paths that lead nowhere are checked too."""
    if _PASSWORD.search(unquote(location)) and not os.path.exists(location):  # noqa: PTH110 (never raises)
        raise InputError(
            "The database's address seems to hold a password, which nl2sql never stores. Leave it out, as in "
            "postgresql://user@host:5432/database, and put it in PGPASSWORD or ~/.pgpass."
        )
