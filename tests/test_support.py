"""Answers straight from the store, and what earns `supported`."""

import pytest

from conftest import invoke, query, run_sql, trace_text

CAPITAL = "SELECT capital FROM state WHERE state_name = '{}'"
LARGEST = "SELECT city_name FROM city WHERE state_name = 'texas' ORDER BY population DESC LIMIT 1"
ABOVE = "SELECT city_name FROM city WHERE population > 950000"


def ask_model(workspace, model, question, sql="SELECT count(*) FROM city"):
    model.will_say(query(sql), "Final Answer: Here it is.")
    return workspace.ask(question)


def test_a_stored_question_is_run_afresh_with_no_model_or_embedder(workspace, model, atlas, embedded):
    added = workspace.add("How many cities are there?", "SELECT count(*) FROM city")
    run_sql(atlas, "DELETE FROM city WHERE city_name = 'austin'")
    embedded.clear()
    answer = workspace.ask("how many  CITIES are there")
    assert (answer.sql_source, answer.rows, answer.answer) == ("stored", [[3]], "3")
    assert (answer.support, answer.supported_by, answer.examples[0].id) == ("supported", added.id, added.id)
    assert model.prompts == embedded == []


def test_a_stored_query_that_no_longer_runs_is_left_to_the_model(workspace, model, atlas):
    workspace.add("How many rivers are there?", "SELECT count(mouth) FROM river")
    run_sql(atlas, "ALTER TABLE river DROP COLUMN mouth")
    answer = ask_model(workspace, model, "How many rivers are there?", "SELECT count(*) FROM river")
    assert (answer.sql_source, answer.rows, answer.support) == ("model", [[2]], "unverified")
    assert [(step.source, step.failed) for step in workspace.audit().steps] == [("model", False)]


@pytest.mark.parametrize(
    ("example", "sql", "question", "rows"),
    [
        (
            "What is the capital of texas?",
            CAPITAL.format("texas"),
            "what is the capital of New York",
            [["albany"]],
        ),
        (
            "Which cities have over 950,000 people?",
            ABOVE,
            "Which cities have over 1000000 people?",
            [["houston"]],
        ),
        (
            "Is texas larger than ohio?",
            "SELECT a.area > b.area FROM state a, state b "
            "WHERE a.state_name = 'texas' AND b.state_name = 'ohio'",
            "Is ohio larger than texas?",
            [[0]],
        ),
    ],
)
def test_other_values_are_put_in(workspace, model, example, sql, question, rows):
    added = workspace.add(example, sql)
    answer = workspace.ask(question)
    assert (answer.sql_source, answer.rows, answer.supported_by) == ("adapted", rows, added.id)


@pytest.mark.parametrize(
    ("example", "sql", "question"),
    [
        ("Which city in texas has the most people?", LARGEST, "Which city in ohio has the fewest people?"),
        ("Which city in texas has the most people?", LARGEST, "Which city not in texas has the most people?"),
        ("Which city in texas has the most people?", LARGEST, "Which old city in texas has the most people?"),
        (
            "Which city in texas has the most people?",
            LARGEST,
            "Which city in texas or ohio has the most people?",
        ),
        ("Which city in texas has the most people?", LARGEST, "Which city in narnia has the most people?"),
        ("Which city in texas has the most people?", LARGEST, "Which city in wabash has the most people?"),
        ("Which city in texas has the most people?", LARGEST, "Which city in the ohio has the most people?"),
        ("Which cities have over 950000 people?", ABOVE, "Which cities have under 950000 people?"),
        ("Which cities have over 950000 people?", ABOVE, "Which cities have over -950000 people?"),
        ("Which cities have over 950000 people?", ABOVE, "Which cities have over 2 million people?"),
        ("Which cities have > 950000 people?", ABOVE, "Which cities have < 950000 people?"),
        (
            "Which cities have about 950000 people?",
            f"{ABOVE} AND population < 970000",
            "Which cities have about 5 people?",
        ),
        (
            "Name a state with 1 city",
            "SELECT state_name FROM city GROUP BY 1 HAVING count(*) = 1 LIMIT 1",
            "Name a state with 2 city",
        ),
        ("Capital of texas?", "SELECT capital FROM state WHERE area > 600000", "Capital of ohio?"),
    ],
)
def test_another_question_is_not_adapted_or_supported(workspace, model, example, sql, question):
    workspace.add(example, sql)
    answer = ask_model(workspace, model, question, sql)
    assert (answer.sql_source, answer.support, answer.supported_by) == ("model", "unverified", None)


