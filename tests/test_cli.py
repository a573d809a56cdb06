import csv
import io
import subprocess
import sys

import pytest

from conftest import query, run_sql
from nl2sql.errors import ModelError

ASK_KEYS = {"run_id", "status", "answer", "sql", "sql_source", "columns", "rows", "truncated", "support"}
ASK_KEYS |= {"warnings", "examples", "usage"}
COUNT = "SELECT count(*) FROM city"


def test_help_loads_nothing_heavy():
    program = "import sys, nl2sql.cli; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert not {"torch", "llama_cpp", "sqlglot", "pydantic", "numpy", "rich"} & set(loaded.split())


def test_json_has_the_promised_keys(cli, model):
    cli("add", "--question", "How many rivers are there?", "--sql", "SELECT count(*) FROM river")
    model.will_say(query(COUNT), "Final Answer: 4")
    answer = cli("ask", "How many cities are there?", "--json")
    assert answer.keys() >= ASK_KEYS
    assert answer["usage"].keys() >= {"prompt_tokens", "evaluated_tokens", "generated_tokens", "seconds"}
    assert answer["examples"][0].keys() >= {"id", "similarity"}
    assert cli("audit", "--json").keys() >= ASK_KEYS | {"question", "steps", "prompt"}
    assert cli("examples", "list", "--json")[0].keys() >= {"id", "question", "sql"}
    assert cli("search", "rivers", "-k", 1, "--json")[0].keys() >= {"id", "question", "sql", "similarity"}
    typed = cli("db", "query", COUNT, "--json")
    assert (typed["columns"], typed["rows"], typed["truncated"]) == (["count(*)"], [[4]], False)
    assert [run["run_id"] for run in cli("runs", "list", "--json")] == [typed["run_id"], answer["run_id"]]


def test_ask_streams_steps_apart_from_its_result_and_audit_shows_both(cli, model):
    model.will_say(query(COUNT), "Final Answer: There are 4 cities.")
    result = cli("ask", "How many cities are there?")
    assert "Observation" in result.stderr
    assert "Observation" not in result.stdout
    parts = ("There are 4 cities.", "It shows the number of rows", "How sure", "(1 row)", COUNT, "starter:")
    order = [result.stdout.index(text) for text in parts]
    assert order == sorted(order)
    audited = cli("audit", "last", "--show-prompt").stdout
    assert all(text in audited for text in ("There are 4 cities.", "Step 1", "as it was then", "Raw reply 2"))


@pytest.mark.parametrize(
    ("reply", "status"),
    [("Final Answer: I cannot answer that.", "no_answer"), (ModelError("Gone."), "failed")],
)
def test_ask_prints_its_object_whatever_the_status(cli, model, reply, status):
    model.will_say(reply)
    assert cli("ask", "Which city?", "--json", status=1)["status"] == status


def test_db_runs_the_actions_by_hand(cli):
    assert cli("db", "tables", "--json") == ["state", "city", "river"]
    assert cli("db", "schema", "river").stdout == "river(river_name TEXT, length INTEGER, mouth TEXT)\n"
    assert "'texas' (2 rows)" in cli("db", "help", "city", "state_name").stdout
    assert "Closest: city.population" in cli("db", "help", "city", "populace", status=1).stderr
    assert "read-only" in cli("db", "query", "DELETE FROM city", status=1).stderr


def test_csv_holds_the_whole_result(cli, model, monkeypatch, tmp_path):
    monkeypatch.setenv("NL2SQL_MAX_ROWS", "2")
    model.will_say(*[query("SELECT city_name FROM city"), "Final Answer: Many."] * 2)
    expected = ["city_name", "houston", "austin", "columbus", "buffalo"]
    assert cli("ask", "--csv", "List the cities").stdout.split() == expected
    assert cli("ask", "List the cities", "--csv", "out.csv", "--json")["truncated"]
    assert (tmp_path / "out.csv").read_text().split() == expected


def test_a_csv_cell_is_never_a_formula(cli):
    output = cli("db", "query", "SELECT '=1+1' AS \"@a\", -5, '-85', '+cmd'", "--csv").stdout
    assert list(csv.reader(io.StringIO(output))) == [
        ["'@a", "-5", "''-85'", "''+cmd'"],
        ["'=1+1", "-5", "-85", "'+cmd"],
    ]


@pytest.mark.parametrize(
    "command", [("db", "query", COUNT, "--csv"), ("examples", "export", "--format", "csv")]
)
def test_output_never_replaces_the_database(cli, atlas, command):
    cli(*command, atlas, status=1)
    assert run_sql(atlas, COUNT) == [(4,)]


def test_text_from_anywhere_cannot_steer_the_terminal(cli, model, atlas):
    attack = "\x1b]0;owned\x07\x9b2J\u202e[bold]x"
    run_sql(atlas, f"""UPDATE city SET city_name = '{attack}'; CREATE TABLE "{attack}" ("{attack}")""")
    model.will_say(query("SELECT city_name FROM city"), f"Final Answer: {attack}")
    commands = [
        ("add", "--question", f"city {attack}", "--sql", f"SELECT '{attack}'"),
        ("ask", f"city {attack}", "--show-prompt"),
        ("audit",),
        ("runs", "list"),
        ("examples", "list"),
        ("search", "city"),
        ("db", "tables"),
        ("db", "help", "city", "city_name"),
        ("db", "query", "SELECT * FROM city"),
    ]
    outputs = [cli(*command).output for command in commands] + [cli("db", "schema", "x", status=1).output]
    for output in outputs:
        assert "[bold]x" in output
        assert not set("\x1b\x07\x9b\u202e") & set(output)
    assert cli("db", "query", "SELECT city_name FROM city", "--json")["rows"][0] == [attack]


@pytest.mark.parametrize(
    "arguments",
    [("ask",), ("add", "--question", "Why?"), ("search", "x", "-k", "-1"), ("ask", "x", "--retrieval", "y")],
)
def test_wrong_usage_exits_2(cli, arguments):
    assert "Usage:" in cli(*arguments, status=2).stderr
