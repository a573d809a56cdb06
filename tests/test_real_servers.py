"""The back ends against llama-server and Ollama themselves, each serving smol-135m on loopback."""

import json
import os
import shutil
import subprocess
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from nl2sql.errors import ReplyError
from nl2sql.models.base import Limits, Message
from nl2sql.models.cache import checksum
from nl2sql.models.loading import load_model
from nl2sql.models.presets import model_file
from nl2sql.settings import Settings
from scripted_server import free_port

KEY = "key-of-the-test-server"
CHATML = "{{- range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}"
CHATML += "<|im_start|>assistant\n"


def program(name):
    if path := shutil.which(name):
        return path
    return (pytest.fail if os.environ.get("REQUIRE_SERVERS") else pytest.skip)(f"{name} is not installed")


@contextmanager
def serving(command, ready_at, folder, environment=None):
    with (folder / "server.log").open("w") as log:
        server = subprocess.Popen(command, stdout=log, stderr=log, env=environment)
    try:
        deadline = time.monotonic() + 120
        while True:
            assert server.poll() is None and time.monotonic() < deadline, (folder / "server.log").read_text()
            with suppress(httpx.TransportError):
                if httpx.get(ready_at, trust_env=False).is_success:
                    break
            time.sleep(0.1)
        yield
    finally:
        server.terminate()
        server.wait(30)


@pytest.fixture(scope="module")
def llama_server(tmp_path_factory):
    port = free_port()
    command = [
        program("llama-server"),
        "--model",
        model_file("smol-135m"),
        "--alias",
        "smol",
        "--api-key",
        KEY,
    ]
    command += ["--host", "127.0.0.1", "--port", str(port), "--ctx-size", "2048", "--parallel", "2"]
    with serving(command, f"http://127.0.0.1:{port}/health", tmp_path_factory.mktemp("llama-server")):
        yield {"OPENAI_BASE_URL": f"http://127.0.0.1:{port}/v1", "OPENAI_API_KEY": KEY}


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    folder, host = tmp_path_factory.mktemp("ollama"), f"127.0.0.1:{free_port()}"
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "OLLAMA_HOST": host,
        "OLLAMA_NO_CLOUD": "1",
    }
    with serving([program("ollama"), "serve"], f"http://{host}/api/version", folder, environment):
        (folder / "Modelfile").write_text(f'FROM {model_file("smol-135m")}\nTEMPLATE """{CHATML}"""')
        command = [program("ollama"), "create", "smol"]
        subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
        yield {"OLLAMA_HOST": host, "OPENAI_BASE_URL": f"http://{host}/v1"}


@pytest.fixture(params=["llama_server openai", "ollama ollama", "ollama openai"])
def prefix(request, monkeypatch):
    server, prefix = request.param.split()
    for name, value in request.getfixturevalue(server).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("NL2SQL_CONTEXT_TOKENS", "1024")
    monkeypatch.setenv("NL2SQL_MAX_TOKENS", "40")
    monkeypatch.setenv("NL2SQL_MAX_SECONDS", "90")
    return prefix


@pytest.mark.parametrize("prefix", ["llama_server openai", "ollama ollama"], indirect=True)
def test_a_real_server_answers_and_judges(prefix, cli, workspace):
    capital = "What is the capital of {0}?", "SELECT capital FROM state WHERE state_name = '{0}'"
    workspace.add(*(text.format("texas") for text in capital), tags=["unreviewed"])  # Or no model is asked.
    question, sql = (text.format("ohio") for text in capital)
    Path("questions.json").write_text(json.dumps([{"question": question, "sql": sql}]))

    model = f"{prefix}:smol"
    options = ("--model", model, "--judge-model", model, "--judge", "sql", "--jobs", 2, "--json")
    [outcome] = cli("eval", "questions.json", *options)["contenders"][0]["outcomes"]
    assert outcome["predicted"]["rows"] == [["columbus"]]
    assert outcome["judge_replies"]["sql_judge_referenced"]

    run = workspace.audit(outcome["run_id"])
    assert not any(reply.prompt_may_be_cut for reply in run.replies)
    assert run.usage.prompt_tokens > 200 and run.usage.generated_tokens > 10
    assert run.model.sha256 == (checksum(model_file("smol-135m")) if prefix == "ollama" else "")


def test_a_long_prompt_is_refused_and_never_shortened(prefix, workspace):
    settings = Settings(model=f"{prefix}:smol", context_tokens=1024)
    turns = [Message(role=role, text="river " * 300) for role in ("user", "assistant") * 3]
    with closing(load_model(settings, workspace.root)) as model, pytest.raises(ReplyError, match="too long"):
        messages = [*turns, Message(role="user", text="Hello")]
        model.reply(messages, "", Limits((), 1, time.monotonic() + 120))


def test_an_unknown_model_is_named(prefix, cli):
    assert "no model called 'other'" in cli("ask", "Cities?", "--model", f"{prefix}:other", status=1).stderr


@pytest.mark.parametrize("prefix", ["llama_server openai"], indirect=True)
def test_a_wrong_key_is_named(prefix, cli, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "another-key")
    assert "Check OPENAI_API_KEY" in cli("ask", "Cities?", "--model", "openai:smol", status=1).stderr
