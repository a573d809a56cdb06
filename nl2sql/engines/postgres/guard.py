"""Calls that a read-only transaction lets through, though they do more than read.

This catches mistakes. It cannot see into a view or a function, so only the login's grants are a boundary.
"""

import re
from collections.abc import Mapping

import sqlglot
from sqlglot import TokenType

from nl2sql.engines.name_errors import READ_ONLY
from nl2sql.errors import QueryError, WriteRefusedError

# Volatile, but with no effect.
_HARMLESS = re.compile(
    r"random(_normal)?|array_(shuffle|sample)|clock_timestamp|timeofday|gen_random_uuid|pg_sleep|pg_\w+_size"
)


def refuse_effects(sql: str, has_effects: Mapping[str, bool]) -> None:
    try:
        found = sqlglot.tokenize(sql, read="postgres")
    except sqlglot.errors.SqlglotError as error:
        raise QueryError("The query has a quote or a comment that is never closed.") from error
    kinds = [None, *(token.token_type for token in found), None]
    for token, before, kind, after in zip(found, kinds, kinds[1:], kinds[2:], strict=False):
        name = token.text.lower()
        if kind == TokenType.IDENTIFIER and sql[token.start] != '"':
            raise QueryError('Write names plainly, without U&"..." escapes.')
        if kind == TokenType.PARAMETER and token.text == "$":
            raise QueryError("The query has a placeholder such as $1. Write the value in its place.")
        # PostgreSQL reads `(x).f` and `x.f` as `f(x)`.
        is_call = after == TokenType.L_PAREN or before == TokenType.DOT
        if is_call and has_effects.get(name) and not _HARMLESS.fullmatch(name):
            raise WriteRefusedError(f"{name}() can do more than read. {READ_ONLY}")
