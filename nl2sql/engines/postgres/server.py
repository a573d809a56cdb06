"""Connections to the server. All work happens in a read-only transaction that is always rolled back."""

import logging
import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from nl2sql.errors import DatabaseError, InputError
from nl2sql.progress import woken_by
from nl2sql.words import one_line

log = logging.getLogger(__name__)

Connection = psycopg.Connection[tuple[Any, ...]]
CONNECT_SECONDS = 10
_LONGEST_TIMEOUT_MS = 2**31 - 1
# A server that vanishes without a word is given up on within a minute.
_DEFAULTS = {
    "fallback_application_name": "nl2sql",
    "keepalives_idle": "20",
    "keepalives_interval": "10",
    "keepalives_count": "3",
    "tcp_user_timeout": "50000",
}
_BEGIN = """BEGIN READ ONLY; SET LOCAL statement_timeout = {}; SET LOCAL DateStyle = ISO;
    SET LOCAL standard_conforming_strings = on; SET LOCAL bytea_output = hex"""
# A session's advisory locks would outlive the rollback.
_END = "ROLLBACK; SELECT pg_catalog.pg_advisory_unlock_all()"


class Server:
    """Each transaction has a connection to itself, so a half-read result or another thread disturbs none."""

    def __init__(self, address: str) -> None:
        self._options = _options(address)
        self._idle: list[Connection] = []
        self._has_connected = False

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def transaction(self, seconds: float) -> Iterator[Connection]:
        milliseconds = math.ceil(min(seconds * 1000, _LONGEST_TIMEOUT_MS))
        connection = self._begun(_BEGIN.format(milliseconds).encode())
        try:
            with woken_by(partial(_cancel, connection)):
                yield connection
        except psycopg.Error as error:
            if connection.closed:
                raise _lost(error) from error
            raise
        finally:
            try:
                connection.execute(_END)
                self._idle.append(connection)
            except psycopg.Error:
                connection.close()

    def _begun(self, begin: bytes) -> Connection:
        """A connection that was dropped while idle has lost nothing, so another takes its place."""
        while True:
            try:
                connection, is_new = self._idle.pop(), False
            except IndexError:
                connection, is_new = self._connect(), True
            try:
                connection.execute(begin)
            except psycopg.Error as error:
                connection.close()
                if is_new:
                    raise _lost(error) from error
            else:
                return connection

    def _connect(self) -> Connection:
        try:
            # Prepared statements would not survive a connection pooler.
            connection = psycopg.connect(autocommit=True, prepare_threshold=None, **self._options)
        except (psycopg.Error, UnicodeError) as error:
            reason = one_line(str(error).partition("\nMultiple connection attempts")[0])
            advice = " The password is read from PGPASSWORD or ~/.pgpass." if "password" in reason else ""
            reason = reason.removeprefix("connection failed: ").rstrip(".?")
            raise DatabaseError(f"Cannot connect to PostgreSQL: {reason}.{advice}") from error
        if not self._has_connected and connection.info.parameter_status("is_superuser") == "on":
            log.warning(
                "The login %s is a superuser, whose queries can reach the server's files and programs. "
                "Use a login that may only SELECT: see docs/databases.md.",
                connection.info.user,
            )
        self._has_connected = True
        return connection


def _options(address: str) -> dict[str, Any]:
    try:
        given = conninfo_to_dict(address)
    except (psycopg.Error, UnicodeError):
        given = None  # libpq's own message would repeat the address.
    # In `postgresql://user:secret/database`, with the host forgotten, the password reads as the port.
    if given is None or not re.fullmatch(r"\d{0,5}(,\d{0,5})*", str(given.get("port", ""))):
        raise InputError(
            "The database's address cannot be read. Write it as postgresql://user@host:5432/database. "
            "A password goes in PGPASSWORD or ~/.pgpass."
        )
    patience = {"connect_timeout": os.environ.get("PGCONNECT_TIMEOUT") or CONNECT_SECONDS}
    return {**_DEFAULTS, **patience, **given, "client_encoding": "UTF8"}


def _cancel(connection: Connection) -> None:
    with suppress(psycopg.Error):
        connection.cancel_safe(timeout=CONNECT_SECONDS)


def _lost(error: psycopg.Error) -> DatabaseError:
    reason = error.diag.message_primary or str(error).partition("\n")[0]
    return DatabaseError(
        f"The connection to PostgreSQL was lost: {reason}. The next question connects again."
    )
