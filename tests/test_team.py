"""`serve --jobs`: several questions at once, for a model server."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from conftest import invoke
from page_server import eventually, serving
from scripted_server import scripted_server

QUESTION = "How many grants are over {}?"
SQL = "SELECT COUNT(*) FROM grants WHERE amount > {}"
LATER = {"Prefer": "respond-async"}


@pytest.fixture
def server(monkeypatch):
    """Each question's reply is held until its number is in `released`."""

    def reply(body):
        number = int(re.findall(QUESTION.format(r"(\d+)"), json.dumps(body["messages"]))[-1])
        scripted.asked.add(number)
        eventually(lambda: number in scripted.released)
        return SQL.format(number)

    with scripted_server() as scripted:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{scripted.address}/v1")
        scripted.otherwise, scripted.handle_error = reply, lambda *_: None
        scripted.asked, scripted.released = set(), set()
        yield scripted


def send(api, number):
    return api.post("/ask", json={"question": QUESTION.format(number), "effort": "low"}, headers=LATER)


def places(api):
    return [job["place"] for job in api.get("/jobs").json() if job["state"] in ("running", "waiting")]


def test_so_many_run_at_once_and_the_queue_bounds_the_rest(grants, server):
    with serving(grants, max_waiting=2, jobs=3, model="openai:m") as api:
        sent = [send(api, number) for number in range(101, 107)]
        assert [response.status_code for response in sent] == [202] * 5 + [429]
        eventually(lambda: server.asked == {101, 102, 103})
        assert places(api) == [0, 0, 0, 1, 2]

        server.released.add(102)  # It need not wait for the one before it.
        eventually(lambda: 104 in server.asked)
        assert places(api) == [0, 0, 0, 1]
        api.delete(f"/jobs/{sent[0].json()['job_id']}")
        eventually(lambda: 105 in server.asked)
        server.released.update(range(101, 107))
        eventually(lambda: not places(api))
    runs = [grants.audit(response.json()["run_id"]) for response in sent[:5]]
    assert [run.sql or run.reason for run in runs] == ["Cancelled.", *map(SQL.format, range(102, 106))]


def test_no_answer_is_lost_or_given_to_another(grants, server):
    numbers, together = range(200, 224), threading.Barrier(4, timeout=30)
    server.released.update(numbers)
    reply = server.otherwise
    server.otherwise = lambda body: (together.wait(), reply(body))[1]
    with serving(grants, max_waiting=24, jobs=4, model="openai:m") as api, ThreadPoolExecutor(24) as clients:
        asked = ({"question": QUESTION.format(number), "effort": "low"} for number in numbers)
        answers = list(clients.map(lambda body: api.post("/ask", json=body).json(), asked))
    wanted = [(QUESTION.format(number), SQL.format(number)) for number in numbers]
    assert [(answer["question"], answer["sql"]) for answer in answers] == wanted
    assert [(run.question, run.sql) for run in (grants.audit(one["run_id"]) for one in answers)] == wanted


def test_data_is_loaded_while_no_question_runs(grants, server):
    with serving(grants, max_waiting=2, jobs=3, model="openai:m") as api:
        send(api, 101)
        api.post("/reload", headers=LATER)
        send(api, 102)
        eventually(lambda: server.asked)
        assert (places(api), server.asked) == ([0, 1, 2], {101})
        server.released.update({101, 102})
        eventually(lambda: not places(api))
        assert [job["kind"] for job in api.get("/jobs").json()] == ["ask", "load", "ask"]


def test_a_local_model_takes_one_question_at_a_time(grants):
    said = invoke("-C", grants.root, "serve", "--jobs", "2", "--model", "smol-135m", status=1).stderr
    assert "--jobs needs a model server" in said
