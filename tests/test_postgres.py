"""What is particular to PostgreSQL: its escapes from read-only, passwords, connections, names and types."""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import pytest

from conftest import ATLAS, invoke
from nl2sql.engines.opening import open_engine
from nl2sql.errors import DatabaseError, InputError, WriteRefusedError
from nl2sql.progress import Cancellation, CancelledError
from test_engines import failure, rows

pytest_plugins = ["postgres_server"]

NAMES = """
CREATE SCHEMA sales; CREATE SCHEMA "HR";
CREATE TABLE "Users" ("Id" int PRIMARY KEY, "createdAt" date, "Total" int, "user" text, "Änderung" int);
CREATE TABLE orders (id int, "Id2" int); CREATE TABLE sales.orders ("Id" int REFERENCES "Users", tags text[]);
CREATE TABLE "HR".staff (name text, "Name" text);
INSERT INTO "Users" VALUES (1, '2024-01-02', 5, 'ann', 3); INSERT INTO orders VALUES (7, 1);
INSERT INTO sales.orders VALUES (1, '{a}'); INSERT INTO "HR".staff VALUES ('lower', 'upper');
"""
# As written, and as it must run.
RESOLVED = {
    "select  createdAt -- when\nFROM users;": 'select  "createdAt" -- when\nFROM "Users";',
    'SELECT "CREATEDAT", user, änderung FROM "users"': 'SELECT "createdAt", "user", "Änderung" FROM "Users"',
    "SELECT users.id, users.* FROM public.users": 'SELECT "Users"."Id", "Users".* FROM public."Users"',
    'SELECT U.id, "u".user FROM users U': 'SELECT U."Id", "u".user FROM "Users" U',
    "SELECT staff.name FROM staff": 'SELECT staff.name FROM "HR".staff',
    'SELECT "Name" FROM hr.Staff': 'SELECT "Name" FROM "HR".Staff',
    'SELECT "sales.orders".id, "public.orders".id FROM "sales.orders", "public.orders"': (
        'SELECT sales.orders."Id", public.orders.id FROM sales.orders, public.orders'
    ),
    "SELECT SUM(total) AS total FROM users GROUP BY id ORDER BY total, MAX(total)": (
        'SELECT SUM("Total") AS total FROM "Users" GROUP BY "Id" ORDER BY total, MAX("Total")'
    ),
    'SELECT id AS "Key" FROM users ORDER BY key': 'SELECT "Id" AS "Key" FROM "Users" ORDER BY "Key"',
    'SELECT "Total", users.made FROM (SELECT total AS total, createdat AS "Made" FROM users) AS users': (
        'SELECT total, users."Made" '
        'FROM (SELECT "Total" AS total, "createdAt" AS "Made" FROM "Users") AS users'
    ),
    "SELECT id, total FROM (SELECT *, 1 FROM (SELECT id, total::text FROM users) a) b": (
        'SELECT "Id", "Total" FROM (SELECT *, 1 FROM (SELECT "Id", "Total"::text FROM "Users") a) b'
    ),
    "WITH users AS (SELECT id FROM users) SELECT users.id FROM Users": (
        'WITH users AS (SELECT "Id" FROM "Users") SELECT users."Id" FROM Users'
    ),
    'WITH RECURSIVE "N"(X) AS (SELECT id FROM users UNION SELECT x FROM n) SELECT "X" FROM n': (
        'WITH RECURSIVE "N"(X) AS (SELECT "Id" FROM "Users" UNION SELECT x FROM "N") SELECT x FROM "N"'
    ),
    "SELECT id FROM users UNION SELECT id FROM orders ORDER BY id": (
        'SELECT "Id" FROM "Users" UNION SELECT id FROM orders ORDER BY "Id"'
    ),
    "SELECT 1 FROM orders WHERE id IN (SELECT id FROM users WHERE total > id2)": (
        'SELECT 1 FROM orders WHERE id IN (SELECT "Id" FROM "Users" WHERE "Total" > "Id2")'
    ),
    "SELECT id, tags[1] FROM (users JOIN sales.orders USING (id))": (
        'SELECT "Id", tags[1] FROM ("Users" JOIN sales.orders USING ("Id"))'
    ),
    "SELECT t, to_json(users) FROM users, LATERAL (SELECT total AS t) l, generate_series(1, id)": (
        'SELECT t, to_json("Users") FROM "Users", LATERAL (SELECT "Total" AS t) l, generate_series(1, "Id")'
    ),
    "SELECT E'it\\'s; id', $$id; 'x$$, ARRAY['];'], id FROM users": (
        "SELECT E'it\\'s; id', $$id; 'x$$, ARRAY['];'], \"Id\" FROM \"Users\""
    ),
}


