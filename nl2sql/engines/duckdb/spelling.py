"""Mending what DuckDB would read otherwise than it was meant. The query is shown as it ran."""

from collections.abc import Iterator

from sqlglot import exp

from nl2sql.engines.duckdb.catalog import Catalog
from nl2sql.engines.duckdb.dialect import DUCKDB
from nl2sql.engines.spelling import resolve_names
from nl2sql.sql.positions import Edit, apply_edits
from nl2sql.sql.syntax import parse
from nl2sql.sql.text import tokens

# REAL and FLOAT keep seven digits, so a total of 123,456,789 becomes 123,456,792. The others keep 3 places.
_NARROW_TYPES = {"real", "float", "float4", "numeric", "decimal"}


def respell(sql: str, catalog: Catalog) -> str:
    named = resolve_names(sql, catalog.tables, DUCKDB, catalog.reserved)
    return apply_edits(named, _wide_casts(named))


def _wide_casts(sql: str) -> Iterator[Edit]:
    found = list(tokens(sql))
    texts = ["", *(token[0].lower() for token in found), ""]
    narrow = [
        token
        for token, before, after in zip(found, texts, texts[2:], strict=False)
        if token[0].lower() in _NARROW_TYPES and before in ("as", ":") and after != "("
    ]
    tree = parse(sql, DUCKDB) if narrow else None
    # The parser tells an alias from a type: only a name has a position.
    names = {name.meta.get("start") for name in tree.find_all(exp.Identifier)} if tree else set()
    return ((*token.span(), "DOUBLE") for token in narrow if tree and token.start() not in names)
