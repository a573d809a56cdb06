"""The whole product gives the same on SQLite, PostgreSQL, DuckDB and Parquet."""

import json
import threading

import pytest

import nl2sql
from conftest import LEAGUE, invoke, query
from every_engine import ENGINES
from nl2sql.errors import QueryError
from nl2sql.examples.example import BUILTIN_FOLDER, builtin_examples, read_builtin
from nl2sql.progress import Cancellation

pytest_plugins = ["every_engine"]
pytestmark = pytest.mark.parametrize("engine", [*ENGINES, "parquet"], indirect=True)

GRANTS = """
CREATE TABLE grants (recipient TEXT, region TEXT, amount INTEGER, awarded DATE, contact TEXT, remarks TEXT);
INSERT INTO grants VALUES
    ('Harbour Trust', 'North', 1200, '1998-03-01', 'hush-one', 'Staff: 4'),
    ('Ferry Club', 'North', 301, '2024-03-15', 'hush-two', 'Staff: 10'),
    ('Allotments', 'South', NULL, '2024-07-09', 'hush-three', 'Staff: 7'),
    ('Brass Band', 'South', 50, '2025-01-20', NULL, 'Closed');
"""
HIDING = """
tables:
  grants:
    columns:
      contact: {hidden: true}
      recipient: {name: charity}
      doubled: {expression: amount * 2}
  city: {hidden: true}
"""


@pytest.fixture
def data(engine, tmp_path, embedded):
    engine.run(LEAGUE + GRANTS)
    with nl2sql.init(tmp_path / "workspace", engine.location) as made:
        yield made


def test_the_four_actions(data):
    run = data._parts.actions.run
    assert sorted(run("tables", "").text.split(", ")) == ["city", "game", "grants", "player", "team"]
    assert "amount INTEGER, awarded DATE" in run("schema", "grants").text
    assert "'North' (2 rows)" in run("help", "grants region").text
    assert run("sql-query", "SELECT MIN(awarded) AS first FROM grants").text == '[{"first": "1998-03-01"}]'


def test_a_question_is_linked_mended_answered_and_kept(data, engine, model):
    model.will_say(query("SELECT amount FROM grants WHERE recipient = 'ferry club'"), "Final Answer: 301.")
    answer = data.ask("What amount did the ferry club get?", effort="low")
    assert (answer.rows, engine.run(answer.sql)) == ([[301]], [(301,)])
    instructions, *_, question = (message.text for message in model.prompts[0])
    assert f"{data.schema().dialect.name} queries" in instructions
    assert "grants.recipient = 'Ferry Club'" in question
    assert data.audit(verify=True).verification.holds

    data.add("What amount did Ferry Club get?", answer.sql)
    adapted = data.ask("What amount did Brass Band get?")
    assert (adapted.sql_source, adapted.rows) == ("adapted", [[50]])


def test_every_starter_runs_and_is_put_into_words(data):
    answers = {starter.id: data.query(starter.sql, log=False) for starter in data._parts.retriever.starters()}
    assert [one.explanation for one in answers.values() if "the SQL" in one.explanation] == []
    assert answers["starter:player-share"].rows == [[50.0]]
    assert answers["starter:grants-highest"].rows == [["Harbour Trust"]]
    assert answers["starter:grants-median"].rows == [[301]]
    for table, counts in {"game": {2023: 2, 2024: 1}, "grants": {1998: 1, 2024: 2, 2025: 1}}.items():
        assert {int(year): n for year, n in answers[f"starter:{table}-count-by-year"].rows} == counts


def test_the_built_in_examples_are_true_of_their_database(data, engine):
    dialect = data.schema().dialect
    engine.run(read_builtin(BUILTIN_FOLDER / "database.sql", dialect))
    data.reload()
    for step in (example.trace.steps[-1] for example in builtin_examples(dialect)):
        observed = data._parts.actions.run(step.action, step.input).text
        assert sorted(json.loads(observed), key=str) == sorted(json.loads(step.observation), key=str)


def test_the_checks(data):
    for sql, warning in {
        "SELECT SUM(budget) FROM team JOIN player ON team.id = team_id": "counts 3 rows as 4",
        "SELECT AVG(height) FROM player": "missing in 2 of 4",
        "SELECT full_name FROM player ORDER BY goals DESC LIMIT 1": "tie",
        "SELECT MAX(shirt) FROM player": "letter by letter",
        "SELECT COUNT(*) FROM team WHERE id NOT IN (SELECT amount FROM grants)": "the query gives 3",
        "SELECT id FROM game WHERE played <= '2023-03-31'": "times of day",
        "SELECT id FROM city WHERE country = 'UK'": "also holds",
        "SELECT COUNT(*) FROM grants WHERE region = 'East'": "never holds",
    }.items():
        assert warning in " ".join(data.query(sql, log=False).warnings), sql
    assert data.query("SELECT SUM(goals) FROM team JOIN player ON team.id = team_id").warnings == []