def test_names_get_their_schema_and_quotes(postgres):
    postgres.run(NAMES)
    with postgres.opened() as database:
        tables = {table.name: table for table in database.tables()}
        assert list(tables) == ["Users", "public.orders", "sales.orders", "staff"]
        assert tables["sales.orders"].column("id").references == "Users.Id"
        for written, expected in RESOLVED.items():
            result = database.execute(written).fetch(10)
            assert result.sql == expected
            assert len(postgres.run(expected)) == len(result.rows)
            assert database.execute(expected).fetch(10) == result
        assert database.execute("SELECT * FROM orders, staff").fetch(1).tables == ["public.orders", "staff"]
        assert '"sales.orders" has: Id, tags' in str(failure(database, "SELECT tag FROM sales.orders"))
        assert "no table hr.orders" in str(failure(database, "SELECT * FROM hr.orders"))


def test_types_become_cells_that_json_holds(postgres, monkeypatch):
    postgres.run(
        f"""CREATE TYPE mood AS ENUM ('glad'); CREATE DOMAIN price AS numeric(8, 2);
        CREATE TABLE t (a varchar(5), b timestamp, c timestamptz, d mood, e jsonb, f int[], g char(4));
        INSERT INTO t (a, d, e, g) VALUES ('x', 'glad', '"x"', 'ab');
        ALTER DATABASE {postgres.name} SET DateStyle = 'German';
        ALTER DATABASE {postgres.name} SET TimeZone = 0"""
    )
    cells = {
        "12.5::price": 12.5,
        "12345678901234567890123::numeric": 12345678901234567890123,
        "1.8::real": 1.8,
        "'NaN'::numeric": "NaN",
        "'-infinity'::float": "-Infinity",
        "1 = 1": "true",
        "'2024-03-01'::date": "2024-03-01",
        "'infinity'::date": "infinity",
        "'2024-03-01 10:30'::timestamp": "2024-03-01 10:30:00",
        "'2024-03-01 10:30+02'::timestamptz": "2024-03-01 08:30:00+00",
        "interval '1 month 2 days'": "1 mon 2 days",
        """'{"a": [1, "é"]}'::jsonb""": '{"a": [1, "é"]}',
        """'{"a": 1}'::jsonb ? 'b'""": "false",
        "ARRAY['a b', NULL]": '{"a b",NULL}',
        "'\\x00ff'::bytea": "x'00ff'",
        "NULL::int": None,
    }
    with postgres.opened() as database:
        assert rows(database, f"SELECT {', '.join(cells)}") == [list(cells.values())]
        [table] = database.tables()
        types = ["varchar(5)", "timestamp", "timestamptz", "mood", "jsonb", "integer[]", "char(4)"]
        assert [column.type for column in table.columns] == types
        texts = [text for column in table.columns for text in database.short_texts("t", column.name, 9, 9)]
        assert texts == ["x", "glad", "ab"]
        monkeypatch.setattr("nl2sql.engines.postgres.engine.MAX_RESULT_BYTES", 1000)
        assert "size limit" in str(failure(database, "SELECT repeat('x', 1001)"))


def test_only_what_the_login_may_select_is_listed(postgres):
    postgres.run(
        """CREATE TABLE vault (id int PRIMARY KEY);
        CREATE TABLE people (name text, pay int, id int REFERENCES vault);
        CREATE SCHEMA locked; CREATE TABLE locked.people (x int); REVOKE USAGE ON SCHEMA locked FROM reader;
        CREATE MATERIALIZED VIEW unfilled AS SELECT 1 WITH NO DATA;
        REVOKE SELECT ON vault, people FROM reader; GRANT SELECT (name, id) ON people TO reader;
        COMMENT ON TABLE people IS 'The staff.'; COMMENT ON COLUMN people.name IS 'As on the payslip.'"""
    )
    with postgres.opened() as database:
        [people] = database.tables()
        assert (people.name, people.comment) == ("people", "The staff.")
        described = [(c.name, c.comment, c.references) for c in people.columns]
        assert described == [("name", "As on the payslip.", ""), ("id", "", "")]
        assert "may not read" in str(failure(database, "SELECT pay FROM people"))
        postgres.run("GRANT SELECT ON vault TO reader")
        database.fingerprint()
        assert [table.name for table in database.tables()] == ["vault", "people"]


