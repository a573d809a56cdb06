"""How sure an answer is said to be, why it is no surer, and what is done about it."""

import json
import re

import pytest
from sklearn.metrics import roc_auc_score

import nl2sql
from conftest import invoke
from nl2sql.agent.transcript import Writing
from nl2sql.answering.confidence import fitted
from nl2sql.answering.signals import NEED_PROBABILITIES, telling_tokens
from nl2sql.evaluation.calibration import calibration
from nl2sql.models.base import ModelIdentity, Reply

QUESTION = "How many players have the position TE?"
COUNT = "SELECT COUNT(*) FROM player WHERE position = 'TE'"
TALLEST = "SELECT MAX(height) FROM player WHERE position = 'TE'"


def written(sql, unsure="", log_probability=-4.0):
    """A reply of a local model, which is sure of every word but one."""
    words = re.finditer(r"\s*\S+", sql)
    scores = [(word.end(), log_probability if word[0].strip() == unsure else -0.001) for word in words]
    return Reply(text=sql, log_probabilities=scores)


@pytest.fixture
def local(model):
    model.identity, model.can_fork = ModelIdentity(name="smol-1.7b"), True
    return model


def test_a_sure_query_of_a_known_form_is_likely_right(league, local):
    league.add("How many teams have the budget 100?", "SELECT COUNT(*) FROM player WHERE position = 'WR'")
    local.will_say(written(COUNT))
    said = invoke("-C", league.root, "ask", QUESTION).stdout
    run = league.audit()
    assert (run.confidence_band, run.doubt, run.signals["known_form"]) == ("high", None, 1)
    assert 0.85 <= run.confidence < 1
    right, total = fitted().measured["smol-1.7b"]["high"]
    assert f"Likely right. In tests with this model, {right / total:.0%} of such answers were right." in said


def test_the_doubt_names_the_part_that_the_model_hesitated_over(league, local):
    local.will_say(written(COUNT), written(COUNT, unsure="'TE'", log_probability=-12))
    sure, unsure = (league.ask(QUESTION, effort="low") for _ in range(2))
    assert unsure.doubt == 'The model was unsure of this part: ‘position’ is "TE" (meaning "tight end").'
    assert (sure.confidence_band != "low", unsure.confidence_band) == (True, "low")


def test_hesitation_over_an_alias_or_the_layout_does_not_count():
    sql = "SELECT t.goals AS tally FROM player"
    reply = Reply(
        text=f"```sql\n{sql};\n```",
        log_probabilities=[(7, -9), (13, -1), (16, -9), (21, -2), (30, -9), (42, -3), (43, -9), (47, -9)],
    )
    assert [score for _, _, score in telling_tokens(Writing.of(sql, reply))] == [-1, -2, -3]


@pytest.mark.parametrize(
    ("name", "settings"),
    [("qwen-7b", {}), ("smol-1.7b", {"effort": "low"}), ("smol-1.7b", {"temperature": 0.5})],
)
def test_no_percentage_is_given_where_it_is_not_known_to_hold(league, local, name, settings):
    local.identity = ModelIdentity(name=name)
    local.will_say(written(COUNT, unsure="'TE'", log_probability=-1.5))
    with nl2sql.open(league.root, **settings) as workspace:
        answer = workspace.ask(QUESTION)
    assert answer.confidence is None and answer.confidence_band and "unsure" in answer.doubt
    said = invoke("-C", league.root, "audit").stdout
    assert "has not been measured" in said and "%" not in said.partition("Rows")[0]


def test_a_server_without_probabilities_gets_the_other_signals(league, model):
    model.identity = ModelIdentity(name="smol-1.7b")
    model.will_say("SELECT COUNT(*) FROM player WHERE goals > height * goals")
    answer = league.ask("How many players are there?")
    assert (answer.confidence, answer.confidence_band) == (None, "low")
    assert answer.doubt.startswith("The result is empty or zero")
    assert set(league.audit().signals) == set(fitted().without_probabilities.weights)
    assert set(NEED_PROBABILITIES).isdisjoint(league.audit().signals)


def test_words_of_the_question_that_the_query_passes_over_are_a_doubt(league, local):
    local.will_say(written("SELECT height FROM player WHERE height > goals / 9.0 ORDER BY 1", "height", -0.2))
    answer = league.ask("Of the injured, retired or suspended players, what is the height?", effort="low")
    assert answer.doubt == (
        'Nothing in the query plainly stands for "injured", "retired" or "suspended" in the question.'
    )


def test_a_warning_keeps_an_answer_out_of_the_surest_band(grants, local, tmp_path):
    sql = "SELECT COUNT(*) FROM grants WHERE status = 'paid'"
    grants.add("How many were called off?", sql.replace("paid", "cancelled"))
    local.will_say(written(sql), written(sql))
    assert grants.ask("How many grants are paid?").confidence_band == "high"
    with (tmp_path / "grants.csv").open("a") as file:
        file.write("\n")
    answer = grants.ask("How many grants are paid?")
    assert answer.confidence_band == "medium" and "newer than the loaded copy" in answer.doubt


