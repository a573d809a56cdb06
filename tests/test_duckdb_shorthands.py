"""SQL that only DuckDB has is checked and put into words like any other."""

import pytest

import nl2sql
from bench_rewrites import run_on_duckdb
from conftest import query
from nl2sql.engines.duckdb.dialect import DUCKDB

PAYMENTS = """
CREATE TABLE payments AS SELECT n AS id, ['North', 'South'][n % 2 + 1] AS region, n * 1.5 AS amount,
    DATE '2020-01-01' + (40 * n)::INT AS paid FROM range(20) AS numbers(n)
"""
SHORTHANDS = {
    "FROM payments WHERE amount > 9": "SELECT * FROM payments WHERE amount > 9",
    "FROM payments SELECT SUM(amount) WHERE amount > 9": "SELECT SUM(amount) FROM payments WHERE amount > 9",
    "FROM (FROM payments) AS own SELECT MAX(paid)": "SELECT MAX(paid) FROM (SELECT * FROM payments) AS own",
    "SELECT `region`, '`x`' FROM `payments`": 'SELECT "region", \'`x`\' FROM "payments"',
    "SELECT SUM(amount), region, 5 FROM payments GROUP BY ALL ORDER BY 1": (
        "SELECT SUM(amount), region, 5 FROM payments GROUP BY 2 ORDER BY 1"
    ),
    "SELECT COUNT(*) FROM payments WHERE strftime('%Y', paid) = '2021'": (
        "SELECT COUNT(*) FROM payments WHERE strftime(paid, '%Y') = '2021'"
    ),
    "SELECT date_part('year', paid + 1)::INT FROM payments": (
        "SELECT EXTRACT(year FROM paid + 1)::INT FROM payments"
    ),
}


@pytest.fixture
def path(tmp_path, embedded):
    run_on_duckdb(path := tmp_path / "payments.duckdb", PAYMENTS)
    return path


@pytest.mark.parametrize("help_text", ["", "tables: {payments: {columns: {id: {hidden: true}}}}"])
def test_a_shorthand_is_read_like_the_sql_that_it_stands_for(path, tmp_path, help_text):
    with nl2sql.init(tmp_path / "work", path) as workspace:
        (workspace.root / "help.yaml").write_text(help_text)
        for short, standard in SHORTHANDS.items():
            assert run_on_duckdb(path, short) == run_on_duckdb(path, standard)
            one, other = (workspace.query(sql) for sql in (short, standard))
            for name in ("sql", "rows", "explanation", "basis", "warnings"):
                assert getattr(one, name) == getattr(other, name)
            assert "SQL" not in one.explanation


def test_a_models_shorthand_is_written_out_too(path, tmp_path, model, monkeypatch):
    monkeypatch.setattr("nl2sql.parts.load_model", lambda *_: model)
    model.will_say(query("FROM payments SELECT SUM(amount) WHERE `region` = 'North'"), "Final Answer: 135")
    with nl2sql.init(tmp_path / "work", path) as workspace:
        answer = workspace.ask("What is the total amount in the North?")
    assert answer.sql == """SELECT SUM(amount) FROM payments WHERE "region" = 'North'"""
    assert (answer.rows, answer.basis.rows) == ([[135]], 10)


@pytest.mark.parametrize("others", ["total * 2, region", "fsum(amount), region", "COUNT(*)"])
def test_groups_are_not_guessed(others):
    sql = f"SELECT SUM(amount) AS total, {others} FROM payments GROUP BY ALL"
    assert DUCKDB.in_standard_sql(sql) == sql


@pytest.mark.parametrize(
    ("figure", "words"),
    [
        ("count_if(amount > 9)", "the number of rows where ‘amount’ is more than 9"),
        ("TRY_CAST(region AS INTEGER)", "‘region’ (read as a whole number), or empty where that fails"),
        ("quarter(paid)", "the quarter (1 to 4) of ‘paid’"),
    ],
)
def test_its_own_functions_have_words(path, figure, words):
    with nl2sql.open(database=path) as workspace:
        assert words in workspace.query(f"SELECT {figure} FROM payments").explanation
