"""A schema that does not fit the prompt, and tables that are too long to read whole."""

import pytest

import nl2sql
from conftest import LEAGUE, run_sql

FILLER = "".join(
    f"CREATE TABLE ledger_{n} (id INTEGER PRIMARY KEY, name TEXT, amount REAL, note TEXT, entered TEXT);"
    for n in range(300)
)
ITEMS = ", ".join(f"item_{n} TEXT" for n in range(198))
WIDE = f"CREATE TABLE survey (id INTEGER PRIMARY KEY, {ITEMS}, mood TEXT)"


@pytest.fixture
def big(tmp_path, embedded):
    run_sql(tmp_path / "big.sqlite", f"BEGIN; {FILLER} {LEAGUE} {WIDE}; COMMIT")
    with nl2sql.init(tmp_path / "big", tmp_path / "big.sqlite") as made:
        yield made


def given(workspace, model, question):
    model.will_say("SELECT COUNT(*) FROM team")
    model.will_say(*["SELECT COUNT(*) FROM team"] * 5)
    run = workspace.audit(workspace.ask(question, effort="low").run_id)
    assert all(f"\n{table}(" in run.prompt[0].text for table in run.given_tables)
    assert not any(part.is_fixed for part in run.prompt)
    return run.given_tables


def test_tables_come_from_words_values_and_the_keys_between_them(big, model):
    assert {"player", "team", "city"} <= set(given(big, model, "Which players are based in Brazil?"))


def test_tables_come_from_the_users_examples(big, model):
    question = "What did we spend on lunch this spring?"
    assert "ledger_217" not in given(big, model, question)
    big.add("What did we spend on lunch?", "SELECT COUNT(*) FROM ledger_217")
    assert "ledger_217" in given(big, model, question)


def test_a_wide_table_keeps_its_key_and_the_columns_asked_about(big, model):
    columns = given(big, model, "What is the commonest mood in the survey?")["survey"]
    assert {"id", "mood"} <= set(columns)
    assert len(columns) == 24
    assert "176 more columns" in model.prompts[0][0].text


def test_the_actions_find_the_rest_within_bounds(big):
    actions = big._parts.actions
    assert len(actions.run("tables", "").text) < 1400
    assert actions.run("tables", "teams").text == "team, player"
    assert actions.run("schema", "survey").text.endswith("item_197, mood)")


def test_a_schema_that_fits_is_given_whole(league, model):
    model.will_say("SELECT COUNT(*) FROM team")
    assert league.audit(league.ask("How many teams?").run_id).given_tables is None


def test_the_value_index_says_what_it_left_out(league, monkeypatch, caplog):
    monkeypatch.setattr("nl2sql.linking.values.SAMPLED_ROWS", 3)
    for module in ("linking.values", "catalog.database"):
        monkeypatch.setattr(f"nl2sql.{module}.MAX_VALUES_PER_COLUMN", 4)
    monkeypatch.setattr("nl2sql.linking.values.MAX_VALUES", 5)
    league.reindex()
    assert "past the first 3 rows of city, player." in caplog.text
    assert "all but 4 in city.city_name." in caplog.text
    assert "all in city.country, player.id" in caplog.text
    assert league._parts.linker.links("Where are the Comets?")


@pytest.mark.parametrize("effort", ["low", "high"])
def test_checks_that_are_skipped_for_time_are_owned_up_to(league, monkeypatch, effort):
    monkeypatch.setattr("nl2sql.engines.sqlite.engine.SQLiteEngine.is_small", lambda _: False)
    monkeypatch.setattr("nl2sql.answering.pipeline.LARGE_DATA_CHECK_SECONDS", 0)
    league.add("How many goals has Player One?", "SELECT goals FROM player WHERE full_name = 'Player One'")
    answer = league.ask("How many goals has Player One?", effort=effort)
    assert answer.support == ("supported" if effort == "high" else "unverified")
    assert any("skipped" in warning for warning in answer.warnings) == (effort == "low")
