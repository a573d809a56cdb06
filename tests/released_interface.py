"""What a user's program can rely on, as lines of text. A release keeps its own lines in released/."""

import asyncio
import inspect
import json
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

import click
from click.testing import CliRunner
from mcp import Client, StdioServerParameters

import nl2sql
from conftest import word_vectors
from nl2sql.cli import main
from page_server import serving
from scripted_program import PROGRAM, program_environment
from scripted_server import scripted_server

COUNT = "SELECT COUNT(*) FROM loans"
READING_COMMANDS = ["runs list", "runs list --eval", "examples list", "examples usage", "examples check"]
READING_COMMANDS += ["db tables", "db help loans", "db help loans binding"]
# The manual promises nothing of these.
UNPROMISED = re.compile(
    r"^(db schema --json|tool schema gives) \.(dialect|is_materialized|needs_schema|own_name|schema)$"
    r"|^GET \S+/(about|questions|wording)\b"
)


def copy_workspace(release, target):
    shutil.copytree(release / "workspace", target)
    # Git keeps no times, and a spreadsheet's time tells whether its loaded copy is current.
    for name, (_, time) in json.loads((target / "sheets.sqlite.json").read_text())["stamps"].items():
        os.utime(target / name, ns=(time, time))
    return target


def printed(root, *arguments, **variables):
    result = CliRunner().invoke(main, ["-C", str(root), *map(str, arguments), "--json"], env=variables)
    assert result.stdout, f"{arguments}: {result.output} {result.exception!r}"
    return json.loads(result.stdout)


def outputs(root):
    found = {command: printed(root, *command.split()) for command in READING_COMMANDS}
    for example in found["examples list"]:
        found[f"examples usage {example['id']}"] = printed(root, "examples", "usage", example["id"])
    return found


