"""Whether a recorded result still holds."""

from collections import Counter

from nl2sql.catalog.database import Database
from nl2sql.engines.base import Row
from nl2sql.errors import QueryError
from nl2sql.runlog.audit_results import Verification
from nl2sql.runlog.record import Run
from nl2sql.sql.syntax import is_ordered


def verify(run: Run, database: Database) -> Verification:
    assert run.sql
    if_same = False if database.engine.fingerprints_rows else None
    data_changed = database.fingerprint() != run.data_fingerprint or if_same
    try:
        now = database.query(run.sql, run.settings["max_rows"])
    except QueryError as error:
        return Verification(holds=False, data_changed=data_changed, error=str(error))
    return Verification(
        holds=now.truncated == run.truncated and same_result(run.sql, run.rows, now.rows),
        data_changed=data_changed,
        columns=now.columns,
        rows=now.rows,
        truncated=now.truncated,
    )


def same_result(sql: str, first: list[Row], second: list[Row]) -> bool:
    """The order of rows counts only where the query asks for one."""
    return first == second or (
        not is_ordered(sql) and Counter(map(tuple, first)) == Counter(map(tuple, second))
    )
