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
    data_changed = not database.has_fingerprint(run.data_fingerprint) or if_same
    found = Verification(holds=False, data_changed=data_changed)
    try:
        now = database.query(run.sql, run.settings["max_rows"])
        if run.whole_result:
            is_same = database.digest(run.sql, ordered=is_ordered(run.sql)) == run.whole_result
        else:
            is_same = now.truncated == run.truncated and same_result(run.sql, run.rows, now.rows)
            found.is_partial = is_same and run.truncated and data_changed is not False
    except QueryError as error:
        found.error = str(error)
        return found
    found.columns, found.rows, found.truncated = now.columns, now.rows, now.truncated
    # A run from before whole results were hashed has only ever promised its recorded rows.
    lacked_time = any(finding.code == "checks_skipped" for finding in run.findings)
    found.holds = is_same and not (found.is_partial and lacked_time)
    return found


def same_result(sql: str, first: list[Row], second: list[Row]) -> bool:
    """The order of rows counts only where the query asks for one."""
    return first == second or (
        not is_ordered(sql) and Counter(map(tuple, first)) == Counter(map(tuple, second))
    )