def keys(value, path=""):
    if isinstance(value, list):
        for item in value:
            yield from keys(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from keys(item, f"{path}.{key}")


def command_lines(command=main, name="nl2sql"):
    yield f"{name} requires {[p.name for p in command.params if p.required]}"
    arguments = [p for p in command.params if isinstance(p, click.Argument)]
    for number, argument in enumerate(arguments, 1):
        yield f"{name} takes {'many' if argument.nargs < 0 else 'one'} as argument {number}"
    for option in (p for p in command.params if isinstance(p, click.Option)):
        for flag in option.opts + option.secondary_opts:
            yield f"{name} {flag}" if option.is_flag else f"{name} {flag} VALUE"
            yield from (f"{name} {flag} {choice}" for choice in getattr(option.type, "choices", []))
    for word, below in getattr(command, "commands", {}).items():
        yield from command_lines(below, f"{name} {word}")


def json_lines(root, server):
    """Every command that prints JSON is run."""
    measured = printed(root, "runs", "list", "--containing", "average")[0]["run_id"]
    example = printed(root, "examples", "list")[0]["id"]
    starter = printed(root, "examples", "suggest")[0]["id"]
    pairs, tests = root / "pairs.jsonl", root / "tests.jsonl"
    pairs.write_text(json.dumps({"question": "Any fees?", "sql": "SELECT late_fee FROM loans"}))
    tests.write_text(json.dumps({"question": "Count them", "sql": COUNT, "keywords": ["24"]}))
    (root / "traces" / "broken.txt").write_text("Question: Why?")
    server.responses += ["SELECT nonsense FROM loans", COUNT]
    for name, *arguments in [
        ["eval", tests, "--judge-model", "openai:scripted"],
        ["ask", "How many loans are on record?"],
        ["audit", "--verify", "--rows", root / "records.csv"],
        ["audit", measured],
        ["runs list"],
        ["runs mark", "last", "right"],
        ["runs rm", "last"],
        ["search", "How many loans?"],
        ["add", "--question", "How many loans in all?", "--sql", COUNT],
        ["examples list"],
        ["examples show", example],
        ["examples edit", example],
        ["examples import", pairs],
        ["examples export", root / "exported.jsonl"],
        ["examples suggest"],
        ["examples suggest", "--keep", starter],
        ["examples usage"],
        ["examples usage", example],
        ["examples check"],
        ["examples rm", example],
        ["examples reindex"],
        ["db schema", "loans"],
        ["db help", "loans"],
        ["db query", COUNT],
        ["doctor"],
        ["reload"],
    ]:
        editor = "sh -c 'echo Final Answer: So many. >> \"$0\"'"
        value = printed(root, *name.split(), *arguments, **program_environment(server), VISUAL=editor)
        yield from (f"{name} --json {key}" for key in keys(value))
    yield from (f"init --json {key}" for key in keys(printed(root / "new", "init", root / "loans.csv")))


def schema_keys(schema, document, path=""):
    if "$ref" in schema:
        schema = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
    for choice in schema.get("anyOf", []):
        yield from schema_keys(choice, document, path)
    if "items" in schema:
        yield from schema_keys(schema["items"], document, f"{path}[]")
    for key, inner in schema.get("properties", {}).items():
        yield f"{path}.{key}"
        yield from schema_keys(inner, document, f"{path}.{key}")


def route_lines(root):
    with nl2sql.open(root) as workspace, serving(workspace) as client:
        document = client.get("/openapi.json").json()
    for path, methods in document["paths"].items():
        for method, route in methods.items():
            name, parameters = f"{method.upper()} {path}", route.get("parameters", [])
            yield f"{name} requires {[p['name'] for p in parameters if p['required']]}"
            yield from (f"{name} takes {p['name']}" for p in parameters)
            for verb, message in [
                ("takes", route.get("requestBody")),
                ("gives", route["responses"].get("200")),
            ]:
                schema = (message or {}).get("content", {}).get("application/json", {}).get("schema", {})
                yield from (f"{name} {verb} {key}" for key in schema_keys(schema, document))


async def tool_lines(root, server):
    calls = {
        "search": {"question": "How many loans?"},
        "tables": {},
        "schema": {"table": "loans"},
        "help": {"table": "loans"},
        "query": {"sql": COUNT},
        "ask": {"question": "How many loans does each genre have?"},
        "audit": {},
        "add": {"question": "What is the count of loans?", "sql": COUNT},
    }
    arguments = [*PROGRAM[1:], "-C", str(root), "mcp", "--allow-add"]
    program = StdioServerParameters(command=PROGRAM[0], args=arguments, env=program_environment(server))
    lines = []
    async with Client(program, read_timeout_seconds=120) as client:
        for tool in (await client.list_tools()).tools:
            lines.append(f"tool {tool.name} requires {tool.input_schema.get('required', [])}")
            lines += [f"tool {tool.name} takes {name}" for name in tool.input_schema["properties"]]
        for name, given in calls.items():
            result = await client.call_tool(name, given)
            lines += [f"tool {name} gives {key}" for key in keys(result.structured_content)]
    return lines


def python_lines():
    """Those that the reference calls public."""
    yield from (f"nl2sql.{name}" for name in nl2sql.__all__ if getattr(nl2sql, name))
    reference = (Path(nl2sql.__file__).parents[1] / "docs" / "reference.md").read_text("utf-8")
    table = reference.partition("Only these methods are public")[2].partition("\n## ")[0]
    functions = [getattr(nl2sql.Workspace, name) for name in re.findall(r"`(\w+)\(", table)]
    for function in [nl2sql.open, nl2sql.init, *functions]:
        name, parameters = function.__qualname__, inspect.signature(function).parameters.values()
        single = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        yield f"{name}() requires {[p.name for p in single if p.default is p.empty]}"
        for number, parameter in enumerate(parameters):
            yield f"{name}() takes {parameter.replace(annotation=parameter.empty)}"
            if parameter.kind == parameter.POSITIONAL_OR_KEYWORD:
                yield f"{name}() takes {parameter.name} in position {number}"


def interface(release, scratch):
    with scripted_server() as server:
        server.otherwise = lambda _: COUNT
        lines = [
            *command_lines(),
            *json_lines(copy_workspace(release, scratch / "commands"), server),
            *route_lines(copy_workspace(release, scratch / "routes")),
            *asyncio.run(tool_lines(copy_workspace(release, scratch / "tools"), server)),
            *python_lines(),
        ]
    return sorted({line for line in lines if not UNPROMISED.search(line)})


if __name__ == "__main__":
    release = Path(sys.argv[1]).absolute()
    with (
        tempfile.TemporaryDirectory() as scratch,
        mock.patch("nl2sql.embedding.embedder.SentenceEmbedder.embed", lambda _, texts: word_vectors(texts)),
    ):
        found = outputs(copy_workspace(release, Path(scratch) / "read"))
        (release / "outputs.json").write_text(json.dumps(found, indent=1) + "\n")
        (release / "interface.txt").write_text("\n".join(interface(release, Path(scratch))) + "\n")
