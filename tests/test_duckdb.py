"""What is particular to DuckDB: its guards, limits, locks and types. The contract is in test_engines.py."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import duckdb
import psutil
import pytest

import nl2sql
from bench_rewrites import run_on_duckdb
from conftest import invoke, run_sql
from nl2sql.engines.duckdb import process, sources
from nl2sql.engines.opening import open_engine
from nl2sql.errors import DatabaseError, InputError, QueryError, TimeLimitError, WriteRefusedError

STAFF = """
CREATE TABLE staff (name TEXT, pay BIGINT, email TEXT);
INSERT INTO staff VALUES ('One', 123456789, 'hush@one.test'), ('Two', 0, 'hush@two.test');
"""


@pytest.fixture
def file(tmp_path):
    run_on_duckdb(path := tmp_path / "data.duckdb", STAFF)
    return path


@pytest.fixture(params=["duckdb", "parquet"])
def either(request, file):
    if request.param == "parquet":
        run_on_duckdb(file, f"COPY staff TO '{(file := file.with_name('staff.parquet'))}'")
    return file


@pytest.fixture
def opened():
    with ExitStack() as stack:
        yield lambda path, **options: stack.enter_context(closing(open_engine(str(path), **options)))


def rows(database, sql):
    return database.execute(sql).fetch(100).rows


def failure(database, sql):
    with pytest.raises(QueryError) as raised:
        list(database.execute(sql).rows)
    return raised.value


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def workers():
    return [child for child in psutil.Process().children() if "worker.py" in " ".join(child.cmdline())]


def test_nothing_is_written_or_changed(either, opened, tmp_path):
    before, database = files_in(tmp_path), opened(either)
    for sql in [
        f"COPY staff TO '{tmp_path}/out.csv'",
        f"WITH x AS (COPY (SELECT 1) TO '{either}' (FORMAT csv, USE_TMP_FILE false)) SELECT 1",
        "WITH x AS (DELETE FROM staff RETURNING *) SELECT * FROM x",
        "EXPLAIN ANALYZE DELETE FROM staff",
        f"EXPORT DATABASE '{tmp_path}/out'",
        f"ATTACH '{tmp_path}/new.duckdb'",
        "CREATE TEMP TABLE staff AS SELECT 1",
        "CREATE TEMP MACRO lower(x) AS 'shadowed'",
        "DROP VIEW staff",
        "SET enable_external_access = true",
        "PRAGMA enable_profiling",
        "INSTALL httpfs",
        "LOAD httpfs",
        "CHECKPOINT",
    ]:
        assert isinstance(failure(database, sql), WriteRefusedError), sql
    # Our own reading of this sees one statement, and DuckDB's sees three.
    assert "one statement" in str(failure(database, "SELECT [ '['  , ']' ] ; SELECT 2; --']"))
    assert rows(database, "SELECT lower(name) FROM staff") == [["one"], ["two"]]
    assert files_in(tmp_path) == before


def test_no_other_file_is_read(either, opened, tmp_path):
    (tmp_path / "other.csv").write_text("secret\nhush\n")
    duckdb.execute(f"COPY (SELECT 'hush') TO '{tmp_path}/other.parquet'")
    database, secret = opened(either), [["hush"]]  # noqa: F841 (DuckDB can read a caller's variables)
    for source in [
        f"'{tmp_path}/other.csv'",
        "'other.parquet'",
        f"'{tmp_path}/*.parquet'" if either.suffix == ".duckdb" else f"'{tmp_path}/data.duckdb'",
        f"read_text('{tmp_path}/other.csv')",
        f"read_blob('{either}')",
        f"glob('{tmp_path}/*')",
        "query('FROM read_csv(''other.csv'')')",
        "(SELECT 1) WHERE EXISTS (FROM read_parquet('other.parquet'))",
        "sqlite_scan('other.csv', 't')",
        "enable_logging(storage = 'stdout')",
        "secret",
    ]:
        assert "hush" not in str(failure(database, f"SELECT * FROM {source}")), source


def test_the_engine_itself_is_confined_should_the_guard_be_passed(either, opened, monkeypatch, tmp_path):
    monkeypatch.setattr("nl2sql.engines.duckdb.engine.refuse_all_but_reads", lambda *_: None)
    (tmp_path / "other.csv").write_text("secret\nhush\n")
    database = opened(either)
    for sql in ("FROM read_text('other.csv')", "FROM glob('*')", "FROM sqlite_scan('other.csv', 't')"):
        assert "no other file, address or extension" in str(failure(database, sql)), sql
    names = ["lock_configuration", "enable_external_access", "autoinstall_known_extensions"]
    settings = ", ".join(f"current_setting('{name}')" for name in [*names, "autoload_known_extensions"])
    assert rows(database, f"SELECT {settings}") == [["true", "false", "false", "false"]]


def test_a_view_of_another_file_is_left_out(file, opened, tmp_path):
    (tmp_path / "other.csv").write_text("secret\nhush\n")
    run_on_duckdb(file, f"CREATE VIEW outside AS FROM '{tmp_path}/other.csv'")
    database = opened(file)
    assert [table.name for table in database.tables()] == ["staff"]
    assert "no other file" in str(failure(database, "FROM outside"))
    run_on_duckdb(file, "DROP TABLE staff")
    with pytest.raises(DatabaseError, match="only views that are broken or that read other files"):
        database.tables()


def test_duckdbs_own_ways_to_read_work(file, opened):
    run_on_duckdb(file, "CREATE MACRO paid() AS TABLE FROM staff WHERE pay > 0; CREATE SEQUENCE ids")
    database = opened(file)
    assert rows(database, "FROM staff SELECT name LIMIT 1") == rows(database, "SELECT name FROM paid()")
    assert [row[0] for row in rows(database, "DESCRIBE staff")] == ["name", "pay", "email"]
    assert rows(database, "(FROM range(1)) UNION ALL (FROM unnest([5]))") == [[0], [5]]
    assert rows(database, "PIVOT (SELECT name FROM staff) ON name IN ('One', 'Six')") == [[1, 0]]
    assert "PIVOT must list its values" in str(failure(database, "PIVOT staff ON name"))
    assert isinstance(failure(database, "SELECT nextval('ids')"), WriteRefusedError)


def test_a_call_that_duckdb_cannot_interrupt_is_stopped(file, opened):
    database = opened(file, query_seconds=0.3)
    assert isinstance(failure(database, "SELECT sleep_ms(3600000)"), TimeLimitError)
    assert not workers()
    run_on_duckdb(file, "DELETE FROM staff")  # Its lock went with it.
    assert rows(database, "SELECT count(*) FROM staff") == [[0]]


def test_memory_and_spill_space_are_bounded(file, opened, monkeypatch, tmp_path):
    monkeypatch.setattr(process, "MAX_MEMORY_BYTES", 300_000_000)
    monkeypatch.setattr(tempfile, "tempdir", str(spill := tmp_path / "spill"))
    spill.mkdir()
    sort = "SELECT i, repeat(i::TEXT, 40) AS t FROM range(1500000) AS n(i) ORDER BY hash(i)"
    with closing(opened(file)) as database:
        assert len(rows(database, sort)) == 100  # It does not fit in memory, so it spills.
        # DuckDB does not count this against its own limit.
        uncounted = "SELECT max(length(repeat('x', 20000000 + i::INT))) FROM range(40) AS n(i)"
        assert "limit of 300 MB of memory" in str(failure(database, uncounted))
    monkeypatch.setattr(process, "MAX_SPILL_BYTES", 1_000_000)
    with closing(opened(file)) as database:
        assert "1 MB of temporary files" in str(failure(database, sort))
    assert (list(spill.iterdir()), workers()) == ([], [])


def test_a_huge_value_is_refused(file, opened):
    assert "size limit" in str(failure(opened(file), "SELECT repeat('x', 50000001)"))


def test_an_endless_query_does_not_outlive_nl2sql(file):
    program = (
        "import sys; from nl2sql.engines.opening import open_engine; engine = open_engine(sys.argv[1], 999); "
        "rows = engine.execute('SELECT sleep_ms(3600000)').rows; print(flush=True); next(rows)"
    )
    with subprocess.Popen([sys.executable, "-c", program, file], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        [worker] = psutil.Process(parent.pid).children()
        spill_folder = Path(worker.cmdline()[-1])
        parent.kill()
    deadline = time.monotonic() + 30
    while worker.is_running() and worker.status() != psutil.STATUS_ZOMBIE:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert not spill_folder.exists()


def test_the_users_own_duckdb_can_write_between_questions(file, tmp_path, embedded, model, monkeypatch):
    monkeypatch.setattr(sources, "LOCK_WAIT_SECONDS", 0.2)
    model.replies = ["SELECT COUNT(*) FROM staff"] * 9
    with nl2sql.init(tmp_path / "workspace", file) as workspace:
        assert workspace.ask("How many staff are there?").rows == [[2]]
        workspace._parts.database.query("FROM range(100000), staff", 1)  # Not read to its end.
        with duckdb.connect(file, config={"threads": 3}) as own:
            own.execute("INSERT INTO staff (name) VALUES ('Three')")
            with pytest.raises(DatabaseError, match="locked by another program"):
                workspace._parts.database.query("FROM staff", 1)
        assert workspace.ask("How many staff are there?").rows == [[3]]


def test_rows_that_are_only_in_the_log_are_read(file, opened):
    run_on_duckdb(file, "PRAGMA disable_checkpoint_on_shutdown; INSERT INTO staff (name) VALUES ('Three')")
    before = files_in(file.parent)
    assert Path(f"{file}.wal") in before
    assert rows(opened(file), "SELECT count(*) FROM staff") == [[3]]
    assert files_in(file.parent) == before


@pytest.mark.parametrize("name", ["data.db", "memory.duckdb", "it's 2024.v2.DuckDB"])
def test_a_file_of_any_name_is_opened(file, opened, name):
    assert rows(opened(file.rename(file.with_name(name))), "SELECT count(*) FROM staff") == [[2]]


def test_what_cannot_be_opened_is_named(file, tmp_path, monkeypatch):
    run_sql(tmp_path / "sqlite.duckdb", "CREATE TABLE t (a)")
    (tmp_path / "empty.duckdb").touch()
    for name, cause in {"sqlite": "Cannot read", "empty": "Cannot read", "gone": "does not exist"}.items():
        said = invoke("-C", "new", "init", f"{name}.duckdb", status=1).stderr
        assert cause in said and f"{name}.duckdb" in said
    monkeypatch.setitem(sys.modules, "duckdb", None)
    with pytest.raises(InputError, match=r'pip install "\.\[duckdb\]"'):
        nl2sql.init(tmp_path / "new", file)
    assert sorted(os.listdir()) == ["data.duckdb", "empty.duckdb", "sqlite.duckdb"]  # noqa: PTH208


def test_types(file, opened):
    database = opened(file)
    for sql, cell in {
        "SUM(pay)": 123456789,
        "12.50": 12.5,
        "12345678901234567890.12": "12345678901234567890.12",
        "CAST(0.1 AS FLOAT(4))": 0.1,
        "'inf'::DOUBLE": "inf",
        "1 / 0": None,
        "1 > 0": "true",
        "DATE '2024-03-01'": "2024-03-01",
        "TIMESTAMP_NS '2024-03-01 10:00:00.123456789'": "2024-03-01 10:00:00.123456789",
        "INTERVAL 1 MONTH": "1 month",
        "'\\x00\\xFF'::BLOB": "x'00ff'",
        "[1.5, NULL]": "[1.5, NULL]",
        "{'a': 1}": "{'a': 1}",
    }.items():
        assert rows(database, f"SELECT {sql} FROM staff LIMIT 1 -- one") == [[cell]], sql
    days = "SELECT DATE '2024-03-01' + i::INT AS day FROM range(3) AS n(i) ORDER BY day DESC"
    assert rows(database, days) == [["2024-03-03"], ["2024-03-02"], ["2024-03-01"]]


def test_a_cast_keeps_every_digit(file, embedded):
    with nl2sql.open(database=file) as workspace:
        answer = workspace.query("SELECT CAST(SUM(pay) AS REAL) AS real, (1 / 7000)::numeric FROM staff")
    assert answer.rows == [[123456789, 1 / 7000]]
    assert run_on_duckdb(file, answer.sql) == [(123456789, 1 / 7000)]
    assert (answer.columns[0], "decimal places" in answer.explanation) == ("real", False)


def test_the_same_query_gives_the_very_same_rows(file, opened):
    run_on_duckdb(file, "CREATE TABLE big AS SELECT hash(i) % 50 AS k, i / 7 AS x FROM range(900000) AS n(i)")
    sql = "SELECT k, SUM(x) FROM big GROUP BY k"
    assert len({str(rows(opened(file), sql)) for _ in range(4)}) == 1


def test_schemas_and_reserved_words_are_spelt_out(file, embedded):
    run_on_duckdb(
        file,
        """CREATE SCHEMA old; CREATE TABLE old.staff AS SELECT 'Zero' AS name;
        CREATE TYPE mood AS ENUM ('it''s (fine)', 'poor');
        CREATE TABLE old.ratings AS SELECT 'News' AS "Show", 5 AS "at", 'poor'::mood AS mood;
        INSERT INTO old.ratings VALUES ('Film', 9, 'it''s (fine)');
        COMMENT ON COLUMN old.ratings."at" IS 'The hour.'""",
    )
    with nl2sql.open(database=file) as workspace:
        assert [table.name for table in workspace.schema().tables] == ["ratings", "staff", "old.staff"]
        assert workspace.query('SELECT name FROM "old.staff"').rows == [["Zero"]]
        answer = workspace.query("SELECT show, MOOD FROM ratings WHERE at = 5")
        assert answer.sql == 'SELECT "Show", MOOD FROM old.ratings WHERE "at" = 5'
        assert run_on_duckdb(file, answer.sql) == [("News", "poor")]
        assert "mood VARCHAR" in workspace.schema().table("ratings").describe()
        assert workspace._parts.linker.links("Which were poor?")
        assert "The hour." in workspace._parts.actions.run("help", "ratings at").text


def test_nothing_reaches_a_hidden_column(either, tmp_path, embedded):
    if either.suffix == ".duckdb":
        run_on_duckdb(
            either,
            """CREATE MACRO address() AS (SELECT max(email) FROM staff);
            CREATE MACRO everyone() AS TABLE FROM staff;
            CREATE VIEW by_macro AS SELECT address(); CREATE VIEW by_place AS SELECT #3 FROM staff;
            CREATE VIEW by_text AS FROM query('SELECT em' || 'ail FROM staff');
            CREATE VIEW statistics AS FROM pragma_storage_info('staff');
            CREATE VIEW names AS SELECT name FROM staff""",
        )
    (tmp_path / "help.yaml").write_text("tables: {staff: {columns: {email: {hidden: true}}}}")
    with nl2sql.init(tmp_path, either) as workspace:
        assert {table.name for table in workspace.schema().tables} - {"names"} == {"staff"}
        assert workspace.query("FROM staff LIMIT 1").rows == [["One", 123456789]]
        for sql in [
            *(
                f"SELECT {selected} FROM staff AS s"
                for selected in (
                    *(
                        "COLUMNS('e.*')",
                        "COLUMNS(*)",
                        "* LIKE 'e%'",
                        "#3",
                        "s",
                        "s.to_json()",
                        "s['ema' || 'il']",
                    ),
                    *(
                        "address()",
                        "* EXCLUDE (pay)",
                        "list_value(*COLUMNS(*)::TEXT)",
                        "lower(s)",
                        "s.lower()",
                    ),
                    *("alias(COLUMNS(*))", "typeof(s)", "s.typeof()", "CAST(#3 AS INT)"),
                )
            ),
            "FROM everyone()",
            "FROM by_macro",
            f"FROM '{either}'",
            "SUMMARIZE staff",
            "FROM (DESCRIBE staff)",
            "UNPIVOT staff ON COLUMNS(* EXCLUDE pay)",
            "SELECT name FROM staff PIVOT (count(*) FOR pay IN (0)) WHERE #2 > 'hush@p'",
            "FROM information_schema.columns",
            "SELECT json_serialize_plan('FROM staff')",
        ]:
            try:
                said = str(workspace._parts.database.query(sql, 10))
            except QueryError as error:
                said = str(error)
            assert "hush@one" not in said and "hush@two" not in said and "email" not in said, sql
