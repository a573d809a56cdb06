"""Who may use the page's server, and the command that starts it."""

import os
import re
import signal
import subprocess
import sys

import httpx
import pytest

from nl2sql.web import server
from nl2sql.web.access import Access
from page_server import serving

TOKEN = "a-token-for-tests-0123456789"
EXAMPLE = {"question": "How many cities are there?", "sql": "SELECT count(*) FROM city"}


def test_another_web_site_can_neither_read_nor_change(workspace):
    with serving(workspace) as api:
        port = api.base_url.port
        for headers in [
            {"Host": f"other.example:{port}"},
            {"Host": f"localhost.other.example:{port}"},
            {"Host": f"other.example:{port}", "Origin": f"http://other.example:{port}"},
            {"Origin": "https://other.example"},
            {"Origin": f"http://127.0.0.1:{port + 1}"},
            {"Origin": "null"},
            {"Sec-Fetch-Site": "cross-site"},
            {"Sec-Fetch-Site": "same-site"},
        ]:
            assert api.get("/runs", headers=headers).status_code == 403, headers
            assert api.post("/examples", json=EXAMPLE, headers=headers).status_code == 403, headers
        assert not workspace.examples()

        own = {"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}
        assert api.post("/examples", json=EXAMPLE, headers=own).status_code == 200
        linked = api.get(f"{api.page}/runs/abc", headers={"Sec-Fetch-Site": "cross-site"})
        policy = linked.headers["Content-Security-Policy"]
        assert (linked.status_code, "frame-ancestors 'none'" in policy, "unsafe" in policy) == (
            200,
            True,
            False,
        )
        assert api.get(f"{api.page}/docs").status_code == 404


def test_every_route_needs_the_token(workspace):
    with serving(workspace, Access(TOKEN)) as api:
        del api.headers["Authorization"]
        document = api.get("/openapi.json", headers={"Authorization": f"Bearer {TOKEN}"}).json()
        assert len(document["paths"]) > 10
        for path, methods in document["paths"].items():
            for method in methods:
                assert api.request(method, api.page + path).status_code == 401, path
        for wrong in (f"Bearer {TOKEN[:-1]}", TOKEN, "Bearer é".encode()):
            assert api.get("/runs", headers={"Authorization": wrong}).status_code == 401


def test_read_only_refuses_every_route_that_changes_something(workspace):
    example = workspace.add(**EXAMPLE).id
    for_asking = {
        "ask",
        "measure_influence",
        "draw_alternatives",
        "cancel",
        "query",
        "try_draft",
        "draft_values",
    }
    with serving(workspace, Access(read_only=True)) as api:
        run = api.post("/ask", json={"question": EXAMPLE["question"]}).json()
        assert run["rows"] == [[4]]
        changes = [
            (method, path.format(run_id=run["run_id"], example_id=example))
            for path, methods in api.get("/openapi.json").json()["paths"].items()
            for method, route in methods.items()
            if method != "get" and route["operationId"] not in for_asking
        ]
        statuses = [api.request(method, api.page + path, json={}).status_code for method, path in changes]
    assert statuses == [403] * 12
    assert len(workspace.examples()) == 1


def test_a_shared_server_answers_to_its_addresses_and_given_names(monkeypatch):
    monkeypatch.setenv("NL2SQL_TOKEN", TOKEN)
    access = server.choose_access("0.0.0.0", ["Data.example.org:443"], read_only=False)
    hosts = ["192.0.2.7:8765", "[2001:db8::1]:8765", "data.example.org", "other.example.org", ""]
    assert list(map(access.answers_to, hosts)) == [True, True, True, False, False]
    assert TOKEN not in repr(access)


@pytest.mark.parametrize(
    ("arguments", "token", "cause"),
    [
        (["--host", "0.0.0.0"], "", "needs a token"),
        (["--host", ""], "", "needs a token"),
        (["--allow-host", "data.example.org"], "", "needs a token"),
        (["--allow-host", "https://data.example.org"], TOKEN, "takes a name"),
        ([], "short", "16 or more"),
        (["--model", "openai:"], "", "Name the model"),
    ],
)
def test_a_bad_start_is_refused_before_listening(cli, monkeypatch, arguments, token, cause):
    monkeypatch.setenv("NL2SQL_TOKEN", token)
    monkeypatch.delattr(server, "listen")
    assert cause in cli("serve", *arguments, status=1).stderr


def test_a_port_in_use_is_named(cli):
    with server.listen("127.0.0.1", 0) as taken:
        assert "--port" in cli("serve", "--port", taken.getsockname()[1], status=1).stderr


def test_by_default_only_the_printed_address_lets_one_in(workspace):
    command = [sys.executable, "-m", "nl2sql", "-C", workspace.root, "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address, token = process.stdout.readline().split()[-1].split("/#token=")
            statuses = [
                httpx.get(f"{address}/api/v1/runs", headers=headers, trust_env=False, timeout=60).status_code
                for headers in ({}, {"Authorization": "Bearer"}, {"Authorization": f"Bearer {token}"})
            ]
        finally:
            process.send_signal(signal.SIGINT)
    assert statuses == [401, 401, 200]
    assert len(token) >= 32
    assert token != server.choose_access("127.0.0.1", [], read_only=False).token


def test_the_command_stops_cleanly_and_the_token_is_kept_nowhere(workspace):
    command = [sys.executable, "-m", "nl2sql", "-C", workspace.root, "serve", "--port", "0"]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=os.environ | {"NL2SQL_TOKEN": TOKEN}, **options) as process:
        try:
            said = process.stdout.readline()
            address = re.search(r"http://127\.0\.0\.1:\d+", said)[0]
            with httpx.Client(
                headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False, timeout=60
            ) as client:
                response = client.post(f"{address}/api/v1/query", json={"sql": EXAMPLE["sql"]})
        finally:
            process.send_signal(signal.SIGINT)
        said += process.stdout.read()
    assert (response.json()["rows"], process.returncode, "Traceback" in said) == ([[4]], 0, False)
    assert TOKEN not in said
    assert not any(
        TOKEN.encode() in file.read_bytes() for file in workspace.root.rglob("*") if file.is_file()
    )
