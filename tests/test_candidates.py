"""Repair, and the choice among a question's queries."""

import random

import pytest

from conftest import query
from nl2sql.answering.wording import plain_wording
from nl2sql.engines.base import Result

TEAMS = "SELECT team_name FROM team"


def test_a_sound_query_is_the_answer_at_once(league, model):
    model.will_say(f"{TEAMS} WHERE budget > 50")
    answer = league.ask("Which teams have a budget above 50?")
    assert (answer.answer, answer.warnings, len(model.prompts)) == ("Harbour Owls, Red Foxes", [], 1)


def test_after_no_rows_the_model_is_told_what_the_database_holds(league, model):
    model.will_say(
        "SELECT goals FROM player WHERE position = 'receiver'",
        "SELECT goals FROM player WHERE position = 'WR'",
    )
    assert league.ask("List the goals of each receiver").rows == [[7], [1]]
    assert "player.position never holds 'receiver'. Its nearest values are 'WR'" in model.prompts[1][-1].text


@pytest.mark.parametrize("form", [str, query])
@pytest.mark.parametrize(
    ("question", "strict", "looser"),
    [
        ("Which teams have a budget above 900?", "WHERE budget > 900", ""),
        ("Which teams have a budget above 900?", "WHERE budget > 900", "WHERE budget < 900"),
        ("Which teams have a budget above 900?", "WHERE budget > 900", "WHERE budget > 90"),
        ("Which teams are called Wolves?", "WHERE team_name = 'Wolves'", "WHERE team_name = 'Comets'"),
        (
            "Which teams called Comets have a budget above 90?",
            "WHERE team_name = 'Comets' AND budget > 90",
            "WHERE team_name = 'Comets' OR budget > 90",
        ),
    ],
)
def test_a_condition_is_never_dropped_to_get_rows(league, model, form, question, strict, looser):
    model.will_say(form(f"{TEAMS} {strict}"), form(f"{TEAMS} {looser}"), *["Final Answer: Comets."] * 4)
    answer = league.ask(question)
    assert (answer.sql, answer.rows, answer.answer) == (f"{TEAMS} {strict}", [], "No rows match.")
    assert "may be the truth" in answer.warnings[0]


def test_a_value_copied_from_an_example_may_be_dropped(league, model):
    league.add("Which teams have a budget above 900?", f"{TEAMS} WHERE budget > 900")
    model.will_say(f"{TEAMS} WHERE budget > 900", f"{TEAMS} WHERE budget IS NOT NULL")
    assert len(league.ask("Which teams have a budget?").rows) == 3


def test_a_near_value_in_place_of_the_questions_is_pointed_out(league, model):
    model.will_say("SELECT country FROM city WHERE city_name = 'Bristl'")
    assert league.ask("Which country is Bristl in?").warnings == [
        "The data has no 'Bristl', so the query uses 'Bristol'."
    ]


@pytest.mark.parametrize(
    ("question", "misfit", "fit"),
    [
        ("What is the average height?", "SELECT AVG(goals) FROM player", "SELECT AVG(height) FROM player"),
        ("How many teams are there?", TEAMS, "SELECT COUNT(*) FROM team"),
        (
            "Which team has the lowest budget?",
            f"{TEAMS} ORDER BY budget DESC LIMIT 1",
            f"{TEAMS} ORDER BY budget LIMIT 1",
        ),
        (
            "Which team has the lowest budget?",
            "SELECT team_name, budget FROM team LIMIT 1",
            f"{TEAMS} ORDER BY budget LIMIT 1",
        ),
    ],
)
def test_a_query_that_does_not_fit_the_words_gives_way_to_one_that_does(league, model, question, misfit, fit):
    model.will_say(misfit, fit)
    assert league.ask(question).sql == fit
    assert (model.numbers, model.prompts[0]) == ([0, 1], model.prompts[1])
    assert [step.input for step in league.example(league.add(run="last").id).trace.steps] == [fit]


def test_low_effort_draws_no_variants(league, model):
    model.will_say(TEAMS)
    assert league.ask("How many teams are there?", effort="low").sql == TEAMS


@pytest.mark.parametrize("form", [str, query])
def test_high_effort_prefers_the_result_that_most_agree_on(league, model, form):
    counted = ["DISTINCT city_id", "*", "id", "DISTINCT id > 0", "team_name"]
    model.will_say(*(form(f"SELECT COUNT({what}) FROM team") for what in counted), "Final Answer: 3")
    answer = league.ask("How many teams are there?", effort="high")
    assert (answer.rows, model.numbers[:5]) == ([[3]], [0, 1, 2, 3, 4])
    assert [finding.code for finding in answer.findings] == ["rival_result"]
    assert (answer.alternatives[0].difference, answer.alternatives[0].rows) == (
        "Showing the number of different values of ‘city id’, instead of the number of rows.",
        [[2]],
    )


def test_a_model_that_can_fork_is_told_of_a_mistake_only_when_its_variants_fail_too(league, model):
    model.can_fork = True
    model.will_say(*(f"SELECT shoe_{n} FROM team" for n in range(4)), "SELECT shoe_0 FROM team")
    answer = league.ask("List the teams")
    assert model.numbers == [0, 1, 2, 3, 0]
    assert "There is no column shoe_0" in model.prompts[-1][-1].text
    assert (answer.status, "repeat itself" in answer.reason) == ("no_answer", True)


@pytest.mark.parametrize(
    ("columns", "rows", "words"),
    [
        (["n"], [[2024]], "2024"),
        (["n"], [[1 / 3]], "0.33333333"),
        (["n"], [[123456789.25]], "123456789.25"),
        (["low", "high"], [[1, None]], "low: 1, high: NULL"),
        (["name"], [["a, b"], ["c"]], "a, b; c"),
        (["name", "n"], [["a", 1], ["b", 2]], "a: 1; b: 2"),
        (["n"], [[n] for n in range(11)], "The query returned 11 rows."),
    ],
)
def test_a_result_is_worded_without_the_model(columns, rows, words):
    assert plain_wording(Result(columns=columns, rows=rows, truncated=False, tables=[])) == words


def test_no_garbled_query_upsets_the_checks(league, model):
    sound = [starter.sql for starter in league._parts.retriever.starters()]
    odd = "* . , ( ) 1 .5 -1 NULL '' t.* AS x UNION SELECT OVER() DISTINCT / LIMIT OFFSET rowid VALUES IN NOT"
    chance = random.Random(0)
    for _ in range(150):
        words = chance.choice(sound).split()
        others = odd.split() + chance.choice(sound).split()
        at = chance.randrange(1, len(words) + 1)
        words[at : at + chance.randrange(3)] = chance.sample(others, chance.randrange(3))
        model.replies = [" ".join(words)] * 7
        assert league.ask("How many of the top 3 players are in Leeds?").status in ("answered", "no_answer")
