import pytest

import nl2sql
from conftest import invoke, query, run_sql
from nl2sql.catalog.probes import Probes
from nl2sql.context import Context
from nl2sql.repair.mending import mend

IN_LEEDS = [["Player One"], ["Player Two"], ["Player Four"]]


def mended(workspace, sql, question="Who?"):
    mentions = workspace._parts.linker.mentions(question)
    return mend(
        sql,
        Context(
            question,
            mentions,
            workspace.schema(),
            Probes(workspace._parts.database),
            workspace.search(question),
        ),
    )


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT full_name FROM player WHERE city_name = 'Leeds'",
        "SELECT player.full_name FROM player WHERE city.city_name = 'Leeds'",
        "SELECT p.full_name FROM player p WHERE p.city_name = 'Leeds'",
        "SELECT full_name FROM player, city WHERE city_name = 'Leeds'",
        "SELECT full_name FROM player, city WHERE player.id = city.id AND city_name = 'Leeds'",
        "SELECT full_name FROM player JOIN city ON player.city_id = city.id WHERE city_name = 'Leeds'",
        "SELECT full_name FROM player JOIN city ON player.team_id = city.id WHERE city_name = 'Leeds'",
        "SELECT full_name FROM player JOIN city ON full_name = city_name AND city.name = 'Leeds'",
        "SELECT full_name FROM player JOIN homes ON homes.id = player.id WHERE city_name = 'Leeds'",
        "SELECT full_name FROM player WHERE team_id IN (SELECT team.id FROM team WHERE city_name = 'Leeds')",
        "SELECT full_name FROM player WHERE city_name = 'leeds'",
        "SELECT full_name FROM player WHERE player.town = city.id AND city.city_name = 'Leeds'",
        "SELECT full_name FROM player WHERE city.city_name = 'Leeds' OR team.budget > 900",
        'SELECT full_name FROM player JOIN city ON player.id = city.id WHERE city_name = "Leeds"',
        "SELECT full_name FROM player JOIN team ON team_id = team.id WHERE city_id = 'Leeds'",
    ],
)
def test_where_the_keys_leave_one_way_the_query_is_mended(league, sql):
    assert sorted(league.query(mended(league, sql, "Who plays in Leeds?").sql).rows) == sorted(IN_LEEDS)


def test_a_subquery_does_not_quietly_read_the_outer_table(league):
    sql = "SELECT team_name FROM team WHERE team_name IN (SELECT team_name FROM player WHERE goals = 1)"
    assert league.query(mended(league, sql).sql).rows == [["Comets"]]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT full_name, team_name FROM player JOIN team ON team.id = player.team_id",
        "SELECT full_name FROM player, team WHERE team.id = team_id AND budget > goals",
        "SELECT city_name, count(team.id) FROM city LEFT JOIN team ON city.id = city_id GROUP BY 1",
        "SELECT a.team_name, b.team_name FROM team a JOIN team b ON a.city_id = b.city_id",
        "SELECT crowd FROM game JOIN team ON team.id = home_id OR team.id = away_id",
        "SELECT crowd FROM game JOIN player ON player.team_id = game.home_id",
        "SELECT full_name FROM player JOIN team ON budget > goals * 50",
        "SELECT city_name, team_name FROM city CROSS JOIN team",
        "SELECT team_name FROM team WHERE EXISTS (SELECT 1 FROM player WHERE player.team_id = team.id)",
        "WITH team AS (SELECT 1 AS x) SELECT x, goals FROM team, player",
        "SELECT full_name FROM player, json_each('[1]') WHERE value = goals",
        "SELECT rowid, * FROM team WHERE team_name = 'Nobody'",
        "SELECT goals * 2 AS twice FROM player WHERE twice > 3",
        "SELECT shoe_size FROM player",
        'SELECT id FROM player WHERE goals = "hieght"',
        "SELECT FROM WHERE",
        "DELETE FROM player WHERE city_name = 'leeds'",
        "SELECT full_name FROM player WHERE city_name = 'Leeds'; DROP TABLE team",
    ],
)
def test_other_queries_are_left_alone(league, sql):
    assert (mended(league, sql).sql, mended(league, sql).changes) == (sql, [])


def test_a_join_that_an_example_makes_is_trusted(league):
    sql = "SELECT team_name FROM team JOIN player ON player.id = team.id"
    assert mended(league, sql).changes
    league.add("Who?", sql)
    assert not mended(league, sql).changes


def test_a_key_of_two_columns_is_joined_on_both(tmp_path, embedded):
    run_sql(
        tmp_path / "pairs.sqlite",
        """CREATE TABLE ward (town, number, label, PRIMARY KEY (town, number));
           CREATE TABLE vote (town, number, votes, FOREIGN KEY (town, number) REFERENCES ward);
           INSERT INTO ward VALUES ('a', 1, 'x'), ('a', 2, 'y'); INSERT INTO vote VALUES ('a', 2, 7)""",
    )
    workspace = nl2sql.init(tmp_path / "pairs", tmp_path / "pairs.sqlite")
    assert workspace.query(mended(workspace, "SELECT label, votes FROM vote").sql).rows == [["y", 7]]


@pytest.mark.parametrize(
    ("question", "written", "held"),
    [
        ("Who?", "city_name = 'SAO PAULO'", "city_name = 'São Paulo'"),
        ("Who is in Bristl?", "city_name IN ('Bristl', 'Leeds')", "city_name IN ('Bristol', 'Leeds')"),
        ("Who?", "city_name = 'Atlantis'", "city_name = 'Atlantis'"),
        ("Who?", "country = 'u k'", "country = 'u k'"),
    ],
)
def test_a_value_is_respelt_only_where_there_is_one_way(league, question, written, held):
    assert mended(league, f"SELECT id FROM city WHERE {written}", question).sql.endswith(held)


@pytest.mark.parametrize(
    ("question", "column"),
    [("Which is in the country Brazil?", "city.country"), ("Which is Brazil?", "city_name")],
)
def test_a_value_moves_to_another_column_only_if_the_question_names_it(league, question, column):
    sql = mended(league, "SELECT id FROM city WHERE city_name = 'Brazil'", question).sql
    assert sql == f"SELECT id FROM city WHERE {column} = 'Brazil'"


def test_a_mended_query_is_a_step_of_its_own(league, model):
    model.will_say("SELECT full_name FROM player WHERE city_name = 'Leeds'")
    answer = league.ask("Who plays in Leeds?")
    written, put_right = league.audit().steps
    assert (written.source, written.failed, put_right.source) == ("model", True, "mended")
    assert (answer.sql, sorted(answer.rows), answer.warnings) == (put_right.input, sorted(IN_LEEDS), [])
    assert "mended by nl2sql" in invoke("-C", league.root, "audit").stdout
    assert [step.input for step in league.example(league.add(run="last").id).trace.steps] == [answer.sql]


def test_where_the_keys_leave_several_ways_the_model_is_asked(league, model):
    choice = "SELECT crowd FROM game JOIN team ON team.id = away_id WHERE team_name = 'Comets'"
    model.will_say(query("SELECT crowd FROM game WHERE team_name = 'Comets'"), choice)
    assert league.ask("What was the crowd when the Comets were away?").rows == [[900]]
    assert "game.home_id = team.id; or game.away_id = team.id" in model.prompts[1][-1].text
