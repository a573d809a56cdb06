"""The choice among queries that disagree, and what the user hears of the others."""

import pytest

import nl2sql
from conftest import query, run_sql
from nl2sql.errors import ReplyError

FILMS = """
CREATE TABLE film (title TEXT, year INTEGER, sex TEXT);
INSERT INTO film VALUES ('A', 1971, 'F'), ('B', 1974, 'M'), ('C', 1979, 'M'),
    ('D', 1985, 'F'), ('E', 1999, 'F');
"""
# A query that does not use `title` is in doubt.
QUESTION = "What share of the film titles of the 1970s were about women?"
SHARE = "SELECT 100.0 * AVG(sex = 'F') FROM film WHERE year >= 1970"
IN_THE_DECADE = f"{SHARE} AND year < 1980"
TEAMS = "SELECT team_name FROM team"


@pytest.fixture
def films(tmp_path, embedded):
    run_sql(tmp_path / "films.sqlite", FILMS)
    with nl2sql.init(tmp_path / "films", tmp_path / "films.sqlite") as made:
        yield made


def rivals(answer):
    return [other.answer for other in answer.alternatives]


@pytest.mark.parametrize("can_fork", [False, True])
@pytest.mark.parametrize(
    "others",
    [
        [IN_THE_DECADE, IN_THE_DECADE],
        [f"{SHARE} AND year <= 1979", f"{SHARE} AND year BETWEEN 1970 AND 1979"],
        [
            IN_THE_DECADE.replace("100.0 * AVG(sex = 'F')", f"ROUND(100.0 * AVG(sex = 'F'), {n})")
            for n in (1, 2)
        ],
    ],
    ids=["repeated", "reworded", "rounded"],
)
def test_one_tidy_query_does_not_beat_several_that_agree(films, model, others, can_fork):
    model.can_fork = can_fork
    model.will_say(IN_THE_DECADE, *others, f"{SHARE} AND title IS NOT NULL")
    answer = films.ask(QUESTION)
    assert answer.rows == [[pytest.approx(100 / 3)]]
    assert answer.warnings == [
        "The queries disagree: 1 of 4 gave another result. Check which reading answers the question."
    ]
    [other] = answer.alternatives
    assert (other.sql, other.rows, other.answer) == (f"{SHARE} AND title IS NOT NULL", [[60]], "60%")
    assert "Only where ‘title’ is not empty, instead of ‘year’ is before 1980." in other.difference


def test_a_query_that_the_model_ends_on_has_one_vote(league, model):
    model.stands_by_its_words = False
    model.will_say(
        query("SELECT AVG(goals) FROM player"), "Final Answer: 4.25", "SELECT AVG(height) FROM player"
    )
    answer = league.ask("What is the mean height?")
    assert answer.rows == [[1.75]]
    assert "1 of 2 gave another result" in answer.warnings[0] and rivals(answer) == ["4.25"]


def test_queries_that_only_echo_the_question_have_no_vote(league, model):
    echo = "SELECT DISTINCT country FROM city WHERE country = 'UK'"
    model.will_say(echo, echo, "SELECT city_name FROM city WHERE country = 'UK'")
    assert league.ask("What lies in the country UK?").rows == [["Leeds"]]


def test_a_fault_that_all_share_does_not_hide_a_rival(league, model):
    model.will_say(*[TEAMS] * 4, f"{TEAMS} WHERE id = city_id + 1", TEAMS)
    model.can_fork = True
    assert "Red Foxes" in rivals(league.ask("Which teams have a budget above 50?", effort="high"))[0]


def test_faulty_queries_neither_outvote_nor_rival_a_sound_one(league, model):
    model.can_fork = True
    model.will_say(TEAMS, TEAMS, "SELECT shoe FROM team", f"{TEAMS} WHERE budget > 50")
    answer = league.ask("Which teams have a budget above 50?")
    assert (len(answer.rows), answer.warnings) == (2, [])


@pytest.mark.parametrize(
    ("other", "is_rival"),
    [
        (f"{TEAMS} ORDER BY team_name", False),
        ("SELECT budget, team_name FROM team", False),
        (f"{TEAMS} WHERE id < city_id", True),
        ("SELECT city_name FROM city", True),
    ],
)
def test_another_order_or_a_further_column_is_no_other_result(league, model, other, is_rival):
    model.will_say(*[TEAMS] * 4, other)
    assert bool(rivals(league.ask("List the teams", effort="high"))) == is_rival


def test_figures_that_are_paired_otherwise_are_another_result(league, model):
    model.will_say(*["SELECT id, id + 1 FROM team"] * 4, "SELECT id, 5 - id FROM team")
    assert "1: 4; 2: 3; 3: 2" in rivals(league.ask("List the teams", effort="high"))[0]


def test_a_long_rival_is_told_by_a_row_that_differs(league, model):
    model.will_say(*[TEAMS] * 4, "SELECT a.id * 10 + b.id FROM player a CROSS JOIN player b ORDER BY 1")
    assert "16 rows, such as 11" in rivals(league.ask("List the teams", effort="high"))[0]


@pytest.mark.parametrize("can_fork", [False, True])
@pytest.mark.parametrize(
    "later",
    [
        [f"SELECT shoe_{n} FROM city" for n in range(6)],
        ["SELECT shoe FROM city"] * 6,
        ["Final Answer: 99"] * 6,
        [ReplyError("The server gave an empty reply.")],
    ],
    ids=["fails", "stuck", "no query", "no reply"],
)
def test_the_first_query_is_still_a_candidate_when_the_restart_fails(workspace, model, later, can_fork):
    workspace.add("How many cities are there now?", "SELECT count(*) FROM city")
    workspace.add("How many rivers are there?", "SELECT count(*) FROM river")
    first = "SELECT count(*) FROM city WHERE population > 500000 LIMIT 5"  # The limit puts it in doubt.
    model.can_fork = can_fork
    model.will_say(first, *later)
    answer = workspace.ask("How many cities are there?")
    assert len(model.prompts[1]) > len(model.prompts[0])
    assert (answer.status, answer.sql, answer.answer) == ("answered", first, "3")