def test_views_partitions_and_heirs_are_traced(postgres):
    postgres.run(
        """CREATE TABLE users (id int, name text, email text);
        CREATE VIEW whole AS SELECT id, to_json(users) FROM users;
        CREATE VIEW joined AS SELECT to_json(j) FROM (users JOIN (SELECT 1 AS id) one USING (id)) AS j;
        CREATE VIEW counted AS SELECT count(*) FROM users;
        CREATE VIEW mailed AS SELECT name FROM users WHERE email IS NOT NULL;
        CREATE MATERIALIZED VIEW kept AS SELECT * FROM mailed;
        CREATE TABLE admins (level int) INHERITS (users);
        CREATE TABLE hits (year int, ip text) PARTITION BY LIST (year);
        CREATE TABLE hits_1 PARTITION OF hits FOR VALUES IN (1);
        CREATE TABLE hits_2 PARTITION OF hits DEFAULT;
        CREATE VIEW early AS SELECT ip FROM hits_1"""
    )
    with postgres.opened() as database:

        def drawn(table):
            return {f"{source}.{column}" for source, column in database.drawn_from(table) if column}

        assert "users.email" in drawn("whole") & drawn("joined")
        assert (drawn("counted"), ("users", "") in database.drawn_from("counted")) == (set(), True)
        assert drawn("kept") == {"mailed.name", "users.name", "users.email", "admins.name", "admins.email"}
        assert drawn("admins") == {"users.id", "users.name", "users.email"}
        assert drawn("hits") == {"hits_1.year", "hits_1.ip", "hits_2.year", "hits_2.ip"}
        assert drawn("early") == {"hits_1.ip", "hits.ip"}
        assert [table.name for table in database.tables() if table.is_materialized] == ["kept"]

        shown = [replace(table, columns=table.columns[:2]) for table in database.tables()]
        sql = "SELECT * FROM users GROUP BY id, name"
        assert "users.email" in str(failure(database, sql))
        assert "email" not in str(failure(database, sql, shown))


def test_errors_teach_the_dialect(postgres):
    postgres.run('CREATE TABLE t (day date, x float, tags text[], doc jsonb, ok bool, n text, "only" int)')
    postgres.run("INSERT INTO t (n) VALUES ('1,204')")
    with postgres.opened() as database:
        for sql, lesson in {
            "SELECT strftime('%Y', day) FROM t": "EXTRACT(YEAR",
            "SELECT ROUND(x, 2) FROM t": "::numeric",
            "SELECT SUM(x > 1) FROM t": "FILTER",
            "SELECT 1 FROM t WHERE tags = 'a'": "= ANY(",
            "SELECT 1 FROM t WHERE doc = 'a'": "->>",
            "SELECT 1 FROM t WHERE ok = 1": "TRUE or FALSE",
            "SELECT 1 FROM t WHERE day LIKE '2024%'": "EXTRACT(YEAR",
            "SELECT 1 FROM t WHERE n IN (1, 2)": "CAST",
            "SELECT n::int FROM t": "Take the number out",
            "SELECT day, count(*) FROM t": "GROUP BY",
            "SELECT only FROM t": 'write "only"',
            "SELECT ROUND(x, 2) FROM t WHERE n ~ '(?i)`'": "::numeric",
            "SELECT `day` FROM t": "double quotes",
            "SELECT 'open FROM t": "never closed",
        }.items():
            assert lesson in str(failure(database, sql)), sql


