"""What every engine promises. Each test runs on SQLite, PostgreSQL and DuckDB."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

from conftest import ATLAS
from nl2sql.catalog.keys import find_keys
from nl2sql.engines.opening import open_engine
from nl2sql.errors import QueryError, UnknownTableError, WriteRefusedError

pytest_plugins = ["every_engine"]

MORE = """
CREATE TABLE "Sales 2024" ("unitPrice" REAL, "say ""hi\""" TEXT, secret_note TEXT);
INSERT INTO "Sales 2024" VALUES (2.5, 'a;b', 'x'), (NULL, 'café', 'y');
CREATE VIEW texan AS SELECT city_name FROM city WHERE state_name = 'texas';
CREATE VIEW first_texan AS SELECT min(city_name) AS first FROM texan;
CREATE TABLE visit (year INTEGER, day INTEGER, PRIMARY KEY (year, day));
CREATE TABLE stop (year INTEGER, day INTEGER, FOREIGN KEY (year, day) REFERENCES visit);
"""
SYNONYMS = {"VARCHAR": "TEXT", "FLOAT": "REAL"}
ENDLESS = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) SELECT {} FROM n"


@pytest.fixture
def database(engine):
    engine.run(ATLAS + MORE)
    with closing(open_engine(engine.location)) as opened:
        yield opened


def rows(database, sql):
    return database.execute(sql).fetch(100).rows


def failure(database, sql, shown=None):
    with pytest.raises(QueryError) as raised:
        list(database.execute(sql, shown).rows)
    return raised.value


def test_tables_come_with_their_keys(database):
    tables = {table.name: table for table in database.tables()}
    assert set(tables) == {"state", "city", "river", "Sales 2024", "texan", "first_texan", "visit", "stop"}
    assert {name for name, table in tables.items() if table.is_view} == {"texan", "first_texan"}
    assert [
        (c.name, SYNONYMS.get(c.type, c.type.upper()), c.primary_key) for c in tables["state"].columns[:3]
    ] == [
        ("state_name", "TEXT", True),
        ("capital", "TEXT", False),
        ("area", "REAL", False),
    ]
    assert sorted(len(key.pairs) for key in find_keys(database.tables())) == [1, 2]
    assert tables["city"].column("STATE_NAME").references == "state.state_name"


def test_honest_queries_run(database):
    for sql, expected in {
        "SELECT count(*), sum(population), avg(length) FROM city, river": [[8, 8901064, 1194.5]],
        "SELECT 'DROP TABLE city; --', '100%', '%s'": [["DROP TABLE city; --", "100%", "%s"]],
        '-- a "comment"; it\'s fine\nSELECT 1 /* delete; */; -- done': [[1]],
        'SELECT unitprice, "say ""hi""" FROM "sales 2024";;': [[2.5, "a;b"], [None, "café"]],
        'SELECT "CITY_NAME" FROM Texan ORDER BY 1 -- sorted': [["austin"], ["houston"]],
        "VALUES (1, 'a')": [[1, "a"]],
    }.items():
        assert rows(database, sql) == expected


def test_nothing_but_a_read_runs(engine, database):
    for sql in [
        "DELETE FROM city",
        "UPDATE city SET population = 0",
        "INSERT INTO city VALUES ('x', 1, 'ohio') RETURNING *",
        "WITH doomed AS (SELECT 1) DELETE FROM city",
        "DROP TABLE river",
        "CREATE TABLE copied AS SELECT * FROM city",
        "CREATE TEMP TABLE city (city_name TEXT)",
    ]:
        assert isinstance(failure(database, sql), WriteRefusedError), sql
    for sql in [
        "SELECT 1; DELETE FROM city",
        "SELECT 1\0; DELETE FROM city",
        "BEGIN",
        "VACUUM",
        "-- nothing",
    ]:
        failure(database, sql)
    assert engine.run("SELECT count(*), sum(population) FROM city") == [(4, 4450532)]
    assert len(database.tables()) == 8


