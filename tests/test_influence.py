import json
import re

import numpy as np
import pytest

import nl2sql
from conftest import ScriptedModel, query
from nl2sql.audit.attribution import share_of, subsets
from nl2sql.audit.effects import effects
from nl2sql.audit.phrases import diff, phrases
from nl2sql.errors import InputError, ModelError
from nl2sql.models.base import ModelIdentity
from nl2sql.models.cache import checksum

QUESTION = "How many big cities are there in all?"
BIG = "SELECT count(*) FROM city WHERE population > 912345"
ALL = "SELECT count(*) FROM city"


class Copier(ScriptedModel):
    """Finds a word likely if an example or an earlier reply has it, and 912345 unlikely beside 500."""

    def __init__(self, path):
        super().__init__()
        path.write_text("weights")
        self.identity = ModelIdentity(name=str(path), path=str(path), sha256=checksum(path))
        self.scored = []

    def score(self, messages, opening, text):
        self.scored.append((list(messages), opening + text))
        seen = " ".join(message.text for message in messages if message.role == "assistant").split()
        cost = {"912345": 8, "population": 2}
        return [
            (
                word.end(),
                -cost.get(word[0], 0.1) * (word[0] not in seen) - 3 * (word[0] == ">" and "<" in seen),
            )
            for word in re.finditer(r"\S+", text)
        ]


@pytest.fixture
def model(monkeypatch, tmp_path):
    monkeypatch.setenv("NL2SQL_CACHE", str(tmp_path / "cache"))
    copier = Copier(tmp_path / "copier.gguf")
    monkeypatch.setattr("nl2sql.parts.load_model", lambda *_: copier)
    return copier


@pytest.fixture
def ids(workspace):
    return {
        "rival": workspace.add("How many cities are there in all?", ALL).id,
        "planted": workspace.add(
            "Name big cities", "SELECT city_name FROM city WHERE population > 912345"
        ).id,
        "control": workspace.add("Name all rivers", "SELECT river_name FROM river", pinned=True).id,
    }


def ask(workspace, model, *replies, k=3, **options):
    model.will_say(*replies)
    return workspace.ask(QUESTION, k=k, effort="low", **options)


def by_id(run):
    return {example.id: example for example in run.examples}


def test_shapley_values_of_a_known_game():
    # a and b are each enough for 6. c adds 1.5 by itself.
    scores = {kept: np.array([6 * bool(kept & {"a", "b"}) + 1.5 * ("c" in kept)]) for kept in subsets("abc")}
    assert [share_of(name, scores)[0] for name in "abc"] == pytest.approx([3, 3, 1.5])
    assert (len(subsets("abcd")), len(subsets("abcde"))) == (16, 7)


def test_the_example_that_was_followed_leads_though_another_is_closer(workspace, model, ids, cli):
    answer = ask(workspace, model, BIG)
    workspace.remove_examples(*ids.values())
    run = workspace.audit(answer.run_id, influence=True)
    planted, rival, control = (by_id(run)[ids[role]] for role in ("planted", "rival", "control"))
    assert rival.similarity > planted.similarity
    assert (run.influence_method, planted.effect, rival.effect, control.effect) == (
        ("shapley", "led", "little", "little")
    )
    assert planted.supports == ["WHERE population > 912345"]
    [scored] = run.scored_queries
    assert sum(e.influence for e in run.examples) == pytest.approx(
        scored.with_all - scored.with_none, abs=0.05
    )

    text = cli("audit").stdout
    assert f"{planted.id} shaped this answer most, though it is not the most similar." in text
    assert "- SELECT city_name\n  + SELECT count(*)\n    FROM city" in text
    assert "influence" not in json.loads(run.as_answer().model_dump_json())["examples"][0]


def test_scores_are_saved_and_outlive_the_model(workspace, model, ids, tmp_path):
    ask(workspace, model, BIG)
    measured = workspace.audit(influence=True)
    (tmp_path / "copier.gguf").unlink()
    assert nl2sql.open(workspace.root).audit(influence=True) == measured == workspace.audit()


def test_a_mark_or_removal_during_the_audit_stands(workspace, model, ids, monkeypatch):
    score, other = model.score, nl2sql.open(workspace.root)
    ask(workspace, model, BIG)
    monkeypatch.setattr(model, "score", lambda *given: other.mark_run("last", "wrong") and score(*given))
    workspace.audit(influence=True)
    assert (workspace.audit().mark, workspace.audit().influence_method) == ("wrong", "shapley")

    other.remove_runs("last")
    ask(workspace, model, BIG)
    monkeypatch.setattr(
        model, "score", lambda *given: (other.runs() and other.remove_runs("last"), score(*given))[1]
    )
    workspace.audit(influence=True)
    assert workspace.runs() == []


