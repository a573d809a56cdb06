"""`ask` with no question: through a pipe, and on a real terminal."""

import importlib
import json
import os
import pty
import select
import subprocess
import sys
import sysconfig
import threading
import time
from contextlib import contextmanager

import pytest
from click.testing import CliRunner

from conftest import query
from nl2sql.cli import main
from nl2sql.cli.interactive import _stopped_by_ctrl_c
from nl2sql.errors import ModelError
from nl2sql.progress import is_cancelled
from scripted_program import PROGRAM, program_environment
from scripted_server import scripted_server

CITIES, RIVERS = "SELECT count(*) FROM city", "SELECT count(*) FROM river"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"


def answer(sql):
    return query(sql), "Final Answer: So many."


@pytest.fixture
def piped(cli):
    def run(*lines, flags=(), status=0):
        return cli("ask", *flags, stdin="\n".join(lines), status=status)

    return run


def json_lines(workspace, *lines, status=0):
    result = CliRunner().invoke(main, ["-C", str(workspace.root), "ask", "--json"], input="\n".join(lines))
    assert result.exit_code == status, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_the_model_is_loaded_once_and_sees_no_earlier_question(piped, model, monkeypatch):
    loads = []
    monkeypatch.setattr("nl2sql.parts.load_model", lambda *_: loads.append(1) or model)
    model.will_say(*answer(CITIES), *answer(RIVERS))
    output = piped("How many cities, pray?", "/audit", "/right", "", "How many rivers?").stdout
    assert output.index("> How many cities") < output.index(CITIES) < output.index("> How many rivers?")
    assert loads == [1]
    assert "pray" not in str(model.prompts[-1])


def test_json_gives_a_line_for_each_result_and_failures_end_nothing(workspace, model):
    model.will_say(ModelError("Gone."), *answer(RIVERS))
    lines = ["How many cities?", "x" * 2001, "/nonsense", "How many rivers?", "/sql", "/audit", "/right"]
    failed, answered, sql, audited, marked = json_lines(workspace, *lines, "/help", status=1)
    assert (failed["status"], answered["rows"], sql) == ("failed", [[2]], {"sql": RIVERS})
    assert audited["run_id"] == marked["run_id"] == answered["run_id"]


def test_flags_apply_to_every_question(piped, workspace, model, tmp_path):
    model.will_say(*answer(CITIES), *answer(RIVERS))
    flags = ("--retrieval", "none", "--show-prompt", "--csv", "out.csv")
    assert piped("How many cities?", "How many rivers?", flags=flags).stdout.count("[system:") >= 2
    assert [workspace.audit(run.run_id).examples for run in workspace.runs()] == [[], []]
    assert [(tmp_path / name).read_text().split()[1] for name in ("out.csv", "out-2.csv")] == ["4", "2"]


def test_a_correction_is_seen_before_it_is_saved(piped, workspace, model, tmp_path):
    model.will_say(*answer(CITIES))
    large = CITIES + " WHERE population > 950000"
    lines = [
        "How many large cities?",
        "/wrong",
        "/save",
        "/correct SELECT nme FROM city",
        f"/correct {large}",
    ]
    result = piped(*lines, "/right", "/csv large.csv", "/save --tag size", "How many large cities?", status=1)
    errors = [line for line in result.stderr.splitlines() if line.startswith("Error:")]
    for error, cause in zip(errors, ["marked wrong", "nme", "corrected"], strict=True):
        assert cause in error
    assert [(example.sql, example.tags) for example in workspace.examples()] == [(large, ["size"])]
    assert (tmp_path / "large.csv").read_text().split()[1] == "2"
    assert workspace.audit().sql_source == "stored"
    assert [run.sql for run in workspace.runs(mark="wrong")] == [CITIES]


def test_correcting_a_stored_answer_replaces_its_example(piped, workspace):
    stored = workspace.add("How many rivers?", CITIES)
    output = piped("How many rivers?", "/why", f"/correct {RIVERS}", "/save").stdout
    assert f"The answer is the query of {stored.id}" in output
    assert [(example.id, example.sql) for example in workspace.examples()] == [(stored.id, RIVERS)]


def test_a_correction_keeps_plain_names(piped, workspace):
    (workspace.root / "help.yaml").write_text("tables: {river: {columns: {length: {name: km}}}}")
    workspace.add("How long are the rivers?", "SELECT 1")
    output = piped("How long are the rivers?", "/correct SELECT km FROM river", "/sql", "/save").stdout
    assert "length" in output.split("> /sql")[1]
    assert [example.sql for example in workspace.examples()] == ["SELECT km FROM river"]


def test_commands_act_on_this_prompts_answer_not_on_a_later_run(piped, workspace, model):
    model.will_say(*answer(CITIES))
    piped("How many cities?", "/correct SELECT 1", "/wrong")
    assert [(run.kind, run.mark) for run in workspace.runs()] == [("query", None), ("ask", "wrong")]


def test_no_log_leaves_the_question_nowhere_until_it_is_saved(piped, workspace, model):
    model.will_say(*answer(CITIES), *answer(RIVERS))
    lines = ["How many cities, in confidence?", f"/correct {CITIES}", "/audit", "How many rivers?", "/save"]
    assert "--no-log records nothing" in piped(*lines, flags=["--no-log"], status=1).stderr
    assert [example.sql for example in workspace.examples()] == [RIVERS]
    assert not [p for p in workspace.root.rglob("*") if p.is_file() and b"in confidence" in p.read_bytes()]


@pytest.mark.parametrize(
    ("line", "message"),
    [("/save", "Ask a question first"), ("/audti", "Did you mean /audit?"), ("/csv", "Name a file")],
)
def test_a_command_that_cannot_run_says_why(piped, line, message):
    assert message in piped(line, status=1).stderr


