"""The MCP server as a client meets it: a process, spoken to over standard input and output."""

import asyncio
import json
import subprocess
import sys
import threading

import pytest
from mcp import Client, StdioServerParameters

from conftest import query, run_sql
from scripted_program import PROGRAM, program_environment
from scripted_server import scripted_server

CITIES, RIVERS = "SELECT count(*) FROM city", "SELECT count(*) FROM river"
NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 500) SELECT {} FROM n"


@pytest.fixture
def server():
    with scripted_server() as started:
        yield started


@pytest.fixture
def with_client(workspace, server):
    def run(use, *flags, mode="auto", **variables):
        arguments = [*PROGRAM[1:], "-C", str(workspace.root), "mcp", *flags]
        environment = program_environment(server) | variables

        async def connect():
            program = StdioServerParameters(command=PROGRAM[0], args=arguments, env=environment)
            async with Client(program, mode=mode, read_timeout_seconds=60) as client:
                await use(client)

        asyncio.run(connect())

    return run


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    value = json.loads(result.content[0].text)
    assert result.structured_content == (value if isinstance(value, dict) else {"result": value})
    return value


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


def test_search_and_the_actions_match_the_command_line_and_need_no_model(with_client, workspace, cli, atlas):
    workspace.add("How many rivers are there?", RIVERS)
    (workspace.root / "help.yaml").write_text("about: An atlas of {places}.")

    async def use(client):
        assert "SQLite" in client.instructions
        assert "An atlas of {places}." in client.instructions
        tools = (await client.list_tools()).tools
        assert {tool.name for tool in tools} == {
            "search",
            "tables",
            "schema",
            "help",
            "query",
            "ask",
            "audit",
        }
        assert all(tool.annotations.read_only_hint and tool.description for tool in tools)

        assert await call(client, "search", question="rivers", k=2) == cli(
            "search", "rivers", "-k2", "--json"
        )
        assert await call(client, "tables") == cli("db", "tables", "--json")
        assert await call(client, "schema", table="city") == cli("db", "schema", "city", "--json")
        assert await call(client, "help", table="city") == cli("db", "help", "city", "--json")
        described = await call(client, "help", table="river", column="mouth")
        assert described == cli("db", "help", "river", "mouth", "--json")
        found = await call(client, "query", sql=CITIES)
        assert found == cli("db", "query", CITIES, "--json") | {"run_id": found["run_id"]}

        assert "city.population" in await refusal(client, "query", sql="SELECT populaton FROM city")
        assert "read-only" in await refusal(client, "query", sql="DELETE FROM city")
        assert "city" in await refusal(client, "schema", table="citty")
        assert "empty" in await refusal(client, "search", question=" ")
        assert "20" in await refusal(client, "search", question="rivers", k=1000)
        assert "no run" in await refusal(client, "audit", run_id="zzz")
        assert "add" in await refusal(client, "add", question="How many cities?", sql=CITIES)
        # Only now is the model looked for.
        assert "missing.gguf" in await refusal(client, "ask", question="Which city is the largest?")

        many = await call(client, "query", sql=NUMBERS.format("i"))
        assert (many["rows"], many["truncated"]) == ([[n] for n in range(1, 101)], True)
        assert "first 100 of 500 rows" in many["warnings"][-1]
        assert [finding["message"] for finding in many["findings"]] == many["warnings"]
        assert len(workspace.audit(many["run_id"]).rows) == 500
        audited = await call(client, "audit", run_id=many["run_id"], verify=True)
        assert len(audited["rows"]) == len(audited["verification"]["rows"]) == 100
        long = await call(client, "query", sql=NUMBERS.format("printf('%.5000c', 'x') AS text"))
        assert {len(cell) for (cell,) in long["rows"]} == {2000}
        assert len(json.dumps(long)) < 32_000
        await call(client, "query", sql="SELECT COUNT(*) FROM city WHERE state_name = 'texas'")
        followed = await call(client, "ask", question="and in New York?", after="last")
        assert (followed["rows"], bool(followed["follows"])) == ([[1]], True)
        wide = ", ".join(f"1 AS {'c' * 900}{n}" for n in range(100))
        run_id = (await call(client, "query", sql=f"SELECT {wide}"))["run_id"]
        assert "limit" in await refusal(client, "audit", run_id=run_id)

    with_client(use, "--model", "missing.gguf", mode="legacy")
    assert run_sql(atlas, CITIES) == [(4,)]
    assert len(workspace.examples()) == 1


