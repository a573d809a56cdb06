"""A starter's own query, held against the model's."""

import pytest

from conftest import invoke
from nl2sql.models.base import Reply

FIRES = """station,district,cause,hectares,confirmed
Ashby,North,Lightning,40,1
Ashby,North,Arson,5,1
Brook,North,Campfire,10,0
Brook,North,Lightning,120,1
Corran,South,Arson,15,1
Corran,South,Arson,30,0
"""
QUESTION = "What is the total hectares in the North?"
RIGHT = "SELECT SUM(hectares) FROM fires WHERE district = 'North'"
SPOILT = f"{RIGHT} AND hectares < LENGTH(cause) * 10"


@pytest.fixture
def fires(opened):
    return opened(FIRES, "fires")


@pytest.fixture
def writes(model):
    """The model writes a query, and finds any other text less likely by `gap`."""

    def will_write(sql, gap, text=None):
        model.can_fork, model.rated = True, []
        model.will_say(Reply(text=text or sql, log_probabilities=[(1, -50.0 if text else -1.0)]))
        model.likelihood = lambda _, rated: model.rated.append(rated) or -1 - gap * (rated != sql)

    return will_write


def rivals(answer):
    return [other.answer for other in answer.alternatives]


def test_a_starter_that_the_model_finds_nearly_as_likely_wins(fires, writes):
    writes(SPOILT, gap=2)
    answer = fires.ask(QUESTION)
    assert (answer.rows, answer.sql_source, answer.support) == ([[175]], "starter", "unverified")
    assert "55" in rivals(answer)[0]


def test_a_model_that_is_sure_keeps_its_query_and_the_user_hears_of_the_other(fires, model, writes):
    writes(SPOILT, gap=30)
    model.will_say(*[SPOILT] * 3)
    answer = fires.ask(QUESTION)
    assert (answer.rows, answer.sql_source) == ([[55]], "model")
    assert "175" in rivals(answer)[0]


@pytest.mark.parametrize("sql", [RIGHT, "SELECT TOTAL(hectares) FROM fires WHERE district IN ('North')"])
def test_a_starter_that_agrees_ends_the_search_at_no_cost(fires, model, writes, sql):
    writes(sql, gap=0)
    answer = fires.ask(QUESTION)
    assert (answer.sql, answer.sql_source, answer.warnings) == (sql, "model", [])
    assert not model.rated and len(model.prompts) == 1


def test_a_starter_takes_the_place_of_a_query_with_a_name_that_does_not_exist(fires, writes):
    writes("SELECT SUM(zzz) FROM fires WHERE district = 'North'", gap=2)
    answer = fires.ask(QUESTION)
    assert (answer.rows, answer.sql_source, answer.warnings) == ([[175]], "starter", [])


def test_a_starter_that_answers_only_a_part_does_not_replace_a_query_that_failed(opened, model, writes):
    workspace = opened(
        """CREATE TABLE author (name TEXT); INSERT INTO author VALUES ('Ann'), ('Bob');
           CREATE TABLE paper (citations INTEGER); INSERT INTO paper VALUES (5), (7), (9)"""
    )
    writes(failing := "SELECT zzz, SUM(citations) FROM paper GROUP BY zzz", gap=0)
    model.will_say(*[failing] * 8)
    assert workspace.ask("What is the total citations of the papers of an author?").status == "no_answer"


def test_words_around_the_models_query_do_not_count_against_it(fires, model, writes):
    writes(SPOILT, gap=30, text=f"```sql\n{SPOILT}\n```")
    assert fires.ask(QUESTION).sql_source == "model"


@pytest.mark.parametrize(
    ("before", "source"),
    [("Final Answer: It is hard to say.", "starter"), ("Action: help\nAction Input: fires cause", "model")],
)
def test_prose_before_the_query_leaves_the_contest_open_and_a_look_ends_it(
    fires, model, writes, before, source
):
    model.will_say(before)
    writes(SPOILT, gap=2)
    assert fires.ask(QUESTION).sql_source == source


def test_a_starter_does_not_win_by_leaving_out_a_value_that_the_data_lacks(fires, model, writes):
    sql = "SELECT SUM(hectares) FROM fires WHERE district = 'Atlantis'"
    writes(sql, gap=0)
    model.will_say(*[sql] * 8)
    answer = fires.ask("What is the total hectares in Atlantis?")
    assert (answer.rows, answer.sql_source) == ([[None]], "model")


def test_a_model_that_cannot_rate_keeps_its_query(fires, model):
    model.will_say(*[SPOILT] * 6)
    assert fires.ask(QUESTION).rows == [[55]]


def test_what_the_model_takes_from_the_users_example_is_kept(fires, writes):
    fires.add(question="Acres for every blaze, please", sql="SELECT hectares * 2.5 FROM fires")
    writes(RIGHT.replace("(hectares)", "(hectares * 2.5)"), gap=0)
    assert fires.ask(QUESTION).rows == [[437.5]]


def test_no_starter_competes_beside_a_near_example_of_the_users(fires, writes):
    fires.add(
        question="What is the total hectares that burnt in the South?", sql=RIGHT.replace("North", "South")
    )
    writes(SPOILT, gap=0)
    assert fires.ask(QUESTION).sql_source == "model"


def test_a_condition_that_the_starter_passes_over_is_kept(fires, model, writes):
    sql = f"{RIGHT} AND confirmed = 1"
    writes(sql, gap=0)
    model.will_say(*[sql] * 3)
    assert fires.ask("What is the total hectares in the North that we are sure of?").rows == [[165]]


def test_an_unrelated_example_does_not_end_the_contest(fires, writes):
    fires.add(question="Count confirmed blazes", sql="SELECT COUNT(*) FROM fires WHERE confirmed = 0 + 7")
    writes(SPOILT, gap=2)
    assert fires.ask(QUESTION).sql_source == "starter"


def test_the_audit_credits_the_starter_and_the_answer_can_be_kept(fires, writes):
    writes(SPOILT, gap=2)
    run = fires.audit(fires.ask(QUESTION).run_id, influence=True)
    [led] = [example for example in run.examples if example.effect == "led"]
    assert (led.sql, run.influence_method) == (RIGHT, "direct")
    assert [step.source for step in run.steps] == ["model", "starter"]
    said = " ".join(invoke("-C", fires.root, "audit").output.split())
    assert f"The answer is the query of {led.id}, which nl2sql wrote for this question." in said

    invoke("-C", fires.root, "add", "--run", "last")
    assert [step.input for step in fires.examples()[0].trace.steps] == [RIGHT]
