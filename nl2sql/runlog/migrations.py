"""The tables of `runs.db`. A released step is never edited: a change is a new step at the end."""

import apsw

APPLICATION_ID = int.from_bytes(b"nl2s")

# Each step, under the version that it leads to. The first release had version 4.
STEPS = {
    4: f"""
    PRAGMA application_id = {APPLICATION_ID};
    CREATE TABLE runs (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        started TEXT NOT NULL,
        kind TEXT NOT NULL,
        status TEXT NOT NULL,
        question TEXT NOT NULL,
        sql TEXT,
        record TEXT NOT NULL,
        conditions TEXT,
        mark TEXT
    );
    CREATE INDEX by_conditions ON runs (conditions) WHERE conditions IS NOT NULL;
    CREATE INDEX by_mark ON runs (mark) WHERE mark IS NOT NULL;
    CREATE TABLE judge_replies (prompt_hash TEXT PRIMARY KEY, reply TEXT NOT NULL);
    -- Records are long, so lists and counts are served without reading them.
    CREATE INDEX summaries ON runs (number, kind, status, mark, started, id, question, sql);
    CREATE TABLE uses (
        example TEXT NOT NULL,
        run INTEGER NOT NULL,
        is_eval INTEGER NOT NULL,
        mark TEXT,
        shown INTEGER NOT NULL,
        effect TEXT,
        PRIMARY KEY (example, run)
    ) WITHOUT ROWID;
    CREATE INDEX uses_by_run ON uses (run);
    CREATE VIEW uses_in_records AS
        WITH readable AS NOT MATERIALIZED (
            SELECT number, kind, mark, iif(json_valid(record), record, '{{}}') AS record FROM runs
        )
        SELECT value ->> 'id' AS example, number AS run, kind = 'eval', mark, true, value ->> 'effect'
        FROM readable, json_each(record, '$.examples')
        UNION ALL
        SELECT record ->> '$.rests_on.id' AS support, number, kind = 'eval', mark, false, NULL FROM readable
        WHERE support IS NOT NULL
          AND support NOT IN (SELECT value ->> 'id' FROM json_each(record, '$.examples'));
    CREATE TRIGGER run_added AFTER INSERT ON runs BEGIN
        INSERT INTO uses SELECT * FROM uses_in_records WHERE run = new.number;
    END;
    CREATE TRIGGER run_changed AFTER UPDATE ON runs BEGIN
        DELETE FROM uses WHERE run = old.number;
        INSERT INTO uses SELECT * FROM uses_in_records WHERE run = new.number;
    END;
    CREATE TRIGGER run_removed AFTER DELETE ON runs BEGIN
        DELETE FROM uses WHERE run = old.number;
    END;
    """,
}


def migrate(connection: apsw.Connection) -> None:
    """Apply the missing steps, all or none."""
    if connection.pragma("user_version") == max(STEPS):
        return
    connection.execute("BEGIN IMMEDIATE")
    try:
        # Read again under the write lock: another process may have got here first.
        for version, step in STEPS.items():
            if version > connection.pragma("user_version"):
                connection.execute(step)
        connection.pragma("user_version", max(STEPS))
        connection.execute("COMMIT")
    finally:
        if connection.in_transaction:
            connection.execute("ROLLBACK")
