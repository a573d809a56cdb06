from contextlib import closing

import apsw
import pytest

from conftest import ATLAS, run_sql, unwritable
from nl2sql.engines import base
from nl2sql.engines.sqlite import engine as sqlite
from nl2sql.engines.sqlite.engine import SQLiteEngine
from nl2sql.errors import DatabaseError, QueryError

ODDITIES = """
CREATE TABLE "sales-2024 final" ("unit price" REAL, [say "hi"] TEXT);
INSERT INTO "sales-2024 final" VALUES (2.5, 'a;b');
CREATE VIEW texan AS SELECT city_name FROM city WHERE state_name = "texas";
CREATE VIRTUAL TABLE notes USING fts5(body);
INSERT INTO notes VALUES ('the river froze'), ('nothing happened');
CREATE VIRTUAL TABLE old_notes USING fts4(body);
INSERT INTO old_notes VALUES ('the lake froze');
CREATE VIRTUAL TABLE boxes USING rtree(id, low, high);
INSERT INTO boxes VALUES (1, 0, 5);
CREATE TABLE scraped (n INTEGER, text TEXT);
INSERT INTO scraped VALUES (1, 'fine'), (2, CAST(x'636166e9' AS TEXT)), (3, NULL);
CREATE TABLE gone (x); CREATE VIEW broken AS SELECT x FROM gone; DROP TABLE gone;
"""


@pytest.fixture
def database(atlas):
    run_sql(atlas, ODDITIES)
    with closing(SQLiteEngine(atlas)) as opened:
        yield opened


def rows(database, sql):
    return database.execute(sql).fetch(100).rows


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM city",
        "UPDATE city SET population = 0",
        "INSERT INTO city VALUES ('x', 1, 'ohio') RETURNING *",
        "REPLACE INTO state VALUES ('ohio', 'x', 1, 'usa')",
        "WITH doomed AS (SELECT 1) DELETE FROM city",
        "DROP TABLE city",
        "ALTER TABLE city RENAME TO town",
        "CREATE TABLE copy AS SELECT * FROM city",
        "CREATE TEMP TABLE city (city_name)",
        "CREATE TEMP VIEW city AS SELECT 1",
        "VACUUM",
        "VACUUM INTO '{folder}/copy.sqlite'",
        "ATTACH '{folder}/new.sqlite' AS new",
        "ATTACH 'file:{path}?mode=rw' AS again",
        "ATTACH 'file:{path}?mode=rw' AS again; UPDATE again.city SET population = 0",
        "PRAGMA query_only = 0",
        "PRAGMA journal_mode = wal",
        "PRAGMA page_size = 512",
        "PRAGMA writable_schema = 1",
        "UPDATE sqlite_master SET sql = ''",
        "SELECT * FROM pragma_table_info('city')",
        "SELECT load_extension('evil')",
        "SELECT fts3_tokenizer('simple')",
        "INSERT INTO notes(notes) VALUES ('optimize')",
        "SELECT 1; DELETE FROM city",
        "SELECT 1 /* ; */ ; -- hush\nDELETE FROM city",
        "SELECT 1\0; DELETE FROM city",
        "BEGIN IMMEDIATE",
        "ANALYZE",
        "REINDEX",
        "-- nothing",
    ],
)
def test_nothing_but_a_read_runs(database, sql):
    path = database.path
    before = path.read_bytes(), sorted(path.parent.iterdir())
    with pytest.raises(QueryError):
        rows(database, sql.format(path=path, folder=path.parent))
    assert rows(database, "SELECT count(*) FROM city") == [[4]]
    database.close()
    assert (path.read_bytes(), sorted(path.parent.iterdir())) == before


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT REPLACE('1,204', ',', '')", [["1204"]]),
        ("SELECT 'DROP TABLE city; --'", [["DROP TABLE city; --"]]),
        ('-- a "comment"; it\'s fine\nSELECT 1 /* delete; */; -- done', [[1]]),
        (
            "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n LIMIT 2) SELECT x FROM n",
            [[1], [2]],
        ),
        ('SELECT "unit price", "say ""hi""" FROM "sales-2024 final"', [[2.5, "a;b"]]),
        ("SELECT [unit price] FROM `sales-2024 final`;;", [[2.5]]),
        ('SELECT "city_name" FROM texan ORDER BY 1', [["austin"], ["houston"]]),
        ("SELECT body FROM notes WHERE notes MATCH 'river' ORDER BY rank", [["the river froze"]]),
        ("SELECT body FROM old_notes WHERE old_notes MATCH 'lake'", [["the lake froze"]]),
        ("SELECT id FROM boxes WHERE low < 1", [[1]]),
        ("SELECT value FROM json_each('[4, 5]')", [[4], [5]]),
        ("SELECT n, text FROM scraped ORDER BY n DESC -- end", [[3, None], [2, "caf\ufffd"], [1, "fine"]]),
        ("SELECT x'00ff', 1e999", [["x'00ff'", "inf"]]),
    ],
)
def test_honest_queries_run(database, sql, expected):
    assert rows(database, sql) == expected


