"""The tables of `runs.db`. A released step is never edited: a change is a new step at the end."""

import apsw

APPLICATION_ID = int.from_bytes(b"nl2s")

STEPS = [
    f"""
    CREATE TABLE runs (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        started TEXT NOT NULL,
        kind TEXT NOT NULL,
        status TEXT NOT NULL,
        question TEXT NOT NULL,
        sql TEXT,
        record TEXT NOT NULL
    );
    PRAGMA application_id = {APPLICATION_ID};
    """,
    """
    ALTER TABLE runs ADD COLUMN conditions TEXT;
    CREATE INDEX by_conditions ON runs (conditions) WHERE conditions IS NOT NULL;
    CREATE TABLE judge_replies (prompt_hash TEXT PRIMARY KEY, reply TEXT NOT NULL);
    """,
    """
    ALTER TABLE runs ADD COLUMN mark TEXT;
    CREATE INDEX by_mark ON runs (mark) WHERE mark IS NOT NULL;
    """,
]


def migrate(connection: apsw.Connection) -> None:
    """Apply the missing steps, all or none."""
    if connection.pragma("user_version") == len(STEPS):
        return
    connection.execute("BEGIN IMMEDIATE")
    try:
        # Read again under the write lock: another process may have got here first.
        for step in STEPS[connection.pragma("user_version") :]:
            connection.execute(step)
        connection.pragma("user_version", len(STEPS))
        connection.execute("COMMIT")
    finally:
        if connection.in_transaction:
            connection.execute("ROLLBACK")