def test_bad_flags_and_help_end_nothing(piped, workspace):
    workspace.add("How many rivers?", RIVERS)
    lines = ["How many rivers?", "/audit --nope", "/save --tag 'a", "/audit --help", "/SQL", "exit", "/help"]
    result = piped(*lines, status=1)
    assert "No such option" in result.stderr
    assert "No closing quotation" in result.stderr
    assert result.stdout.endswith(f"{RIVERS}\n\n> exit\n")


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_file_of_questions_is_read_as_people_save_it(cli, workspace, ending):
    workspace.add("How many rivers?", RIVERS)
    cli("ask", stdin=f"\ufeffHow many rivers? {ending}{ending}How many rivers?{ending}".encode())
    assert [run.question for run in workspace.runs()] == ["How many rivers?"] * 2


@pytest.mark.parametrize(
    ("text", "message"), [("Café?\n".encode("cp1252"), "not UTF-8"), (b"x" * 300_000, "limit")], ids=[1, 2]
)
def test_input_that_is_not_lines_of_text_is_refused(cli, workspace, text, message):
    assert message in cli("ask", stdin=text, status=1).stderr
    assert not workspace.runs()


class Terminal:
    def __init__(self, descriptor):
        self._descriptor, self._unread = descriptor, ""

    def type(self, keys):
        os.write(self._descriptor, keys.encode())

    def wait_for(self, *texts):
        deadline = time.monotonic() + 60
        for text in texts:
            while text not in self._unread:
                assert time.monotonic() < deadline, f"No {text!r} in {self._unread!r}"
                if select.select([self._descriptor], [], [], 0.1)[0]:
                    self._unread += os.read(self._descriptor, 10_000).decode(errors="replace")
            self._unread = self._unread.split(text, 1)[1]


@contextmanager
def on_terminal(workspace, server):
    ours, theirs = pty.openpty()
    # With a controlling terminal, Ctrl-C is a real signal.
    take_terminal = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
    process = subprocess.Popen(
        [sys.executable, "-c", take_terminal, *PROGRAM, "-C", workspace.root, "ask"],
        stdin=theirs,
        env=program_environment(server) | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"},
    )
    os.close(theirs)
    try:
        yield Terminal(ours)
        assert process.wait(30) == 0
    finally:
        process.kill()
        process.wait()
        os.close(ours)


def test_on_a_terminal_ctrl_c_stops_only_the_question_and_history_is_the_log(workspace):
    workspace.add("How many rivers?", RIVERS)
    workspace.ask("How many rivers?")
    is_writing, may_end = threading.Event(), threading.Event()
    with scripted_server() as server, on_terminal(workspace, server) as terminal:
        server.otherwise = lambda _: is_writing.set() or (may_end.wait(60) and "")
        server.handle_error = lambda *_: None  # The reply finds its connection closed.
        terminal.wait_for("then follow it up", "ask>")
        terminal.type("\x1b[A")
        terminal.wait_for("How many rivers?")
        terminal.type("\r")
        terminal.wait_for("Supported", "ask>")

        terminal.type("Which city is the largest?\r")
        assert is_writing.wait(60)
        terminal.type("\x03")
        terminal.wait_for("Stopped.", "ask>")
        may_end.set()
        assert workspace.audit().reason == "Interrupted."
        terminal.type("/save\r")
        terminal.wait_for("no answer to work on", "ask>")

        server.responses += answer(CITIES)
        terminal.type("ow many cities?\x01H\r")
        terminal.wait_for("Unverified", "ask>")
        terminal.type(f"/correct {ENDLESS}\r")
        deadline = time.monotonic() + 30
        while workspace.runs(1)[0].sql != ENDLESS:
            assert time.monotonic() < deadline
            time.sleep(0.05)
        time.sleep(0.3)
        terminal.type("\x03")
        terminal.wait_for("Stopped.", "ask>")
        terminal.type("\x03")
        terminal.wait_for("Ctrl-D or /quit leaves.", "ask>")
        terminal.type("/cor\t")
        terminal.wait_for("rect")
        terminal.type("\r")
        terminal.wait_for("Edit the query", CITIES)
        terminal.type(" WHERE population > 950000\r")
        terminal.wait_for("/save keeps", "ask>")
        terminal.type("/save\r")
        terminal.wait_for("Added", "ask>")
        terminal.type("\x04")
    stored = {example.question: example.sql for example in workspace.examples()}
    assert stored["How many cities?"] == CITIES + " WHERE population > 950000"


def test_ctrl_c_during_an_import_lets_it_finish_and_cancels_the_work(tmp_path, monkeypatch):
    (tmp_path / "slow_module.py").write_text("import signal; signal.raise_signal(signal.SIGINT); done = True")
    monkeypatch.syspath_prepend(tmp_path)
    with _stopped_by_ctrl_c():
        assert importlib.import_module("slow_module").done
        assert is_cancelled()
    assert not is_cancelled()


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("nl2sql au", "audit"), ("nl2sql ask --ret", "--retrieval"), ("nl2sql ask --effort h", "high")],
)
def test_bash_completes_commands_flags_and_values(typed, offered):
    script = f"""
        eval "$(_NL2SQL_COMPLETE=bash_source nl2sql)"
        COMP_WORDS=({typed}); COMP_CWORD={len(typed.split()) - 1}
        _nl2sql_completion nl2sql; echo "${{COMPREPLY[@]}}"
    """
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    done = subprocess.run(["bash", "-c", script], env=os.environ | {"PATH": path}, capture_output=True)
    assert done.stdout.decode().split() == [offered], done.stderr