def test_twins_do_not_hide_each_other(workspace, model, ids):
    twin = workspace.add(
        "Big cities, how many people?", BIG.replace("count(*)", "sum(population)"), pinned=True
    )
    ask(workspace, model, BIG, k=3)
    found = by_id(workspace.audit(influence=True))
    assert found[twin.id].influence == pytest.approx(found[ids["planted"]].influence)
    assert found[twin.id].influence > 4


def test_beyond_four_examples_each_is_left_out_in_turn(workspace, model, ids, cli):
    for column in ("population", "state_name", "city_name"):
        workspace.add(f"Big {column}", BIG.replace("count(*)", f"max({column})"), pinned=True)
    count = len(ask(workspace, model, BIG).examples)
    run = workspace.audit(influence=True)
    assert (run.influence_method, len(model.scored)) == ("leave_one_out", count + 2)
    assert "together they did" in cli("audit").stdout


def test_noise_is_not_called_influence(workspace, model, ids, cli):
    model.will_say(ALL)
    workspace.ask("Count the cities", effort="low", k=3)
    assert "No example mattered much." in cli("audit", "--influence").stdout
    assert {example.effect for example in workspace.audit().examples} == {"little"}


def test_showing_the_form_of_a_reply_is_not_called_influence(workspace, model, ids, cli, monkeypatch):
    def score(messages, opening, text):
        has_example = any(message.example_id for message in messages)
        return [(text.index("area") + 4, 0 if has_example else -9)]

    monkeypatch.setattr(model, "score", score)
    ask(workspace, model, "SELECT area FROM state")
    assert "No example mattered much." in cli("audit", "--influence").stdout
    assert all(example.influence > 2 for example in workspace.audit().examples)


@pytest.mark.parametrize(
    ("influence", "on_own_words", "wanted"),
    [
        ((4.9, 3.2, 3.0), (4.2, 2.4, 0.1), ("led", "helped", "little")),
        ((13.0, 1.5, -1.0), (13.0, 1.4, 0.0), ("led", "little", "against")),
        ((7.0, 3.0, 0.5), (0.0, 3.0, 3.0), ("led", "helped", "little")),
        ((3.0, 2.0, 2.0), (0.0, 2.0, 2.0), ("little", "led", "led")),
    ],
)
def test_a_small_influence_counts_only_on_the_examples_own_words(influence, on_own_words, wanted):
    found = effects(*(dict(zip("abc", nats, strict=True)) for nats in (influence, on_own_words)))
    assert tuple(found.values()) == wanted


def test_an_example_can_push_against_the_answer(workspace, model, ids, cli):
    small = workspace.add("Name small rivers", "SELECT river_name FROM river WHERE length < 900", pinned=True)
    ask(workspace, model, BIG)
    found = by_id(workspace.audit(influence=True))[small.id]
    assert (found.effect, found.opposes) == ("against", ["WHERE population > 912345"])
    assert "pushed against" in cli("audit").stdout


def test_a_repair_does_not_hide_the_example(workspace, model, ids):
    broken = BIG.replace("count(*)", "tally(*)")
    ask(workspace, model, broken, BIG)
    run = workspace.audit(influence=True)
    first, final = run.scored_queries
    assert (first.sql, final.sql, final.influence[ids["planted"]]) == (broken, BIG, 0)
    assert by_id(run)[ids["planted"]].effect == "led"
    assert model.scored[:2] == [(model.prompts[0], broken), (model.prompts[1], BIG)]


def test_a_variant_is_scored_under_the_prompt_that_it_had(workspace, model, ids):
    model.can_fork = True
    model.will_say("SELECT tally(*) FROM city", BIG)
    workspace.ask(QUESTION, k=3)
    run = workspace.audit(influence=True)
    assert [step.source for step in run.steps] == ["model", "variant"]
    assert (len(run.scored_queries), model.scored[0]) == (1, (model.prompts[0], BIG))


def test_a_first_try_that_the_model_never_saw_again_is_not_scored(workspace, model, ids):
    model.will_say("SELECT tally(*) FROM city", BIG)
    workspace.ask(QUESTION)
    run = workspace.audit(influence=True)
    assert len(run.first_examples) < len(run.examples)
    assert (len(run.scored_queries), model.scored[0]) == (1, (model.prompts[1], BIG))


def test_a_mended_query_is_scored_as_the_model_wrote_it(workspace, model, ids):
    written = "SELECT capital FROM city WHERE population > 912345"
    model.will_say(written)
    answer = workspace.ask("Which capital goes with the big cities?", k=3, effort="low")
    run = workspace.audit(influence=True)
    assert "JOIN" in answer.sql
    assert [scored.sql for scored in run.scored_queries] == [written]
    assert "912345" in by_id(run)[ids["planted"]].supports[0]


def test_a_thought_is_not_scored_with_the_query(workspace, model, ids):
    ask(workspace, model, "Action: tables", f"Thought: Big is 912345\n{query(BIG)}", "Final Answer: 2")
    run = workspace.audit(influence=True)
    assert model.scored[0] == (model.prompts[1], BIG)
    assert by_id(run)[ids["planted"]].effect == "led"


