"""From the `database` setting to its engine."""

from pathlib import Path

from nl2sql.databases.base import Database
from nl2sql.databases.sqlite import SQLiteDatabase
from nl2sql.errors import InputError
from nl2sql.settings import is_address


def open_database(location: str, query_seconds: float = 30) -> Database:
    if is_address(location):  # Not repeated in the message: an address may hold a password.
        raise InputError("nl2sql reads SQLite files. Give the path of one, not an address.")
    return SQLiteDatabase(Path(location), query_seconds)
