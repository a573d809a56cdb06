"""help.yaml and `doctor` on PostgreSQL, which has more ways round a hidden column than SQLite has."""

import pytest

import nl2sql
from conftest import invoke
from nl2sql.errors import QueryError

pytest_plugins = ["postgres_server"]

STAFF = """
CREATE SCHEMA hr;
CREATE TABLE hr."Users" (id int PRIMARY KEY, "creatorDescription" text, email text, pay text, began text);
INSERT INTO hr."Users" VALUES (1, 'Hi. Age: 30', 'zebra@secret.test', '$1,200', '14/03/2024'),
    (2, 'Hi. Age: 20', 'yak@secret.test', 'n/a', '1/2/2024'), (3, 'Hi. Age: 25', NULL, '$3.5K', NULL);
CREATE TABLE informers (alias text);
INSERT INTO informers VALUES ('secret.test');
CREATE VIEW whole AS SELECT to_json(u) AS everything FROM hr."Users" AS u;
CREATE MATERIALIZED VIEW kept AS SELECT email AS address FROM hr."Users";
ANALYZE;
"""
NOTES = """
tables:
  users: {columns: {creatorDescription: {name: description}, email: {hidden: true}}}
  informers: {hidden: true}
"""


@pytest.fixture
def staff(postgres, tmp_path, embedded):
    postgres.run(STAFF)
    (tmp_path / "help.yaml").write_text(NOTES)
    with nl2sql.init(tmp_path, postgres.address) as made:
        yield made


def test_doctors_columns_give_sql_that_runs_on_the_server_itself(staff, postgres):
    invoke("-C", staff.root, "doctor", "--write")
    answer = staff.query("SELECT age, pay_number, began_iso, description FROM users ORDER BY id LIMIT 2")
    assert answer.rows == [[30, 1200, "2024-03-14", "Hi. Age: 30"], [20, None, "2024-02-01", "Hi. Age: 20"]]
    assert [row[0] for row in postgres.run(answer.sql)] == [30, 20]


def test_doctor_does_not_take_money_for_text(staff, postgres):
    postgres.run("CREATE TABLE fees (paid money); INSERT INTO fees VALUES (1200), (5)")
    assert "fees" not in [item["table"] for item in invoke("-C", staff.root, "doctor", "--json")["data"]]


def test_a_whole_row_lacks_the_hidden_column(staff):
    assert [table.name for table in staff.schema().tables] == ["Users"]
    for selected in ("*", "u.*", "u", "to_json(u)", "(u).*", "u.to_json", "ROW(u.*)::text", "json_agg(u)"):
        rows = str(staff.query(f'SELECT {selected} FROM hr."Users" AS u').rows)
        assert "Age: 30" in rows
        assert "secret" not in rows
    assert staff.query("SELECT c FROM users AS u(a, b, c) WHERE a = 1").rows == [["$1,200"]]


def test_nothing_else_reaches_what_is_hidden(staff):
    for sql in (
        "SELECT email FROM users",
        "SELECT email(u) FROM users AS u",
        'SELECT U&"\\0065mail" FROM users',
        "TABLE users",
        "SELECT * FROM (TABLE informers) AS t",
        "WITH informers AS (SELECT * FROM informers) SELECT * FROM informers",
        "SELECT * FROM informers, (WITH informers AS (SELECT 1) SELECT 1) AS t",
        "SELECT * FROM ONLY informers",
        "SELECT * FROM whole",
        "SELECT * FROM kept",
        "SELECT histogram_bounds FROM pg_stats",
        "SELECT column_name FROM information_schema.columns",
        "SELECT query_to_xml('SELECT * FROM informers', true, true, '')",
        "SELECT * FROM pg_catalog.\"table_to_xml\"('informers', true, true, '')",
        "SELECT * FROM ts_stat('SELECT to_tsvector(alias) FROM informers')",
    ):
        with pytest.raises(QueryError) as refusal:
            staff.query(sql)
        assert "secret" not in str(refusal.value), sql


def test_a_join_is_proposed_and_kept(postgres, tmp_path, embedded):
    postgres.run(
        "CREATE TABLE port AS SELECT 'P' || md5(n::text) AS code FROM generate_series(1, 30) AS n;"
        "CREATE TABLE trip AS SELECT 'P' || md5((n % 31 + 1)::text) origin FROM generate_series(1, 62) n"
    )
    with nl2sql.init(tmp_path, postgres.address) as made:
        [join] = made.doctor(write=True).joins
        assert "REFERENCES port.code" in made.table("trip").describe()
    assert (join.join, join.unmatched) == ("trip.origin = port.code", 2)