@pytest.mark.parametrize(
    ("question", "sql", "rows"),
    [
        ("What is the lowest grant for?", "recipient FROM grants ORDER BY amount LIMIT 1", [["Brass Band"]]),
        ("Who got most?", "recipient FROM grants ORDER BY amount DESC LIMIT 1", [["Harbour Trust"]]),
        ("How many goals a player?", "SUM(goals) / COUNT(*) FROM player", [[4.25]]),
        ("Who is a club?", "recipient FROM grants WHERE recipient LIKE '%club%'", [["Ferry Club"]]),
        ("What is the top band of amount?", "MAX(amount / 500 * 500) FROM grants", [[1000]]),
    ],
)
def test_a_model_gets_the_same_rows_whatever_the_engines_traps(data, model, question, sql, rows):
    model.replies = [f"SELECT {sql}"] * 9
    assert data.ask(question, effort="low", retrieval="none").rows == rows


def test_an_answer_says_what_it_counted_and_gives_its_records(data):
    answer = data.query("SELECT region, SUM(amount) FROM grants WHERE amount > 60 GROUP BY region")
    assert answer.explanation == (
        "It shows ‘region’ and the total of ‘amount’, with one line for each ‘region’, from grants. "
        "It uses only the rows where ‘amount’ is more than 60."
    )
    assert (answer.rows, answer.basis.rows, answer.basis.of) == ([["North", 1501]], 2, 4)
    assert sorted(row[0] for row in data.audit(rows=True).records.rows) == ["Ferry Club", "Harbour Trust"]
    joined = data.query("SELECT COUNT(*) FROM player JOIN team ON team.id = team_id WHERE budget > 50")
    assert (joined.basis.rows, len(data.audit(rows=True).records.rows)) == (3, 3)


def test_a_clause_is_edited(data):
    run_id = data.query("SELECT COUNT(*) FROM grants").run_id
    for edit, rows, words in [
        ({"clause": "group", "column": "awarded", "how": "decade"}, [[1990, 1], [2020, 3]], "decade"),
        ({"clause": "filter", "column": "awarded", "values": [2024]}, [[2]], "year"),
        ({"clause": "filter", "column": "awarded", "values": ["2024-03"]}, [[1]], "2024-03"),
        ({"clause": "filter", "column": "recipient", "how": "contains", "values": ["BAND"]}, [[1]], "BAND"),
        ({"clause": "measure1", "column": "amount", "how": "median"}, [[301]], "median"),
    ]:
        corrected = data.correct(run_id, edit=edit)
        assert (corrected.rows, words in corrected.explanation) == (rows, True), edit


def test_help_yaml_renames_derives_and_hides(data, model):
    (data.root / "help.yaml").write_text(HIDING)
    assert data.query("SELECT charity, doubled FROM grants WHERE amount = 50").rows == [["Brass Band", 100]]
    assert "hush" not in str(data.query("SELECT * FROM grants").rows)
    for sql in (
        "SELECT contact FROM grants",
        "SELECT 1 FROM grants WHERE contact > 'a'",
        "SELECT * FROM city",
    ):
        with pytest.raises(QueryError, match="There is no"):
            data.query(sql)
    model.replies = ["SELECT COUNT(*) FROM grants"] * 9
    data.ask("How many grants did hush-one in Leeds get?", effort="low")
    assert model.prompts and not {"contact", "city_name"} & set(str(model.prompts).replace(".", " ").split())


def test_doctors_columns_can_be_asked_for(data):
    invoke("-C", data.root, "doctor", "--write")
    assert data.query("SELECT SUM(staff) FROM grants").rows == [[21]]
    assert data.query("SELECT MAX(followers_number), MIN(fee_number) FROM player").rows == [[12000, 537000]]


def test_a_slow_query_is_not_waited_for(data, model):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n, city"
    cancellation, reply = Cancellation(), model.reply
    model.reply = lambda *given, **options: threading.Timer(0.3, cancellation.cancel).start() or reply(*given)
    model.will_say(endless)
    with cancellation.heeded():
        answer = data.ask("How many cities are there?")
    assert answer.reason == "Cancelled."
    assert not any("time limit" in step.observation for step in data.audit().steps)
    assert data.query("SELECT COUNT(*) FROM city").rows == [[4]]