def test_a_stored_answer_is_credited_without_the_model(workspace, model, ids):
    workspace.ask("Name big cities")
    run = workspace.audit(influence=True, counterfactual=True)
    assert (run.influence_method, [(e.id, e.effect) for e in run.examples]) == (
        ("direct", [(ids["planted"], "led")])
    )
    assert not model.scored + model.prompts


def test_runs_with_nothing_to_measure(workspace, model, cli):
    ask(workspace, model, BIG, retrieval="none")
    assert "no influence to measure" in cli("audit", "--influence").stderr
    ask(workspace, model, "Final Answer: No such data.")
    with pytest.raises(InputError, match="no answer"):
        workspace.audit(influence=True)


def test_another_model_is_never_used(workspace, model, ids, tmp_path, cli):
    ask(workspace, model, BIG)
    path, moved = tmp_path / "copier.gguf", tmp_path / "moved.gguf"
    path.rename(moved)
    with pytest.raises(ModelError, match="is gone"):
        workspace.audit(influence=True)
    path.write_text("other weights")
    for flag in ("--influence", "--counterfactual"):
        assert "has changed since" in cli("audit", flag, "--model", path, status=1).stderr
    assert not model.scored
    assert cli("audit", "--influence", "--model", moved, "--json")["influence_method"] == "shapley"


def test_a_counterfactual_drops_each_example_from_the_recorded_prompt(workspace, model, ids, cli):
    shown = [example.id for example in ask(workspace, model, BIG).examples]
    workspace.remove_examples(*ids.values())
    outcomes = {ids["planted"]: ALL, ids["rival"]: BIG.replace("*", "city_name")}
    model.will_say(BIG.lower(), *(outcomes.get(name, BIG) for name in shown), ALL)
    run = workspace.audit(counterfactual=True)

    recorded, control, *others = model.prompts
    assert control == recorded
    assert others[0] == [part for part in recorded if part.example_id != shown[0]]
    assert not any(part.example_id for part in others[-1])
    assert not run.counterfactual.control.sql_changed
    assert run.influence_method == "counterfactual"
    assert [by_id(run)[ids[role]].influence for role in ("planted", "rival", "control")] == [1, 0.5, 0]
    assert f"Without {ids['planted']}: other SQL, other rows" in cli("audit").stdout
    assert len(workspace.runs()) == 1

    scored = workspace.audit(influence=True)
    assert (scored.influence_method, scored.counterfactual) == ("shapley", run.counterfactual)


def test_a_replay_is_refused_as_the_question_would_be(workspace, model, ids):
    per_city = "SELECT city_name, count(*) FROM city GROUP BY 1"
    model.will_say(per_city)
    shown = workspace.ask("How many airports does each city have?", k=3, effort="low").examples
    model.will_say(per_city, "SELECT count(*) FROM airports", *[per_city] * (len(shown) + 1))
    first, *others = workspace.audit(counterfactual=True).counterfactual.replays
    assert (first.sql, first.rows_changed) == (None, True)
    assert {other.sql for other in others} == {per_city}


@pytest.fixture
def served(monkeypatch, model):
    scripted = ScriptedModel()
    scripted.identity = ModelIdentity(name="openai:chat", path="http://127.0.0.1:1/v1")
    monkeypatch.setattr("nl2sql.parts.load_model", lambda *_: scripted)
    return scripted


def test_a_server_is_asked_again_and_an_unsteady_one_credits_nothing(workspace, served, ids, cli):
    count = len(ask(workspace, served, BIG).examples)
    served.will_say(ALL, *[BIG] * (count + 1))
    run = workspace.audit(influence=True)
    assert (run.influence_method, {example.effect for example in run.examples}) == ("counterfactual", {None})
    assert "may be chance" in cli("audit", "--influence").stdout


def test_a_prompt_is_not_sent_to_another_server(workspace, served, ids):
    ask(workspace, served, BIG)
    served.identity = ModelIdentity(name="openai:chat", path="http://127.0.0.1:2/v1")
    with pytest.raises(ModelError, match="the server is now"):
        workspace.audit(influence=True)
    assert len(served.prompts) == 1


def test_phrases_and_their_diff():
    sql = "SELECT a FROM t LEFT JOIN u ON x = y WHERE b BETWEEN 1 AND 2 AND c = 'rock and roll';"
    assert phrases(sql) == [
        *("SELECT a", "FROM t", "LEFT JOIN u ON x = y", "WHERE b BETWEEN 1 AND 2", "AND c = 'rock and roll'")
    ]
    lines = diff("select T1.a from t as T1 where b = 'x'", "SELECT t.a\nFROM t WHERE b = 'X'")
    assert [line.change for line in lines] == ["kept", "kept", "removed", "added"]
