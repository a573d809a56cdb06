import json
import threading
import time

import pytest

from conftest import query, run_sql
from nl2sql.models import server as transport
from scripted_server import completion, free_port, scripted_server

KEY = "sk-test-0123456789abcdef"
COUNT = query("SELECT count(*) FROM city")
QUESTION = "How many cities are there?"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(transport, "FIRST_WAIT_SECONDS", 0.001)
    transport.say_data_leaves.cache_clear()
    with scripted_server() as running:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{running.address}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("OLLAMA_HOST", running.address.removeprefix("http://"))
        yield running


@pytest.fixture
def ask(cli, server):
    def run(*responses, model="openai:m", status=0, as_json=True):
        server.responses += responses
        return cli("ask", QUESTION, "--model", model, *(["--json"] if as_json else []), status=status)

    return run


def from_ollama(text, **more):
    return {"message": {"content": text}, "done": True, "done_reason": "stop", **more}


def test_a_server_answers_and_is_recorded(ask, cli, server):
    usage = {"prompt_tokens": 900, "completion_tokens": 9, "prompt_tokens_details": {"cached_tokens": 800}}
    answer = ask(completion(COUNT, **usage), "Final Answer: 4 cities.")
    assert (answer["rows"], answer["answer"], answer["warnings"]) == ([[4]], "4 cities.", [])
    assert (answer["usage"]["prompt_tokens"], answer["usage"]["evaluated_tokens"]) == (900, 100)
    first = server.requests[0]
    assert (first["path"], first["key"], first["model"]) == ("/v1/chat/completions", f"Bearer {KEY}", "m")
    assert first["temperature"] == 0 and "Observation:" in first["stop"]
    assert f"openai:m at {server.address}/v1" in cli("audit").stdout


