"""`examples rename`."""

import json
import random
from pathlib import Path

import pytest

import nl2sql
from conftest import invoke, run_sql, trace_text
from nl2sql.errors import InputError

TABLES = """
CREATE TABLE budget (id INTEGER PRIMARY KEY, category TEXT, spent REAL);
CREATE TABLE trip (id INTEGER PRIMARY KEY, budget_id INTEGER REFERENCES budget, spent REAL, paid REAL);
INSERT INTO budget VALUES (1, 'spent', 5), (2, 'Food', 7), (3, 'Ads', 2);
INSERT INTO trip VALUES (1, 1, 7, 30), (2, 2, 1, 20), (3, 2, 5, 10);
"""
TRACE = """\
Kept by the data desk
---
pinned: false
---
question: How much was spent?
# Mind the unit.
Thought: spent is in dollars.
Action: help budget spent
Observation: budget.spent REAL. Most common values: 'spent' (1 row).
Action: help
Action Input 1: trip
Action Input 2: spent
Action: sql-query
Action Input: SELECT SUM(spent), MAX(category)
# All years.
  FROM budget

Observation: [{"SUM(spent)": 14.0, "MAX(category)": "spent"}]
"""
HELP = """\
tables:
  Budget:  # The plan.
    columns:
      spent: {about: Dollars spent., hidden: false}
      cents:
        expression: spent * 100
  trip:
    columns:
      spent: Also dollars.
      over: {expression: "spent - (SELECT b.spent FROM budget b WHERE b.id = budget_id)"}
"""
QUERIES = [
    "SELECT spent FROM budget WHERE category != 'spent' ORDER BY spent",
    'SELECT "Spent", [spent], budget.`spent` FROM budget',
    "SELECT b.spent, t.spent, paid FROM budget b JOIN trip t ON t.budget_id = b.id",
    "SELECT spent FROM trip WHERE spent IN (SELECT spent FROM budget)",
    "SELECT spent FROM budget WHERE EXISTS (SELECT 1 FROM trip WHERE spent = 7 AND budget.spent < paid - 24)",
    "SELECT -spent AS spent FROM budget ORDER BY spent",
    "SELECT -spent AS paid FROM budget ORDER BY spent",
    "SELECT SUM(spent) AS spent FROM budget WHERE spent > 2",
    "WITH b AS (SELECT spent FROM budget) SELECT MAX(spent) FROM b",
    "WITH b AS (SELECT * FROM budget), c AS (SELECT b.* FROM b) SELECT c.spent FROM c",
    "WITH b(spent) AS (SELECT spent FROM budget) SELECT spent FROM b",
    "WITH budget AS (SELECT spent FROM trip) SELECT spent FROM budget",
    "SELECT spent FROM (SELECT spent * 2 AS spent FROM budget)",
    "SELECT spent FROM (SELECT spent FROM budget UNION SELECT spent FROM trip) ORDER BY 1",
    "SELECT spent FROM budget UNION SELECT spent FROM trip ORDER BY spent",
    "SELECT spent FROM trip UNION SELECT spent FROM budget ORDER BY spent",
    "SELECT spent, category FROM budget JOIN trip USING (spent)",
    "SELECT spent, category FROM trip LEFT JOIN budget USING (spent)",
    "SELECT spent FROM budget a JOIN budget b USING (spent)",
    "SELECT RANK() OVER (ORDER BY spent), 1 AS spent FROM budget",
]


@pytest.fixture
def club(tmp_path, embedded):
    run_sql(tmp_path / "club.sqlite", TABLES)
    with nl2sql.init(tmp_path / "club", tmp_path / "club.sqlite") as made:
        yield made


def alter(workspace, new="paid"):
    run_sql(workspace.settings.database, f'ALTER TABLE budget RENAME spent TO "{new}"')


def fill(workspace):
    (workspace.root / "traces" / "sum.txt").write_bytes(TRACE.replace("\n", "\r\n").encode())
    (workspace.root / "traces" / "trips.txt").write_text(trace_text("Trips?", "SELECT spent FROM trip"))
    (workspace.root / "help.yaml").write_text(HELP)
    checks = [
        {"question": "Most spent?", "sql": f"SELECT MAX(spent) FROM {table}"} for table in ("budget", "trip")
    ]
    (workspace.root / "checks.jsonl").write_text("".join(json.dumps(check) + "\n" for check in checks))
    alter(workspace)
    return files(workspace)


def files(workspace):
    paths = [
        *workspace.root.glob("traces/*.txt"),
        workspace.root / "help.yaml",
        workspace.root / "checks.jsonl",
    ]
    return {path.name: path.read_bytes().decode() for path in paths}


