"""What every engine refuses before it sees a query."""

from nl2sql.errors import QueryError
from nl2sql.files import MEGABYTE
from nl2sql.sql.text import split_first_statement, tokens
from nl2sql.words import as_text

MAX_SQL_BYTES = MEGABYTE // 10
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