def test_calls_at_once_are_not_mixed_up_and_a_cancelled_one_stops(with_client, workspace, server, cli):
    is_writing, may_go_on = threading.Event(), threading.Event()

    def reply(body):
        asked = body["messages"][-1]["content"].rsplit("Question:", 1)[-1]
        if "slowly" in asked:
            is_writing.set()
            may_go_on.wait(120)
            return "Action: tables"
        return query(CITIES if "cities" in asked else RIVERS) if "many" in asked else "Final Answer: Done."

    server.otherwise = reply
    server.handle_error = lambda *_: None  # The slow reply finds its connection closed.

    async def use(client):
        slow = asyncio.create_task(client.call_tool("ask", {"question": "List the states slowly"}))
        assert await asyncio.to_thread(is_writing.wait, 60)
        slow.cancel()
        await asyncio.wait([slow])
        assert (await call(client, "audit"))["reason"] == "Cancelled."
        may_go_on.set()

        found = await asyncio.gather(
            *(call(client, "ask", question=f"How many {what}?") for what in ["cities", "rivers"] * 2),
            *(call(client, "query", sql=f"SELECT {number}") for number in range(8)),
        )
        assert [one["rows"] for one in found] == [[[n]] for n in (4, 2, 4, 2, *range(8))]
        assert [workspace.audit(one["run_id"]).rows for one in found] == [one["rows"] for one in found]
        workspace.add("How many states?", "SELECT count(*) FROM state")
        assert found[0].keys() == cli("ask", "How many states?", "--json").keys()

        steps = []

        async def note(progress, total, message):
            steps.append(message)

        await client.call_tool("ask", {"question": "How many cities?"}, progress_callback=note)
        assert "sql-query" in steps
        audited = await call(client, "audit", influence=True)
        assert audited["influence_method"] == "counterfactual"
        assert audited == cli("audit", "--json")

    with_client(use)


def test_an_assistant_adds_only_unreviewed_examples_and_replaces_none(with_client, workspace):
    workspace.add("How many rivers?", RIVERS)

    async def use(client):
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert "audit" not in tools
        assert tools["add"].annotations.read_only_hint is False
        (added,) = await call(client, "add", question="How many cities?", sql=CITIES)
        assert workspace.example(added["id"]).tags == ["unreviewed"]
        assert "conflict" in await refusal(client, "add", question="How many rivers?", sql=CITIES)
        assert "Nothing was stored" in await refusal(client, "add", question="Why?", sql="SELECT why")
        assert (await call(client, "ask", question="How many rivers?"))["rows"] == [[2]]
        await call(client, "query", sql=CITIES)

    with_client(use, "--allow-add", "--no-log")
    assert len(workspace.examples()) == 2
    assert not workspace.runs()


def test_what_libraries_print_never_reaches_standard_output(workspace, server):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "search", "arguments": {"question": "rivers"}}},
    ]
    environment = program_environment(server) | {"LIBRARY_NOISE": "chatter", "PYTHONUNBUFFERED": ""}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [*PROGRAM, "-C", workspace.root, "mcp"]
    with subprocess.Popen(command, env=environment, text=True, **pipes) as process:
        replies = []
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)
            if "id" in message:
                replies.append(json.loads(process.stdout.readline()))
        rest, errors = process.communicate(timeout=60)
    assert (process.returncode, rest) == (0, "")
    assert replies[1]["result"]["structuredContent"]["result"]
    assert errors.count("chatter") >= 3


def test_an_sdk_that_is_too_old_is_named(cli, monkeypatch):
    monkeypatch.setattr(sys.modules["nl2sql.cli.mcp"], "version", lambda package: "2.0.1")
    assert "mcp>=2.4" in cli("mcp", status=1).stderr


def test_a_missing_extra_is_named(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert "`mcp` extra" in cli("mcp", status=1).stderr
