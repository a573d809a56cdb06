"""Watching and stopping a question from another thread, as the page does."""

import math
import threading
from contextlib import closing

import pytest

import nl2sql
from nl2sql.models import decoding, presets, writing
from nl2sql.models.base import Limits, Message
from nl2sql.models.llama import LlamaModel
from nl2sql.progress import Cancellation, CancelledError, watching
from nl2sql.settings import Settings
from scripted_server import scripted_server

QUESTION = "How many cities are there?"
COUNT = "SELECT count(*) FROM city"


def test_a_cancelled_run_keeps_its_steps_and_says_why_it_ended(workspace, model):
    cancellation = Cancellation()
    model.will_say("Action: tables", COUNT)
    with cancellation.heeded():
        answer = workspace.ask(QUESTION, on_step=lambda step: cancellation.cancel())
    run = workspace.audit(answer.run_id)
    assert (run.status, run.reason) == ("failed", "Cancelled.")
    assert [step.action for step in run.steps] == ["tables"]
    assert workspace.ask(QUESTION).rows == [[4]]


@pytest.mark.parametrize("waiting_for", ["the reply", "the next try"])
def test_a_server_is_not_waited_for(workspace, monkeypatch, waiting_for):
    cancellation, released, gave_up = Cancellation(), threading.Event(), []

    def stall(body):
        threading.Timer(0.1, cancellation.cancel).start()
        if waiting_for == "the next try":
            return 503, {}, {"Retry-After": 200}
        gave_up.append(released.wait(20))
        return COUNT

    with scripted_server() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.address}/v1")
        server.otherwise, server.handle_error = stall, lambda *_: None
        with nl2sql.open(workspace.root, model="openai:m") as served:
            with cancellation.heeded():
                assert served.ask(QUESTION).reason == "Cancelled."
            assert (gave_up, len(server.requests)) == ([], 1)
            released.set()
            server.responses.append(COUNT)
            assert served.ask(QUESTION).rows == [[4]]


@pytest.mark.parametrize("during", ["reading", "writing"])
def test_a_local_model_stops_midway_and_then_replies_as_before(monkeypatch, during):
    def reply(text):
        messages = [Message(role="user", text=text)]
        return model.reply(messages, "", Limits([], 8, math.inf)).text

    def cancel_on_second_call(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            cancellation.cancel()
        return real(*arguments)

    cancellation, calls = Cancellation(), []
    module, name = {"reading": (decoding, "is_cancelled"), "writing": (writing, "_choose")}[during]
    real = getattr(module, name)
    with closing(LlamaModel("smol", presets.model_file("smol-135m"), Settings(threads=1))) as model:
        before = reply("Name three rivers.")
        reply("Hello.")
        monkeypatch.setattr(module, name, cancel_on_second_call)
        with cancellation.heeded(), pytest.raises(CancelledError):
            reply("Name three rivers.")
        assert len(calls) == 2
        assert reply("Name three rivers.") == before


def test_another_thread_can_watch_a_model_load(capfd):
    class Seen(dict):
        def pop(self, key, default):
            closed.extend((bar.desc, bar.n) for bar in self.values())
            return super().pop(key, default)

    closed, bars = [], Seen()
    with watching(bars):
        LlamaModel("smol", presets.model_file("smol-135m"), Settings(threads=1)).close()
    assert (closed, bars, capfd.readouterr().err) == ([("Loading the model", 100)], {}, "")
