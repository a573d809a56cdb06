"""From DuckDB's many types to the few that a result holds."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from nl2sql.engines.base import MAX_RESULT_BYTES, Cell
from nl2sql.engines.numbers import exact, real
from nl2sql.engines.statement import VALUE_TOO_LARGE
from nl2sql.errors import QueryError


def in_plain_types(sql: str, types: Sequence[str]) -> str:
    """Other types are fetched as DuckDB writes them, which loses nothing, and which a query can use again."""
    if all(map(_is_plain, types)):
        return sql
    items = [f"#{n}" if _is_plain(kind) else f"CAST(#{n} AS VARCHAR)" for n, kind in enumerate(types, 1)]
    return f"SELECT {', '.join(items)} FROM ({sql}\n)"


def _is_plain(kind: str) -> bool:
    return kind in ("DOUBLE", "VARCHAR", "BLOB") or kind.endswith(("INT", "INTEGER"))


def reader_of(kind: str) -> Callable[[Any], Cell]:
    """It is given no NULL."""
    if kind.startswith(("DECIMAL", "BIGNUM")) and not kind.endswith("]"):
        return exact
    return real if kind == "FLOAT" else _as_it_came


def _as_it_came(value: int | float | str | bytes) -> Cell:
    if isinstance(value, str | bytes) and len(value) > MAX_RESULT_BYTES:
        raise QueryError(VALUE_TOO_LARGE)
    if isinstance(value, bytes):
        return f"x'{value.hex()}'"
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