@pytest.mark.parametrize(
    ("sql", "lesson"),
    [
        ('SELECT "city_nmae" FROM city', "Closest: city.city_name"),
        ('SELECT "nmae" FROM texan', "no column nmae"),
        ('SELECT 1 FROM city WHERE state_name = "texas"', "single quotes: 'texas'"),
        ("SELECT * FROM citys", "Closest: city"),
        ("SELECT * FROM capital", "It is a column: state.capital"),
        ("SELECT capital FROM city", "It exists as: state.capital"),
        ("SELECT state.capital FROM city", "no table called state in FROM"),
        ("SELECT state_name FROM city, state", "state.state_name or city.state_name"),
        ("SELECT YEAR(area) FROM state", "strftime('%Y'"),
        ("SELECT lenght(capital) FROM state", "length"),
        ("SELECT TOP 3 area FROM state", "LIMIT"),
        ("SELECT * FROM city WHERE population = MAX(population)", "subquery"),
        ("SELECT * FROM city WHERE population = ?", "placeholder"),
    ],
)
def test_errors_teach(database, sql, lesson):
    with pytest.raises(QueryError) as raised:
        rows(database, sql)
    assert lesson in str(raised.value)


def test_tables_leave_out_what_cannot_be_asked(database):
    tables = {table.name: table for table in database.tables()}
    assert {"city", "texan", "notes"} <= tables.keys()
    assert not {"broken", "notes_data"} & tables.keys()
    assert tables["city"].column("STATE_NAME").references == "state.state_name"


def test_an_endless_query_is_stopped_and_the_next_runs(atlas):
    database = SQLiteEngine(atlas, query_seconds=0.05)
    with pytest.raises(QueryError, match="time limit"):
        rows(database, "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) SELECT max(x) FROM n")
    assert rows(database, "SELECT 1") == [[1]]


@pytest.mark.parametrize("value", ["zeroblob(900000000)", "randomblob(900000000)", "hex(zeroblob(40000000))"])
def test_a_huge_value_is_refused(database, value):
    with pytest.raises(QueryError, match="size limit"):
        rows(database, f"SELECT {value}")


def test_results_are_truncated_by_rows_and_by_size(database, monkeypatch):
    assert not database.execute("SELECT * FROM city").fetch(4).truncated
    assert database.execute("SELECT * FROM city").fetch(3).truncated
    monkeypatch.setattr(base, "MAX_RESULT_BYTES", 10)
    result = database.execute("SELECT * FROM city").fetch(100)
    assert (len(result.rows), result.truncated) == (1, True)


def test_a_missing_file_is_not_created(tmp_path):
    with pytest.raises(DatabaseError, match="does not exist"):
        SQLiteEngine(tmp_path / "missing.sqlite").tables()
    assert not list(tmp_path.iterdir())


def test_another_kind_of_file_is_named(tmp_path):
    (tmp_path / "data.csv").write_text("a,b\n1,2\n" * 50)
    with pytest.raises(DatabaseError, match="not a SQLite database"):
        SQLiteEngine(tmp_path / "data.csv").tables()


def test_a_locked_file_is_named(atlas, monkeypatch):
    monkeypatch.setattr(sqlite, "LOCK_WAIT_SECONDS", 0)
    with closing(apsw.Connection(str(atlas))) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        with pytest.raises(DatabaseError, match="locked"):
            SQLiteEngine(atlas).tables()


def test_a_path_may_hold_the_characters_of_an_address(tmp_path):
    path = tmp_path / "50% off?mode=rw#1.sqlite"
    run_sql(path, ATLAS)
    assert rows(SQLiteEngine(path), "SELECT count(*) FROM city") == [[4]]


def test_a_wal_database_is_read_in_a_folder_that_cannot_be_written(open_folder):
    run_sql(open_folder / "wal.sqlite", "PRAGMA journal_mode = wal;" + ATLAS)
    with unwritable(open_folder):
        assert rows(SQLiteEngine(open_folder / "wal.sqlite"), "SELECT count(*) FROM city") == [[4]]


def test_rows_in_a_live_wal_are_seen_and_change_the_fingerprint(atlas):
    with closing(apsw.Connection(str(atlas))) as writer:
        writer.pragma("journal_mode", "wal")
        database = SQLiteEngine(atlas)
        before = database.fingerprint()
        assert database.fingerprint() == before
        writer.execute("CREATE TABLE lake (name); INSERT INTO lake VALUES ('erie')")
        assert rows(database, "SELECT * FROM lake") == [["erie"]]
        assert database.fingerprint() != before
