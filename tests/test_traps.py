"""Where an engine reads a query otherwise than a person would."""

import pytest

from conftest import invoke

SHOP = """CREATE TABLE t (name TEXT, n INTEGER, at TEXT, flag TEXT, cost TEXT, status TEXT, score INTEGER);
INSERT INTO t VALUES ('Émile', 7, '2023-03-31 18:00', 'TRUE', '$1,200', 'paid', 10),
    ('émile', 2, '2023-03-01 09:00', 'FALSE', '$950', 'late', 'n/a'),
    ('Zoë', 15, '2024-01-05 00:00', 'TRUE', '$3.5K', 'paid', 30),
    ('Ann', NULL, NULL, NULL, NULL, 'late', 2);"""
COUNT = "SELECT COUNT(*) FROM t WHERE "
SCHOOLS = "SELECT COUNT(*) FROM schools WHERE "
TRAPS = [
    ("schools.csv", SCHOOLS + "strftime('%Y', paid_on) = 2023", 3, "text_with_number"),
    ("schools.csv", SCHOOLS + "strftime('%Y', paid_on) > 2022", 3, "text_with_number"),
    ("schools.csv", SCHOOLS + "paid_on = 2023", 3, "part_of_period"),
    ("schools.csv", SCHOOLS + "recipient LIKE '%école%'", 3, "letter_case"),
    ("empty-rate.csv", "SELECT town FROM empty_rate ORDER BY rate LIMIT 1", "Cedar", "nulls_first"),
    (
        "never-ordered.sql",
        "SELECT COUNT(*) FROM customer WHERE id NOT IN (SELECT customer_id FROM orders)",
        2,
        "not_in_null",
    ),
    ("k,paid\na,TRUE\nb,FALSE\nc,TRUE\n", "SELECT COUNT(*) FROM data WHERE paid = 1", 2, "flags_as_text"),
    ("k,paid\na,TRUE\nb,FALSE\nc,TRUE\n", "SELECT COUNT(*) FROM data WHERE paid = TRUE", 2, "flags_as_text"),
    (SHOP, "SELECT SUM(status = 'paid') / COUNT(*) * 100 FROM t", 50, "integer_division"),
    (SHOP, "SELECT (SELECT COUNT(n) FROM t) / (SELECT COUNT(*) FROM t)", 0.75, "integer_division"),
    (SHOP, "WITH s AS (SELECT SUM(n) / 16 AS x FROM t) SELECT x FROM s", 1.5, "integer_division"),
    (SHOP, COUNT + "at <= '2023-03-31'", 2, "part_of_period"),
    (SHOP, COUNT + "at > '2023-03-31'", 1, "part_of_period"),
    (SHOP, COUNT + "at = '2023-03'", 2, "part_of_period"),
    (SHOP, COUNT + "at BETWEEN 2022 AND 2023", 2, "part_of_period"),
    (SHOP, COUNT + "at BETWEEN '2023-03-01 10:00' AND '2023-03-31'", 1, "part_of_period"),
    (SHOP, COUNT + "at <= date('2023-04-01', '-1 day')", 2, "part_of_period"),
    (SHOP, COUNT + "strftime('%m', at) = '3'", 2, "text_with_number"),
    (SHOP, COUNT + "substr(at, 1, 4) IN (2023, 2022)", 2, "text_with_number"),
    (SHOP, "SELECT COUNT(*) FROM (SELECT strftime('%Y', at) y FROM t) WHERE y < 2024", 2, "text_with_number"),
    (SHOP, "SELECT MAX(status) FROM t GROUP BY status HAVING SUM(n) > '20'", "paid", "text_with_number"),
    (SHOP, COUNT + "lower(name) = 'émile'", 2, "letter_case"),
    (SHOP, COUNT + "name COLLATE NOCASE IN ('ZOË', 'ann')", 2, "letter_case"),
    (SHOP, COUNT + "datetime(at) <= '2023-03-31'", 2, "part_of_period"),
    (SHOP, COUNT + "date(at) = 2023", 2, "part_of_period"),
    (SHOP, COUNT + "n NOT IN (7, NULL)", 2, "not_in_null"),
    (SHOP, COUNT + "n = NULL", 1, "equals_null"),
    (SHOP, COUNT + "n + 1 NOT IN (SELECT MAX(n) FROM t GROUP BY name)", 3, "not_in_null"),
    (SHOP, "SELECT SUM(flag) FROM t", 2, "flags_as_text"),
    (SHOP, COUNT + "NOT flag", 1, "flags_as_text"),
    (SHOP, "SELECT SUM(cost) FROM t", 5650, "numbers_as_text"),
    (SHOP, "SELECT name FROM t ORDER BY cost DESC LIMIT 1", "Zoë", "numbers_as_text"),
    (SHOP, "SELECT name FROM t WHERE cost = (SELECT MAX(cost) FROM t)", "Zoë", "numbers_as_text"),
    (SHOP, "SELECT AVG(score) FROM t", 14, "numbers_as_text"),
    (SHOP, COUNT + "score > 20", 1, "numbers_as_text"),
    (
        SHOP,
        "SELECT name FROM (SELECT name, RANK() OVER (ORDER BY n) r FROM t) WHERE r = 1",
        "émile",
        "nulls_first",
    ),
]