def test_an_examples_answer_is_as_sure_as_the_example(league):
    league.add(QUESTION, COUNT)
    first, second = league.ask(QUESTION), league.ask(QUESTION)
    assert (first.confidence, first.confidence_band, first.doubt) == (None, "high", None)
    league.mark_run(first.run_id, "wrong")
    for answer in (league.audit(second.run_id), league.ask(QUESTION)):
        assert answer.confidence_band == "low" and "marked wrong" in answer.doubt
    assert "How sure" not in invoke("-C", league.root, "audit", first.run_id).stdout


def test_an_answer_that_was_marked_wrong_is_not_trusted_when_it_comes_again(league, local):
    local.will_say(*[written(COUNT)] * 3)
    first = league.ask(QUESTION)
    league.mark_run(first.run_id, "wrong")
    again = league.ask(QUESTION.lower())
    assert (first.confidence_band, again.confidence_band, again.confidence) == ("high", "low", None)
    assert again.warnings == [again.doubt] and first.run_id in again.doubt
    assert league.ask("How many players are at position TE now?").warnings == []


def test_a_typed_query_is_explained_but_has_no_confidence(league):
    typed = invoke("-C", league.root, "db", "query", COUNT, "--json")
    assert [typed[key] for key in ("confidence", "confidence_band", "doubt")] == [None] * 3
    assert typed["explanation"].startswith("It shows the number of rows") and typed["alternatives"] == []
    assert typed["clauses"][0] == {"id": "measure1", "kind": "measure", "text": "the number of rows"}
    assert typed["explanation"] in invoke("-C", league.root, "db", "query", COUNT).stderr


def test_low_confidence_draws_other_queries_and_the_likelier_wins(league, local):
    question, shortest = "What is the tallness of the players at TE?", TALLEST.replace("MAX(height)", "goals")
    local.will_say(written(shortest, unsure="goals", log_probability=-20), written(TALLEST))
    answer = league.ask(question)
    assert (answer.sql, [other.sql for other in answer.alternatives]) == (TALLEST, [shortest])

    local.will_say(written(shortest), written(TALLEST))
    assert league.ask(question).sql == shortest and len(local.replies) == 1


def test_the_evidence_page_says_it_all_before_the_sql(league, local, tmp_path):
    other = COUNT.replace("*", "DISTINCT goals > 0")
    local.will_say(written(COUNT), written(other, unsure="goals"))
    league.ask(QUESTION, effort="high")
    invoke("-C", league.root, "audit", "--html", tmp_path / "audit.html")
    page = (tmp_path / "audit.html").read_text()
    parts = ["It shows the number of rows", "How sure", "That gives: <b>1</b>", "Number of rows", "<h2>SQL"]
    assert [page.index(part) for part in parts] == sorted(map(page.index, parts))


def test_an_alternative_that_read_what_is_now_hidden_is_withheld(league, local):
    local.will_say(written(COUNT), written("SELECT MAX(fee) FROM player WHERE position = 'TE'", "MAX(fee)"))
    local.will_say(written(TALLEST, "MAX(height)"))
    answer = league.ask(QUESTION, effort="high")
    assert "1.8" in [other.answer for other in answer.alternatives]
    (league.root / "help.yaml").write_text("tables: {player: {columns: {height: hidden}}}")
    assert "1.8" not in league.audit(answer.run_id).model_dump_json(include={"alternatives", "doubt"})


def test_eval_reports_the_calibration_on_the_users_questions(league, local, tmp_path):
    asked = [
        {"question": QUESTION, "sql": COUNT},
        {"question": "How tall is the tallest TE?", "sql": TALLEST},
    ]
    (tmp_path / "asked.jsonl").write_text("\n".join(map(json.dumps, asked)))
    local.will_say(written(COUNT), written(TALLEST.replace("height", "goals"), "MAX(goals)"))
    said = invoke("-C", league.root, "eval", tmp_path / "asked.jsonl").stdout
    assert re.search(r"Right at low confidence +0/1", said) and re.search(r"AUROC +1.00", said)
    [contender] = invoke("-C", league.root, "eval", tmp_path / "asked.jsonl", "--resume", "--json")[
        "contenders"
    ]
    right, wrong = (outcome["confidence"] for outcome in contender["outcomes"])
    assert contender["calibration"]["error"] == pytest.approx((1 - right + wrong) / 2)


def test_the_figures_of_calibration():
    chances, right = [0.95, 0.91, 0.6, 0.6, 0.2, 0.25], [True, False, True, False, False, True]
    found = calibration(
        [("medium", *pair) for pair in zip(chances, right, strict=True)] + [("high", None, True)]
    )
    assert found.auroc == pytest.approx(roc_auc_score(right, chances), abs=1e-4)
    assert found.error == pytest.approx((0.86 + 0.2 + 0.55) / 6, abs=1e-4)
    assert {band: (one.right, one.total) for band, one in found.bands.items()} == {
        "high": (1, 1),
        "medium": (3, 6),
    }
    assert calibration([("low", 0.3, False)]).auroc is None
