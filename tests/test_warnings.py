"""Queries that run and mislead, each beside its sound twin."""

import pytest

from conftest import query

JOINED = "FROM team JOIN player ON team_id = team.id"


@pytest.mark.parametrize(
    ("sql", "warning"),
    [
        ("SELECT SUM(followers) FROM player", "holds text such as '1,204', which the database misreads"),
        ("SELECT AVG(fee) FROM player", "'$56.7M'"),
        ("SELECT CAST(followers AS INTEGER) FROM player", "'1,204'"),
        ("SELECT SUM(CAST(REPLACE(fee, '$', '') AS REAL)) FROM player", "only partly cleans"),
        ("SELECT id FROM player WHERE followers > 1000", "letter by letter"),
        ("SELECT followers AS f FROM player ORDER BY f", "letter by letter"),
        ("SELECT shirt FROM player ORDER BY 1", "'23' comes before '4'"),
        ("SELECT MAX(shirt) FROM player", "letter by letter"),
        ("SELECT SUM(goals) / COUNT(*) FROM player", "drops the fraction"),
        ("SELECT 100 * (SELECT COUNT(*) FROM city) / COUNT(*) FROM team", "drops the fraction"),
        ("SELECT id FROM city WHERE country = 'UK'", "also holds 'U.K.', 'US/UK'"),
        (
            "SELECT COUNT(*) FROM city WHERE country = 'Brasil'",
            "never holds 'Brasil'. Its nearest values are 'Br",
        ),
        ("SELECT id FROM city WHERE country NOT IN ('brazil')", "never holds 'brazil'"),
        ("SELECT id FROM game WHERE played BETWEEN '2023-01-01' AND '2023-03-31'", "rows on 2023-03-31"),
        ("SELECT id FROM game WHERE '2023-03-31' >= played", "rows on 2023-03-31"),
        (f"SELECT SUM(budget) {JOINED}", "counts 3 rows as 4"),
        (f"SELECT city_id AS c, AVG(budget) {JOINED} GROUP BY c", "counts 3 rows as 4"),
        ("SELECT AVG(height) FROM player", "missing in 2 of 4 rows. The average covers 2."),
        ("SELECT AVG(rating) FROM player", "no number in 1 of 4 rows"),
        ("SELECT full_name FROM player ORDER BY goals DESC LIMIT 1", "LIMIT left out 1 more row"),
        ("SELECT position, COUNT(*) n FROM player GROUP BY 1 ORDER BY n LIMIT 1", "tie"),
    ],
)
def test_a_misleading_query_gets_a_warning(league, sql, warning):
    assert warning in league.query(sql).warnings[0]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT SUM(CAST(REPLACE(followers, ',', '') AS INTEGER)) FROM player",
        "SELECT SUM(shirt), MAX(CAST(shirt AS INTEGER)), COUNT(fee), MAX(full_name) FROM player",
        "SELECT followers FROM player ORDER BY id",
        "SELECT id FROM player WHERE shirt = '9'",
        "SELECT 1.0 * SUM(goals) / COUNT(*), CAST(SUM(goals) AS REAL) / 3 FROM player",
        "SELECT budget / 10, budget / 100 * 100 FROM team",
        "SELECT id FROM city WHERE country IN ('UK', 'U.K.', 'US/UK')",
        "SELECT id FROM city WHERE country LIKE '%UK%'",
        "SELECT id FROM game WHERE date(played) <= '2023-03-31' AND played >= '2023-03-30'",
        "SELECT id FROM game WHERE played < '2023-04-01'",
        f"SELECT team_name, SUM(goals) {JOINED} GROUP BY 1",
        f"SELECT SUM(budget * goals), SUM(budget > 50) {JOINED}",
        f"SELECT position, SUM(budget) {JOINED} GROUP BY position",
        "SELECT AVG(height) FROM player WHERE goals != 2 AND id != 2",
        "SELECT full_name FROM player ORDER BY goals DESC LIMIT 2",
        "SELECT full_name FROM player ORDER BY goals DESC, id LIMIT 1",
        "SELECT goals FROM player ORDER BY goals DESC LIMIT 1",
    ],
)
def test_a_sound_query_gets_none(league, sql):
    assert league.query(sql).warnings == []


@pytest.mark.parametrize(
    ("question", "where", "warning"),
    [
        ("How many teams are in Leeds?", "", "names 'Leeds', but the query does not use it"),
        ("How many teams have a budget above 1,200?", "", "says 1,200, but"),
        ("How many teams have a budget?", "WHERE budget > 75", "75, which is from an example"),
        ("How many teams have a budget of at least 100?", "WHERE budget > 99", None),
        ("How many teams are Foxes?", "WHERE team_name LIKE '%Fox%'", None),
    ],
)
def test_the_query_is_held_against_the_question(league, model, question, where, warning):
    league.add("Count teams with a budget over 75", "SELECT COUNT(*) FROM team WHERE budget > 75")
    model.will_say(query(f"SELECT COUNT(*) FROM team {where}"), "Final Answer: So many.")
    warnings = league.ask(question).warnings
    assert [warning in given for given in warnings] == [True] if warning else warnings == []


def test_a_relative_question_with_an_examples_fixed_dates(league, model):
    fixed = "SELECT COUNT(*) FROM game WHERE played >= '2024-01-01'"
    league.add("How many games were played this year?", fixed)
    stored = league.ask("How many games were played this year?")
    assert (stored.support, "fixed date, '2024-01-01'" in stored.warnings[0]) == ("unverified", True)

    model.will_say(query(fixed), "Final Answer: 1")
    assert "fixed date" in league.ask("How many games were played last month?").warnings[0]
    model.will_say(
        query("SELECT COUNT(*) FROM game WHERE played < date('now', '-1 month')"), "Final Answer: 3"
    )
    assert league.ask("How many games were played before last month?").warnings == []