def test_examples_that_disagree_leave_it_to_the_model(workspace, model):
    workspace.add("How big is texas?", "SELECT area FROM state WHERE state_name = 'texas'")
    workspace.add("How big is new york?", "SELECT sum(population) FROM city WHERE state_name = 'new york'")
    answer = ask_model(
        workspace, model, "How big is ohio?", "SELECT area FROM state WHERE state_name = 'ohio'"
    )
    assert (answer.sql_source, answer.support) == ("model", "unverified")


@pytest.mark.parametrize(
    ("question", "sql", "support"),
    [
        ("Tell me the capital of Ohio", CAPITAL.format("ohio"), "supported"),
        ("Give the main town of Ohio", CAPITAL.format("ohio"), "supported"),
        ("Give the old capital of Ohio", CAPITAL.format("ohio"), "unverified"),
        ("Tell me the capital of Ohio", CAPITAL.format("texas"), "unverified"),
        ("Tell me the capital of Ohio", "SELECT area FROM state WHERE state_name = 'ohio'", "unverified"),
    ],
)
def test_the_models_query_is_supported_by_words_that_examples_use_for_it(
    workspace, model, question, sql, support
):
    workspace.add("What is the capital of texas?", CAPITAL.format("texas"))
    workspace.add("What is the main town of new york?", CAPITAL.format("new york"))
    assert ask_model(workspace, model, question, sql).support == support


@pytest.mark.parametrize(
    "options", [{"retrieval": "none"}, {"retrieval": "static"}, {"k": 0}, {"tags": ["x"]}]
)
def test_an_example_that_is_not_to_be_used_is_not_run(workspace, model, options):
    workspace.add("How many rivers are there?", "SELECT count(*) FROM river")
    model.will_say("SELECT count(*) FROM river")
    answer = workspace.ask("How many rivers are there?", **options)
    assert (answer.sql_source, answer.support) == ("model", "unverified")


def test_starters_and_unreviewed_examples_earn_nothing(workspace, model, traces):
    answer = ask_model(workspace, model, "How many cities are there?", "SELECT COUNT(*) FROM city")
    assert (answer.examples[0].similarity, answer.examples[0].sql) == (1, answer.sql)
    assert (answer.sql_source, answer.support) == ("model", "unverified")
    (traces / "a.txt").write_text(trace_text("How many cities are there?", answer.sql, "tags: [unreviewed]"))
    assert ask_model(workspace, model, "How many cities are there?", answer.sql).support == "unverified"


def test_an_example_behind_a_wrong_answer_earns_nothing_until_it_is_edited(workspace, cli, traces):
    (traces / "capital.txt").write_text(trace_text("Capital of texas?", CAPITAL.format("texas")))
    run_id = workspace.ask("Capital of ohio?").run_id
    assert cli("runs", "mark", run_id, "wrong", "--json")["example"] == "capital"
    assert (workspace.audit(run_id).mark, workspace.runs()[0].mark) == ("wrong", "wrong")
    doubted = workspace.ask("Capital of texas?")
    assert (doubted.support, "examples edit capital" in doubted.warnings[0]) == ("unverified", True)

    cli("runs", "mark", run_id, "right")
    assert workspace.ask("Capital of texas?").support == "supported"
    cli("runs", "mark", run_id, "wrong")
    (traces / "capital.txt").write_text(trace_text("Capital of texas?", CAPITAL.format("texas") + " AND 1"))
    assert workspace.ask("Capital of texas?").support == "supported"


def test_an_unverified_answer_shows_the_command_that_corrects_it(workspace, model, cli):
    model.will_say("SELECT count(*) FROM city")
    printed = cli("ask", "How many cities are large?").stdout
    command = printed.partition(' "..."')[0].rpartition("nl2sql ")[2].split()
    printed = invoke(*command, "SELECT count(*) FROM city WHERE population > 1e6").stdout
    invoke(*printed.partition("keep it:  nl2sql ")[2].splitlines()[0].split())
    assert "Supported: your example how-many-cities" in cli("ask", "How many cities are large?").stdout
