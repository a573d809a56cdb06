"""Recorded replies, and the demo's answers from them."""

import gzip
import json
import math
from dataclasses import make_dataclass
from datetime import date

import pytest

from bench_answers import differences, on_the_demo
from conftest import ROOT, ScriptedModel
from nl2sql.models.base import Limits, Message, ModelIdentity, Reply
from nl2sql.settings import Settings
from recording import NotRecordedError, Recording, ReplayedModel, replaying

RECORDED = ROOT / "tests" / "recorded"
ASKED = [Message(role="user", text="Question: Which owl is the oldest?")]


def test_the_demo_answers_as_it_did():
    """If the change is meant, docs/benchmarks.md says how to record it."""
    before = json.loads((RECORDED / "answers.json").read_text("utf-8"))
    with replaying(RECORDED / "replies.json.gz", may_ask=False):
        after = dict(on_the_demo("smol-1.7b"))
    assert after == before


def test_a_changed_or_missing_answer_is_reported():
    before = {"a": {"sql": "1", "warnings": []}, "b": {"sql": "2"}}
    after = {"a": {"sql": "1", "warnings": ["!"]}, "b": {"sql": "2"}, "c": {"sql": None}}
    assert differences(before, after) == {"a": ["warnings"], "c": ["sql"]}


@pytest.fixture
def real(monkeypatch):
    model = ScriptedModel()
    model.identity = ModelIdentity(name="scripted", sha256="abc")
    monkeypatch.setattr("recording.load_model", lambda *_: model)
    return model


def ask(path, messages=ASKED, settings=None, may_ask=True, opening="", variants=0, **changes):
    """As a new process would."""
    model = ReplayedModel(
        Recording(path, may_ask=may_ask), Settings(**{"model": "m"} | (settings or {})), None
    )
    limits = {"stop": ["\n"], "max_tokens": 9, "deadline": math.inf}
    request = messages, opening, Limits(**limits | changes)
    return list(model.variants(*request, variants))[-1] if variants else model.reply(*request)


def test_a_reply_is_replayed_whole_and_the_file_holds_no_question(real, tmp_path):
    said = Reply(text="Which owl is the oldest? SELECT 1", generated_tokens=2, log_probabilities=[(5, -0.25)])
    real.will_say(said)
    assert ask(tmp_path / "r.gz") == ask(tmp_path / "r.gz", may_ask=False) == said
    assert b"owl" not in gzip.decompress((tmp_path / "r.gz").read_bytes())


@pytest.mark.parametrize(
    "change",
    [
        {"messages": [Message(role="user", text="Question: Which owl is the youngest?")]},
        {"opening": "SELECT"},
        {"stop": [";"]},
        {"max_tokens": 8},
        {"variants": 1},
        {"parsed_end": len},
        {"settings": {"temperature": 1}},
        {"settings": {"model": "other"}},
    ],
)
def test_any_other_request_is_not_replayed(real, tmp_path, change):
    real.will_say("SELECT 1")
    ask(tmp_path / "r.gz")
    with pytest.raises(NotRecordedError):
        ask(tmp_path / "r.gz", may_ask=False, **change)


def test_a_limit_that_is_added_later_is_in_the_key(real, tmp_path):
    constrained = make_dataclass("Constrained", [("grammar", str, "")], bases=(Limits,), frozen=True)
    real.will_say("a", "b")
    model = ReplayedModel(Recording(tmp_path / "r.gz"), Settings(model="m"), None)
    replies = [model.reply(ASKED, "", constrained([], 9, math.inf, None, grammar)).text for grammar in "aba"]
    assert replies == ["a", "b", "a"]


def test_a_new_variant_has_the_first_reply_written_again(real, tmp_path):
    real.will_say("first", "first", "second", "third")
    ask(tmp_path / "r.gz")
    assert (ask(tmp_path / "r.gz", variants=2).text, real.numbers) == ("third", [0, 0, 1, 2])


def test_a_reply_that_ran_out_of_time_is_not_kept(real, tmp_path):
    real.will_say("SEL", "SELECT 1")
    assert [ask(tmp_path / "r.gz", deadline=deadline).text for deadline in (0, math.inf)] == [
        "SEL",
        "SELECT 1",
    ]


def test_the_date_is_frozen_for_python_and_for_sqlite(workspace, tmp_path):
    workspace.close()
    with replaying(tmp_path / "r.gz"), workspace:
        assert workspace.query("SELECT date('now')").rows == [[str(date.today())]] == [["2026-01-15"]]
    assert workspace.query("SELECT date('now')").rows != [["2026-01-15"]]