@pytest.mark.parametrize(("data", "sql", "right", "code"), TRAPS)
def test_a_models_query_is_replaced_and_a_typed_one_is_warned_of(opened, model, data, sql, right, code):
    workspace = opened(data)
    typed = workspace.query(sql)
    assert (typed.sql, typed.findings[0].code) == (sql, code)
    assert typed.rows != [[right]]
    assert typed.warnings[0].endswith(f"the query gives {right}.")

    model.will_say(sql)
    answer = workspace.ask("?", effort="low", k=0)
    assert answer.rows == [[right]]
    assert code not in [finding.code for finding in answer.findings]
    written, mended = workspace.audit().steps
    assert (written.input, mended.source, mended.input) == (sql, "mended", answer.sql)


def test_a_stored_query_keeps_its_meaning_and_is_not_supported(opened):
    workspace = opened(SHOP)
    added = workspace.add("What share is paid?", "SELECT SUM(status = 'paid') / COUNT(*) FROM t")
    assert added.warnings[0].endswith("the query gives 0.5.")
    answer = workspace.ask("What share is paid?")
    assert (answer.rows, answer.support) == ([[0]], "unverified")
    assert answer.warnings[0].endswith("the query gives 0.5.")


def test_two_traps_that_hide_each_other_are_both_found_and_no_third(opened):
    sql = "SELECT SUM(n) / 3 FROM t WHERE strftime('%Y', at) = 2023 AND name LIKE 'éMILE' AND n > 2 - 1"
    typed = opened(SHOP).query(sql)
    assert [finding.code for finding in typed.findings[:2]] == ["text_with_number", "letter_case"]
    assert "integer_division" not in [finding.code for finding in typed.findings]
    assert typed.warnings[0].endswith("gives 3.")


def test_a_total_beside_a_column_is_worked_out_for_each_value(grants, model):
    model.will_say("SELECT district, SUM(amount) FROM grants")
    assert ["North", 23700] in grants.ask("What is the total for each district?", effort="low").rows
    grouped = grants.query("SELECT recipient, SUM(amount) FROM grants GROUP BY district")
    assert [finding.code for finding in grouped.findings] == ["ungrouped_column"]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT n / 10 * 10, 10 * (n / 10), CAST(n / 2 AS INTEGER) FROM t",
        "SELECT n / 10, COUNT(*) FROM t GROUP BY n / 10",
        "SELECT (n + 2) / 3 AS quarter, COUNT(*) FROM t GROUP BY quarter",
        "WITH q AS (SELECT (n - 1) / 5 + 1 AS band FROM t) SELECT band, COUNT(*) FROM q GROUP BY 1",
        "SELECT n / 4, n % 4, (n / 2) || ' pairs' FROM t",
        COUNT + "n / 5 = 1",
        "SELECT id FROM (SELECT rowid AS id FROM t) ORDER BY id LIMIT 1 OFFSET (SELECT COUNT(*) / 3 FROM t)",
        "SELECT n / 2 FROM t WHERE n = 2 ORDER BY random()",
        "SELECT random() / 7 FROM t",
        "SELECT name FROM t ORDER BY n",
        "SELECT name FROM t ORDER BY n NULLS FIRST LIMIT 1",
        "SELECT name, MAX(n) FROM t",
        COUNT + "at >= '2023-03-31' AND at < '2024'",
        COUNT + "substr(name, 1, 1) != 0 AND flag = 'TRUE' AND cost = '$1,200'",
        "SELECT name FROM t WHERE cost = (SELECT cost FROM t WHERE n = 7)",
    ],
)
def test_what_a_query_means_on_purpose_is_left_alone(opened, model, sql):
    workspace = opened(SHOP)
    model.will_say(sql)
    assert workspace.ask("?", effort="low", k=0).sql == sql


