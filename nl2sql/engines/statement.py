"""What every engine refuses, and in the same words."""

from pathlib import Path

from nl2sql.engines.base import MAX_RESULT_BYTES
from nl2sql.errors import DatabaseError, QueryError, TimeLimitError
from nl2sql.files import MEGABYTE
from nl2sql.sql.text import split_first_statement, tokens
from nl2sql.words import as_text

LOCK_WAIT_SECONDS = 3
MAX_SQL_BYTES = MEGABYTE // 10
VALUE_TOO_LARGE = f"The query went past the size limit of {MAX_RESULT_BYTES // MEGABYTE} MB for a value."
ONE_STATEMENT = "Only one statement may run at a time, and nothing was run. Send one SELECT."


def only_statement(sql: str) -> str:
    if len(sql) > MAX_SQL_BYTES:
        raise QueryError(f"The query is longer than the limit of {MAX_SQL_BYTES:,} characters.")
    if "\0" in sql or as_text(sql) != sql:
        raise QueryError("The query holds bytes that are not text.")
    statement, another = split_first_statement(sql)
    if another:
        raise QueryError(ONE_STATEMENT)
    if next(tokens(statement), None) is None:
        raise QueryError("The query is empty. Send one SELECT.")
    return statement


def locked(path: Path) -> DatabaseError:
    return DatabaseError(
        f"{path} is locked by another program. Finish or close its work there, then try again."
    )


def out_of_time(seconds: float) -> TimeLimitError:
    advice = "Check that every join has a condition."
    return TimeLimitError(
        f"The query was stopped at its time limit of {seconds:g} s (query_seconds). {advice}"
    )
