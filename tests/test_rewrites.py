"""A rewrite changes only what it means to. scripts/benchmarks/bench_rewrites.py tries many more queries."""

import pytest
from sqlglot import exp

from bench_rewrites import try_many
from conftest import run_sql

pytest_plugins = ["every_engine"]

JOINED = "SELECT name FROM customer JOIN orders ON orders.customer_id = customer.id"
HIDING = "tables: {orders: {columns: {paid: {hidden: true}, total: {name: price}}}}"


def test_random_queries_keep_their_rows(engine):
    tried, faults = try_many(engine.location, engine.run, count=80 if engine.name == "sqlite" else 30, seed=7)
    assert faults == []
    assert {"a wrong join is rebuilt", "a twin that differs", "plain names", "records"} <= set(tried)


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        (f"{JOINED} AND orders.paid = orders.total", [["Ann"]]),
        (f"{JOINED} AND ship_country = customer.country", []),
        ("SELECT name FROM customer, orders WHERE customer_id = customer.id AND ship_country = country", []),
        ("SELECT name FROM customer JOIN orders ON ship_country = country", []),
    ],
)
def test_a_further_condition_of_a_join_is_kept(opened, model, sql, rows):
    model.will_say(sql, sql)
    answer = opened("orders.sql").ask("Which customers?", effort="low")
    assert (answer.sql, answer.rows) == (sql, rows)


def test_rebuilding_a_join_changes_nothing_else(opened, model):
    items = "mod(total + 0.5, 2), CAST(total AS NUMERIC) % 3, concat(name, NULL)"
    items += ", group_concat(name ORDER BY name)"
    model.will_say(f"SELECT {items} FROM customer WHERE paid = total")
    answer = opened("orders.sql").ask("Which customers?", effort="low")
    assert answer.rows == [[0.5, 1, "Ann", "Ann"]]
    assert "mod(orders.total + 0.5, 2), CAST(orders.total AS NUMERIC) % 3, concat(" in answer.sql


def test_a_table_that_is_only_counted_stays_in_a_rebuilt_join(league, model):
    model.will_say("SELECT COUNT(*) FROM player JOIN city ON player.id = city.id WHERE city_name = 'Leeds'")
    assert league.ask("How many players are in Leeds?").rows == [[3]]


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT price FROM orders INDEXED BY by_total", [[10], [20]]),
        ("SELECT COUNT(*) FROM orders AS o INDEXED BY by_total WHERE o.price > 10", [[1]]),
        ("SELECT price FROM orders NOT INDEXED", [[10], [20]]),
        ("VALUES (1)", [[1]]),
        ("WITH a AS (SELECT * FROM b), b AS (SELECT MAX(price) FROM orders) SELECT * FROM a", [[20]]),
        ("WITH c(n) AS (VALUES (1) UNION SELECT n + 1 FROM c WHERE n < 2) SELECT n FROM c", [[1], [2]]),
    ],
)
def test_unusual_queries_run_while_something_is_hidden(opened, tmp_path, sql, rows):
    workspace = opened("orders.sql")
    run_sql(tmp_path / "orders.sqlite", "CREATE INDEX by_total ON orders (total)")
    (workspace.root / "help.yaml").write_text(HIDING)
    assert workspace.query(sql).rows == rows


def test_plain_names_in_a_long_union_take_work_in_step_with_its_length(opened, monkeypatch):
    workspace = opened("orders.sql")
    (workspace.root / "help.yaml").write_text(HIDING)
    database, visits = workspace._parts.database, []
    database.schema()
    children = exp.Expression.iter_expressions
    monkeypatch.setattr(
        exp.Expression, "iter_expressions", lambda *a, **k: visits.append(1) or children(*a, **k)
    )

    def work(parts):
        visits.clear()
        assert (
            len(database.query(" UNION ALL ".join(["SELECT price FROM orders"] * parts), 1000).rows)
            == 2 * parts
        )
        return len(visits)

    assert 0 < work(450) < 11 * work(45)