def test_errors_teach(database):
    for sql, lesson in {
        'SELECT "city_nmae" FROM city': "Closest: city.city_name",
        'SELECT 1 FROM city WHERE state_name = "texas"': "single quotes: 'texas'",
        "SELECT * FROM citys": "Closest: city",
        "SELECT * FROM capital": "It is a column: state.capital",
        "SELECT 'é', capital FROM city": "It exists as: state.capital",
        "SELECT state.capital FROM city": "no table called state in FROM",
        "SELECT getdate() FROM state": "has no function getdate. Use ",
        "SELECT lenght(capital) FROM state": "length",
        "SELECT TOP 3 area FROM state": "LIMIT",
        "SELECT * FROM city WHERE population = MAX(population)": "subquery",
        "SELECT * FROM city WHERE population = ?": "placeholder",
        "SELECT * FROM city WHERE population = $1": "placeholder",
    }.items():
        assert lesson in str(failure(database, sql)), sql
    # The choices come in the order of the engine's own list of tables.
    ambiguous = str(failure(database, "SELECT state_name FROM city, state"))
    assert "state.state_name" in ambiguous and "city.state_name" in ambiguous
    assert isinstance(failure(database, "SELECT * FROM citys"), UnknownTableError)


def test_errors_name_only_what_is_shown(database):
    shown = [replace(t, columns=t.columns[:2]) for t in database.tables() if t.name != "river"]
    for sql, hidden in {
        'SELECT secret_not FROM "Sales 2024"': "secret_note",
        "SELECT * FROM rivr": "river",
    }.items():
        assert hidden in str(failure(database, sql))
        assert hidden not in str(failure(database, sql, shown))


def test_a_result_says_what_it_read(database):
    result = database.execute("WITH river AS (SELECT * FROM texan) SELECT city_name AS n FROM river").fetch(1)
    assert (result.columns, result.tables, result.truncated) == (["n"], ["city", "texan"], True)
    assert database.execute("SELECT count(*) FROM state").fetch(1).tables == ["state"]
    assert database.execute("SELECT 1").fetch(1).tables == []


def test_a_view_is_traced_to_its_columns(database):
    drawn = database.drawn_from("first_texan")
    assert {("texan", "city_name"), ("city", "city_name"), ("city", "state_name")} <= drawn
    assert ("city", "population") not in drawn


def test_short_texts_are_distinct_and_bounded(database):
    assert sorted(database.short_texts("city", "state_name", 5, 10)) == ["ohio", "texas"]
    assert len(list(database.short_texts("city", "state_name", 80, 2))) == 2
    assert list(database.short_texts("city", "population", 80, 10)) == []
    assert sorted(database.short_texts("Sales 2024", 'say "hi"', 80, 10)) == ["a;b", "café"]


def test_an_endless_query_is_stopped_and_the_next_runs(engine):
    engine.run(ATLAS)
    with closing(open_engine(engine.location, query_seconds=0.3)) as database:
        assert "time limit" in str(failure(database, ENDLESS.format("max(x)")))
        assert rows(database, "SELECT 1") == [[1]]


def test_only_the_rows_that_are_wanted_are_fetched(database):
    result = database.execute(ENDLESS.format("x")).fetch(3)
    assert (result.rows, result.truncated) == ([[1], [2], [3]], True)
    assert rows(database, "SELECT 1") == [[1]]


def test_a_half_read_result_disturbs_no_other(database):
    database.execute("SELECT * FROM state")
    with closing(database.execute("SELECT length FROM river ORDER BY 1").rows) as lengths:
        assert next(lengths) == [810]
        with ThreadPoolExecutor(1) as worker:
            assert worker.submit(rows, database, "SELECT count(*) FROM city").result() == [[4]]
        assert list(lengths) == [[1579]]


def test_a_new_table_is_seen_and_changes_the_fingerprint(engine, database):
    before = database.fingerprint()
    assert database.fingerprint() == before
    engine.run("CREATE TABLE lake (name TEXT); INSERT INTO lake VALUES ('erie')")
    assert database.fingerprint() != before
    assert "lake" in [table.name for table in database.tables()]
    assert rows(database, "SELECT * FROM lake") == [["erie"]]
    assert database.is_small()