def test_only_that_column_changes_and_the_rest_of_each_file_stays(club):
    before = fill(club)
    result = invoke("-C", club.root, "examples", "rename", "budget.spent", "paid")
    assert "in 1 example, help.yaml, 1 check" in result.stdout
    assert "sum: spent is in dollars." in result.stdout
    trace = (
        TRACE.replace("help budget spent", "help\nAction Input: budget paid")
        .replace("budget.spent", "budget.paid")
        .replace("SUM(spent)", "SUM(paid)")
        .replace("# All years.\n  FROM budget", "  FROM budget\n# All years.")
    )
    assert files(club) == before | {
        "sum.txt": trace.replace("\n", "\r\n"),
        "help.yaml": HELP.replace("spent: {", "paid: {")
        .replace("spent * 100", '"paid * 100"')
        .replace("b.spent", "b.paid"),
        "checks.jsonl": before["checks.jsonl"].replace("MAX(spent) FROM budget", "MAX(paid) FROM budget"),
    }
    assert not any(problem.is_failure for problem in club.check_examples())


@pytest.mark.parametrize("new", ["paid", "Paid out", "order"])
def test_every_query_gives_the_rows_that_it_gave(club, new):
    chance = random.Random(0)
    queries = list(QUERIES)
    for _ in range(60):  # Each as a subquery beside a table that has both names.
        inner = chance.choice([sql for sql in QUERIES if sql.split()[1] in ("spent", "spent,")])
        column = chance.choice(["x.spent", "t.spent", "paid", "x.spent + paid"])
        queries.append(f"SELECT {column} FROM ({inner}) x JOIN trip t ON t.id < 3 ORDER BY {column}")
    for number, sql in enumerate(queries):
        (club.root / "traces" / f"{number:03}.txt").write_text(trace_text(f"Number {number}?", sql))
    before = [run_sql(club.settings.database, sql) for sql in queries]
    alter(club, new)
    club.rename_column("budget", "spent", new)
    after = [club._parts.actions.query(example.sql).rows for example in club.examples()]
    assert [list(map(tuple, rows)) for rows in after] == before


def test_a_dry_run_changes_nothing(club):
    before = fill(club)
    report = invoke("-C", club.root, "examples", "rename", "Budget.Spent", "PAID", "--dry-run", "--json")
    assert (report["examples"], report["new"], report["help"], report["checks"]) == (["sum"], "paid", True, 1)
    assert files(club) == before


def test_a_hidden_column_stays_hidden(club):
    (club.root / "help.yaml").write_text("tables: {budget: {columns: {spent: {hidden: true}}}}")
    alter(club)
    club.rename_column("budget", "spent", "paid")
    assert [column.name for column in club.table("budget").columns] == ["id", "category"]


def test_a_plain_name_can_be_changed_too(club):
    (club.root / "help.yaml").write_text("tables: {budget: {columns: {spent: {name: cost}}}}")
    added = club.add("What did it all cost?", "SELECT SUM(cost), MAX(spent) FROM budget")
    club.rename_column("budget", "cost", "outlay")
    assert club.example(added.id).sql == "SELECT SUM(outlay), MAX(spent) FROM budget"
    assert club.ask(added.question).rows == [[14, 7]]


@pytest.mark.parametrize(
    ("names", "extra", "message"),
    [
        (("budgets", "spent", "paid"), "", "no table budgets. Closest: budget"),
        (("budget", "spent", "piad"), "", "budget has no column piad"),
        (("trip", "spent", "cost"), "", "Rename it in the database first"),
        (("budget", "spent", "paid"), "SELECT 1 FROM budget NATURAL JOIN trip", "odd.txt: its NATURAL JOIN"),
        (("budget", "spent", "paid"), "SELECT spent FROM budget WHERE (", "cannot be parsed"),
    ],
)
def test_a_refusal_changes_nothing(club, names, extra, message):
    (club.root / "traces" / "odd.txt").write_text(trace_text("Odd?", extra or "SELECT 1"))
    before = fill(club)
    with pytest.raises(InputError, match=message):
        club.rename_column(*names)
    assert files(club) == before


@pytest.mark.parametrize("moves", range(3))
def test_a_rename_that_is_cut_short_is_finished_by_the_next_command(club, monkeypatch, moves):
    fill(club)
    real, done = Path.replace, []

    def replace(path, target):
        if len(done) == moves:
            raise KeyboardInterrupt
        done.append(real(path, target))

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(Path, "replace", replace)
        club.rename_column("budget", "spent", "paid")
    assert "cents" in invoke("-C", club.root, "db", "schema", "budget").stdout
    assert ["paid" in text for name, text in sorted(files(club).items())] == [True, True, True, False]