@pytest.mark.parametrize("login", ["writer", "admin"])
def test_no_known_escape_from_read_only_works(postgres, login):
    postgres.run(ATLAS + "CREATE SEQUENCE tickets")
    file = postgres.server.folder / "escaped"
    insert = "INSERT INTO river VALUES ('x', 1, 'y')"
    with postgres.opened(login) as database:
        for sql in [
            f"WITH added AS ({insert} RETURNING *) SELECT * FROM added",
            "SELECT * INTO copied FROM city",
            "SELECT * FROM city FOR UPDATE",
            "SELECT nextval('tickets')",
            "SET TRANSACTION READ WRITE",
            "RESET transaction_read_only",
            "SELECT set_config('transaction_read_only', NULL, true), nextval('tickets')",
            "SELECT pg_catalog.\"set_config\" /* /* */ */ ('statement_timeout', '0', true)",
            "SELECT set_config('role', 'none', true)",
            f"EXPLAIN ANALYZE {insert}",
            f"DO $$ BEGIN {insert}; END $$",
            f"COPY city TO '{file}'",
            f"COPY city TO PROGRAM 'cat > {file}'",
            "SELECT pg_read_file('PG_VERSION')",
            "SELECT ('PG_VERSION'::text).pg_read_file",
            "SELECT query_to_xml('SELECT lo_create(0)', true, true, '')",
            "SELECT pg_terminate_backend(pg_backend_pid())",
            "SELECT lo_create(0)",
            "SELECT pg_advisory_lock(1)",
        ]:
            assert isinstance(failure(database, sql), WriteRefusedError), sql
        for sql in [
            f"COMMIT; {insert}",
            f"SELECT 1; COMMIT; {insert}",
            f"SELECT 1 /* /* */ ' */; COMMIT; {insert.replace(chr(39), '$$')} --'",
            "SELECT U&\"pg_read_fil\\0065\"('PG_VERSION')",
        ]:
            failure(database, sql)
        assert rows(database, "SELECT count(*), random() < 1, 'lo_create(0)' FROM river") == [
            [2, "true", "lo_create(0)"]
        ]
    assert postgres.run("SELECT is_called, to_regclass('copied') FROM tickets") == [(False, None)]
    assert not file.exists()


def test_what_a_function_does_is_undone(postgres):
    postgres.run(
        """CREATE TABLE t (n int);
        CREATE FUNCTION writes() RETURNS int LANGUAGE sql AS 'INSERT INTO t VALUES (1) RETURNING n';
        CREATE FUNCTION escapes() RETURNS int LANGUAGE plpgsql AS $$ BEGIN
            PERFORM pg_advisory_lock(1), lo_create(0), set_config('transaction_read_only', NULL, true);
            RETURN writes(); END $$;
        CREATE FUNCTION untimed() RETURNS text LANGUAGE sql
            AS $$ SELECT set_config('statement_timeout', '0', false) $$"""
    )
    with postgres.opened("writer", query_seconds=0.3) as database:
        assert isinstance(failure(database, "SELECT writes()"), WriteRefusedError)
        with suppress(WriteRefusedError):  # Newer servers refuse it outright.
            rows(database, "SELECT escapes()")
        left = "SELECT n FROM t UNION SELECT 1 FROM pg_largeobject_metadata"
        assert postgres.run(f"{left} UNION SELECT 1 FROM pg_locks WHERE locktype = 'advisory'") == []
        slow = "SELECT untimed(), pg_sleep(CASE WHEN n = 3000 THEN 5 END) FROM generate_series(1, 3000) AS n"
        assert "time limit" in str(failure(database, slow))
        rows(database, "SELECT untimed()")
        assert "time limit" in str(failure(database, "SELECT pg_sleep(5)"))
        busy = "SELECT 1 FROM pg_stat_activity WHERE usename = 'writer' AND state != 'idle'"
        assert postgres.run(busy) == []


def test_a_superuser_is_warned_of_once(postgres, caplog):
    with postgres.opened() as database:
        database.tables()
    assert not caplog.messages
    with postgres.opened("admin") as database:
        database.tables()
        database.close()
        rows(database, "SELECT 1")
    assert ["superuser" in message for message in caplog.messages] == [True]


def test_a_dropped_connection_is_named_and_the_next_query_connects(postgres):
    drop = (
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = current_database() AND "
    )
    with postgres.opened() as database, ThreadPoolExecutor(1) as worker:
        running = worker.submit(rows, database, "SELECT pg_sleep(20)")
        while not running.done():
            postgres.run(drop + "wait_event = 'PgSleep'")
        with pytest.raises(DatabaseError, match="connection to PostgreSQL was lost"):
            running.result()
        assert rows(database, "SELECT 1") == [[1]]
        assert postgres.run(drop + "usename = 'reader'") == [(True,)]
        assert rows(database, "SELECT 2") == [[2]]

        postgres.server.stop()
        try:
            with pytest.raises(DatabaseError, match=r"Cannot connect to PostgreSQL: .*refused"):
                rows(database, "SELECT 3")
        finally:
            postgres.server.start()
        assert rows(database, "SELECT 4") == [[4]]