def test_a_turn_is_never_begun_for_a_server(ask, server):
    answer = ask(query("SELECT nope FROM city"), COUNT, COUNT, "Final Answer: 4")
    assert answer["rows"] == [[4]]
    for request in server.requests:
        roles = [message["role"] for message in request["messages"]]
        assert roles == ["system", *["user", "assistant"] * (len(roles) // 2 - 1), "user"]


def test_text_past_a_stop_string_and_thinking_are_dropped(ask, cli):
    ask(f"<think>SELECT 1 FROM river</think>{COUNT}\nObservation: 99\nFinal Answer: 99", "Final Answer: 4")
    assert cli("audit", "--json")["replies"][0]["text"] == COUNT


@pytest.mark.parametrize("opening", ["", "<think>"])
@pytest.mark.parametrize("name", ["openai:m", "ollama:m"])
def test_a_server_is_not_stopped_inside_its_reasoning(ask, server, name, opening):
    def respond(body):
        text = (
            f"{opening}Maybe SELECT count(*) FROM river;\nObservation: no.</think> SELECT count(*) FROM city"
        )
        for stop in body.get("options", body).get("stop", []):
            text = text.partition(stop)[0]
        return from_ollama(text) if name == "ollama:m" else text

    server.pages["/api/show"], server.otherwise = {"model_info": {}}, respond
    assert (ask(model=name)["rows"], len(server.requests)) == ([[4]], 2)


def test_a_query_cut_off_by_the_server_is_not_run(ask, cli):
    ask(completion(query("SELECT count(*) FROM river"), "length"), COUNT, "Final Answer: 4")
    assert "cut off" in cli("audit", "--json")["steps"][0]["observation"]


@pytest.mark.parametrize("token", ["<|im_end|>", "</s>", "[INST]", "<start_of_turn>", "<｜User｜>"])
def test_a_cell_cannot_become_a_control_token(ask, server, atlas, token):
    run_sql(atlas, f"UPDATE river SET mouth = 'a{token}b'")
    assert ask(query("SELECT mouth FROM river"), *["Final Answer: one"] * 5)["rows"][0] == [f"a{token}b"]
    observation = server.requests[1]["messages"][-1]["content"]
    assert token not in observation and token[1:] in observation


def test_passing_failures_are_retried(ask, server, monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    broken = (200, b'{"choi', {"Content-Length": 500})
    answer = ask((503, {}), (429, {}, {"Retry-After": 7}), broken, COUNT, "Final Answer: 4")
    assert answer["rows"] == [[4]] and len(server.requests) == 5 and 7 in waits


@pytest.mark.parametrize(
    ("response", "requests", "message"),
    [
        ((401, {"error": {"message": f"Wrong key {KEY[:12]}***"}}), 1, "refused the key"),
        ((400, {"error": {"message": f"Bad header: Bearer {KEY}"}}), 1, "Bearer [hidden]"),
        ((404, {"error": {"message": "The model `m` does not exist"}}), 1, "no model called 'm'"),
        ((404, b"<html>"), 1, "usually ends in /v1"),
        ((429, {"error": {"message": "Pay up", "code": "insufficient_quota"}}), 1, "Pay up"),
        ((429, {}, {"Retry-After": 9999}), 1, "HTTP 429"),
        ((500, {"error": "out of memory"}), 4, "out of memory"),
        ((400, {"error": {"message": "Too big.", "type": "exceed_context_size_error"}}), 1, "too long"),
        ((307, {}, {"Location": "/elsewhere"}), 1, "redirects"),
        ((200, b'{"choi', {"Content-Length": 500}), 4, "broke before"),
        ((200, b"<html>"), 1, "broken"),
        ((200, {"error": {"message": "upstream died"}}), 1, "upstream died"),
        ({"choices": []}, 1, "broken"),
        ({"choices": [{"message": {"content": 7}}]}, 1, "broken"),
        (completion(None), 1, "empty reply"),
        (completion("<think>Hmm", "length"), 1, "raise max_tokens"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_failure_is_one_message_without_the_key(ask, server, workspace, response, requests, message):
    server.otherwise = lambda body: response
    result = ask(status=1, as_json=False)
    assert message in result.stderr and result.stderr.count("Error:") == 1
    assert len(server.requests) == requests
    assert KEY[:12] not in result.output + workspace.audit().model_dump_json()


def test_a_slow_server_is_given_up_on(ask, server, monkeypatch):
    monkeypatch.setenv("NL2SQL_MAX_SECONDS", "0.1")
    released = threading.Event()
    server.otherwise = lambda body: released.wait(10) and COUNT
    assert "max_seconds" in ask(status=1)["reason"]
    released.set()


@pytest.mark.parametrize(
    ("variables", "model", "message"),
    [
        ({"OPENAI_BASE_URL": "http://me:hunter2pass@127.0.0.1:{port}/v1"}, "openai:m", "Cannot reach"),
        ({"OLLAMA_HOST": ":{port}"}, "ollama:m", "correct OLLAMA_HOST"),
        ({"OPENAI_BASE_URL": "ftp://me:hunter2pass@127.0.0.1"}, "openai:m", "is not an address"),
        ({"OPENAI_BASE_URL": "", "OPENAI_API_KEY": ""}, "openai:m", "Set OPENAI_BASE_URL"),
        ({"OPENAI_API_KEY": "hunter2pass\nword"}, "openai:m", "Copy it again"),
        ({"NL2SQL_PROMPT_FORMAT": "completion"}, "openai:m", "own chat template"),
        ({}, "ollama:", "Name the model"),
    ],
)
def test_a_wrong_set_up_names_its_cause(ask, workspace, monkeypatch, variables, model, message):
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(port=free_port()))
    assert message in ask(model=model, status=1)["reason"]
    assert "hunter2pass" not in workspace.audit().model_dump_json()


def test_options_that_a_reasoning_model_refuses_are_dropped(ask, server):
    refusals = [
        "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
        "Unsupported parameter: 'stop' is not supported with this model.",
    ]
    ask(*[(400, {"error": {"message": text}}) for text in refusals], COUNT, "Final Answer: 4")
    assert server.requests[-1]["max_completion_tokens"] == 256
    assert not {"stop", "max_tokens"} & set(server.requests[-1])


def thinker(tokens):
    """Responds as a model that reasons for so many tokens, which its server keeps apart."""

    def respond(body):
        options = body.get("options", {})
        allowed = min(options["num_predict"], options["num_ctx"] - 500) if options else body["max_tokens"]
        text, finish = (COUNT, "stop") if allowed > tokens else ("", "length")
        return from_ollama(text, done_reason=finish) if options else completion(text, finish)

    return respond


@pytest.mark.parametrize("name", ["openai:m", "ollama:m"])
def test_raising_max_tokens_as_advised_lets_a_model_reason(ask, server, monkeypatch, name):
    server.pages["/api/show"], server.otherwise = {"model_info": {}}, thinker(6000)
    assert "raise max_tokens" in ask(model=name, status=1)["reason"]
    monkeypatch.setenv("NL2SQL_MAX_TOKENS", "8000")
    assert ask(model=name)["rows"] == [[4]]


def test_where_the_servers_context_ends_the_reasoning_that_is_named(ask, server, monkeypatch):
    server.pages["/v1/models"] = {"data": [{"id": "m", "max_model_len": 5000}]}
    server.otherwise = thinker(6000)
    monkeypatch.setenv("NL2SQL_MAX_TOKENS", "8000")
    reason = ask(status=1)["reason"]
    assert "server's context ran out" in reason and "max_tokens" not in reason
    assert server.requests[0]["max_tokens"] < 5000


def test_a_server_with_no_room_for_max_tokens_is_asked_for_fewer(ask, server, monkeypatch):
    refusal = (400, {"error": {"message": "This model's maximum context length is 4096 tokens."}})
    server.otherwise = lambda body: refusal if body["max_tokens"] > 4096 else COUNT
    monkeypatch.setenv("NL2SQL_MAX_TOKENS", "8000")
    assert ask()["rows"] == [[4]]


def test_a_prompt_that_the_server_shortened_is_a_warning(ask):
    [warning] = ask(completion(COUNT, prompt_tokens=20), "Final Answer: 4")["warnings"]
    assert "may not have seen all of the examples" in warning


def test_ollama_is_told_its_context_and_not_to_truncate(ask, server, cli):
    server.pages["/api/show"] = {"model_info": {"llama.context_length": 600}}
    ask(from_ollama(COUNT), from_ollama("Final Answer: 4"), model="ollama:m:7b")
    first = server.requests[0]
    assert (first["path"], first["model"], first["key"]) == ("/api/chat", "m:7b", None)
    assert (first["truncate"], first["shift"], first["options"]["num_ctx"]) == (False, False, 600)
    run = cli("audit", "--json")
    assert run["dropped_examples"]
    assert all(example["question"] in json.dumps(first["messages"]) for example in run["examples"])


def test_it_is_said_once_that_data_leaves(ask, monkeypatch):
    assert "another machine" not in ask(COUNT, "Final Answer: 4", as_json=False).stderr
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(transport, "_is_this_machine", lambda host: False)
    assert ask(COUNT, "Final Answer: 4", as_json=False).stderr.count("another machine") == 1


def test_a_cloud_model_behind_a_local_ollama_is_another_machine(ask, server):
    server.pages["/api/show"] = {"remote_host": "cloud.example"}
    result = ask(from_ollama(COUNT), from_ollama("Final Answer: 4"), model="ollama:m", as_json=False)
    assert "another machine: cloud.example" in result.stderr


def test_which_hosts_are_this_machine():
    hosts = [
        "localhost",
        "127.0.0.2",
        "::1",
        "0.0.0.0",
        "192.0.2.1",
        "localhost.example",
        "127.0.0.1.example",
    ]
    assert [host for host in hosts if transport._is_this_machine(host)] == hosts[:4]


def test_a_local_server_is_not_reached_through_a_proxy(ask, monkeypatch):
    with scripted_server() as proxy:
        monkeypatch.setenv("http_proxy", proxy.address)
        monkeypatch.setenv("no_proxy", "")
        assert ask(COUNT, "Final Answer: 4")["rows"] == [[4]]
    assert proxy.requests == []


def write_questions(count):
    records = [
        {"question": f"Which cities have over {n}00000 people?", "sql": cities_over(n)}
        for n in range(1, count + 1)
    ]
    with open("questions.json", "w") as file:  # noqa: PTH123
        json.dump(records, file)
    return "questions.json"


def cities_over(n):
    return f"SELECT city_name FROM city WHERE population > {n}00000"


def answer_rightly(body):
    last = body["messages"][-1]["content"]
    return (
        "Final Answer: those" if last.startswith("Observation") else query(cities_over(last.split()[-2][:-5]))
    )


def test_jobs_have_several_requests_open_at_once(cli, server):
    together = threading.Barrier(3, timeout=20)
    server.otherwise = lambda body: (together.wait(), answer_rightly(body))[1]
    report = cli("eval", write_questions(9), "--model", "openai:m", "--jobs", 3, "--json")
    outcomes = report["contenders"][0]["outcomes"]
    assert [outcome["predicted"]["sql"] for outcome in outcomes] == [cities_over(n) for n in range(1, 10)]


def test_each_job_hides_only_its_own_example(cli, server):
    cli("examples", "import", write_questions(4), "--tag", "unreviewed")  # Or they would be adapted.
    together = threading.Barrier(4, timeout=20)
    server.otherwise = lambda body: (together.wait(), answer_rightly(body))[1]
    report = cli("eval", "--leave-one-out", "--model", "openai:m", "--jobs", 4, "-k", 9, "--json")
    for outcome in report["contenders"][0]["outcomes"]:
        shown = {example["id"] for example in outcome["examples"] if ":" not in example["id"]}
        assert len(shown) == 3 and outcome["id"] not in shown and outcome["support"] == "unverified"


@pytest.mark.parametrize("jobs", [1, 3])
@pytest.mark.parametrize("failure", [(500, {"error": "gone"}), (200, b"{", {"Content-Length": 9})])
def test_a_failing_server_stops_an_evaluation_which_then_resumes(cli, server, jobs, failure):
    server.otherwise = lambda body: failure if "500000" in json.dumps(body) else answer_rightly(body)
    command = ("eval", write_questions(6), "--model", "openai:m", "--jobs", jobs)
    stopped = cli(*command, status=1)
    assert "--resume" in stopped.stderr and stopped.stderr.count("Error:") == 1 and not stopped.stdout

    server.otherwise = answer_rightly
    server.requests.clear()
    assert cli(*command, "--resume", "--json")["contenders"][0]["overall"]["right"] == 6
    assert 2 <= len(server.requests) <= 4