def test_a_trap_past_the_rows_that_are_shown_is_found(opened):
    workspace = opened("n\n" + "2\n" * 1200 + "3\n")
    assert "integer_division" in [one.code for one in workspace.query("SELECT n / 2 FROM data").findings]


def test_a_fault_far_down_a_long_table_is_found(opened):
    workspace = opened(
        """CREATE TABLE t AS
        WITH RECURSIVE c(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM c WHERE i < 200005)
        SELECT iif(i < 200005, 'UK', 'U.K.') AS land, iif(i < 200005, '1', '1,000') AS n FROM c;"""
    )
    invoked = invoke("-C", workspace.root, "db", "query", "SELECT SUM(n) FROM t WHERE land != 'x'", "--json")
    assert invoked["warnings"][0].endswith("gives 201004.")
    assert "also holds 'U.K.' in 1 row" in workspace.query(COUNT + "land = 'UK'").warnings[0]


def test_what_was_not_checked_is_said(opened, monkeypatch):
    workspace = opened(SHOP)
    monkeypatch.setattr("nl2sql.catalog.probes.MAX_READ", 2)
    assert workspace.query("SELECT SUM(cost) FROM t").findings[-1].code == "checks_skipped"
    monkeypatch.setattr("nl2sql.answering.pipeline.CHECK_SECONDS", 0)
    typed = workspace.query(COUNT + "status = 'paid'")
    assert ("skipped" in typed.warnings[0], typed.basis.missing) == (True, None)


@pytest.mark.parametrize("levels", [30, 90, 150])
def test_a_deeply_nested_query_is_answered_and_checked_or_says_that_it_was_not(opened, levels):
    workspace = opened("clubs.csv")
    sql = "SELECT sum(amount) / 8 FROM " + "(SELECT * FROM " * levels + "clubs" + ")" * levels
    typed = workspace.query(sql)
    assert typed.rows == [[254]]
    assert typed.findings[0].code in ("integer_division", "not_checked")


def test_a_long_list_of_names_is_looked_for_in_one_go(opened):
    workspace = opened("name\n" + "".join(f"person {n}\n" for n in range(300)))
    engine, queries = workspace._parts.database.engine, []
    execute = engine.execute
    engine.execute = lambda sql, *rest, **options: queries.append(sql) or execute(sql, *rest, **options)
    names = ", ".join(f"'person {n}'" for n in range(200, 400))
    typed = workspace.query(f"SELECT COUNT(*) FROM data WHERE name IN ({names})")
    assert (typed.rows, len(typed.warnings)) == ([[100]], 5)
    assert typed.warnings[-1].endswith("The same is so in 95 more cases.")
    assert len(queries) < 12


@pytest.mark.parametrize(
    ("where", "is_trap"),
    [
        ("position = 'TE' OR position = 'WR' AND team_id = 2", True),
        ("team_id = 2 AND position = 'TE' OR position = 'WR'", True),
        ("position = 'TE' OR (position = 'WR' AND team_id = 2)", False),
        ("team_id = 1 AND position = 'TE' OR position = 'WR' AND team_id = 2", False),
        ("goals = 1 OR position = 'WR' AND team_id = 2", False),
    ],
)
def test_values_of_one_column_belong_together(league, where, is_trap):
    answer = league.query(f"SELECT COUNT(*) FROM player WHERE {where}")
    assert [finding.message[-9:] for finding in answer.findings if finding.code == "or_and"] == [
        " gives 2."
    ] * is_trap