def test_another_thread_can_cancel_a_query(postgres):
    cancellation = Cancellation()

    def sleep():
        with cancellation.heeded():
            rows(database, "SELECT pg_sleep(25)")

    with postgres.opened() as database, ThreadPoolExecutor(1) as worker:
        running = worker.submit(sleep)
        while not (
            running.done() or postgres.run("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
        ):
            pass
        cancellation.cancel()
        with pytest.raises(CancelledError):
            running.result(timeout=20)
        assert rows(database, "SELECT 1") == [[1]]


def test_the_password_comes_from_the_usual_places_and_is_kept_nowhere(
    postgres, tmp_path, monkeypatch, embedded
):
    postgres.run(ATLAS)
    address, root = postgres.address_for("guarded"), tmp_path / "workspace"
    assert "PGPASSWORD or ~/.pgpass" in invoke("-C", root, "init", address, status=1).output
    monkeypatch.setenv("PGPASSWORD", "not-" + postgres.password)
    output = invoke("-C", root, "init", address, status=1).output
    assert "authentication failed" in output
    monkeypatch.setenv("PGPASSWORD", postgres.password)
    output += invoke("-C", root, "init", address).output
    monkeypatch.delenv("PGPASSWORD")
    (tmp_path / "pgpass").write_text(f"127.0.0.1:{postgres.server.port}:*:guarded:{postgres.password}\n")
    (tmp_path / "pgpass").chmod(0o600)
    assert invoke("-C", root, "db", "query", "SELECT count(*) FROM city", "--json")["rows"] == [[4]]
    assert postgres.password not in output + str(invoke("-C", root, "audit", "--json"))
    assert not any(
        postgres.password.encode() in file.read_bytes() for file in root.rglob("*") if file.is_file()
    )


def test_an_address_with_a_password_is_refused_and_not_repeated(postgres, tmp_path):
    place = f"127.0.0.1:{postgres.server.port}"
    for address in [
        f"postgresql://me:plum@{place}/db",
        f"postgresql://me:plum/plum?plum#@plum@{place}/db",
        f"postgresql://me%3Aplum@{place}/db",
        f"postgresql://me@{place}/db?password=plum",
        f"postgresql://me@{place}/db?sslmode=disable&%70assword=plum",
        f"postgresql://me@{place}/db?sslpassword=plum",
        f"postgresql://me@{place}/db;Pwd=plum",
        f"postgresql://me@{place}/db?pasword=plum",
        f"postgresql://me@{place}/db?plum",
        "postgresql://127.0.0.1:plum/db",
        f"postgresql:/me:plum@{place}/db",
        f"postgresql//me:plum@{place}/db",
        f"me:plum@{place}/db",
        f"jdbc:postgresql://{place}/db?user=me&password=plum",
        f"mysql://me:plum@{place}/db",
        f"host=127.0.0.1 port={postgres.server.port} password = plum",
    ]:
        output = invoke("-C", tmp_path / "workspace", "init", address, status=1).output
        assert ("PGPASSWORD or ~/.pgpass" in output, "plum" in output) == (True, False), address
        assert not (tmp_path / "workspace").exists()


def test_a_missing_driver_or_another_engine_is_named(postgres, monkeypatch):
    with pytest.raises(InputError, match="SQLite, DuckDB and PostgreSQL"):
        open_engine(postgres.address.replace("postgresql", "mysql"))
    with monkeypatch.context() as patch, pytest.raises(InputError, match=r"pip install .*\[postgres\]"):
        patch.delitem(sys.modules, "nl2sql.engines.postgres.engine", raising=False)
        patch.setitem(sys.modules, "psycopg", None)
        open_engine(postgres.address)


def test_a_numeric_keeps_every_digit(postgres):
    postgres.run(
        """CREATE TABLE t (big numeric(30, 2), fine numeric, n int);
        INSERT INTO t VALUES (12345678901234567.89, 0.123456789012345678901, 1), (0.10, 0, 1), (0, 0, 2)"""
    )
    with postgres.opened() as database:
        assert rows(database, "SELECT big, fine FROM t LIMIT 2") == [
            ["12345678901234567.89", "0.123456789012345678901"],
            [0.1, 0],
        ]
        assert rows(database, "SELECT SUM(fine), AVG(n), SUM(big) / 1 FROM t") == [
            ["0.123456789012345678901", pytest.approx(4 / 3), "12345678901234567.9900"]
        ]
        for selected in ("*", "share * 100 / 100", "MAX(share)"):
            sql = f"SELECT {selected} FROM (SELECT 1.0 / 3 AS share) AS s"
            assert rows(database, sql) == [[pytest.approx(1 / 3)]]
