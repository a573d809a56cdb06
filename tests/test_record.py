"""`add --record`, and what else keeps an author's steps, thoughts and comments."""

import re
from pathlib import Path

import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput

from conftest import ROOT, invoke, query
from nl2sql.cli import record
from nl2sql.errors import InputError

QUESTION = "Which grants fell through?"
CANCELLED = "SELECT recipient FROM grants WHERE status = 'cancelled'"
STATUSES = "SELECT DISTINCT status FROM grants"
COMMENTED = f"""\
# Asked by the city desk.
Question: {QUESTION}
# Codes change every year.
Thought: Look at the codes.
Action: help
Action Input: grants status
Action: sql-query
# Not 'withdrawn'.
Action Input: {CANCELLED}
# Checked against the ledger.
"""


@pytest.fixture
def cli(grants):
    return lambda *arguments, **options: invoke("-C", grants.root, *arguments, **options)


def recorded(cli, *lines, status=0, options=()):
    return cli(
        "add", "--record", QUESTION, *options, stdin="".join(f"{line}\n" for line in lines), status=status
    )


def steps(workspace):
    [example] = workspace.examples()
    return [(step.thought, step.action, step.input) for step in example.trace.steps]


def drafts(workspace):
    return sorted((workspace.root / "drafts").glob("*"))


def test_the_four_actions_are_run_shown_and_stored_without_their_rows(cli, grants):
    lines = ["tables", "schema grants", "thought Look at the codes.", "help grants status", CANCELLED]
    result = recorded(cli, *lines, "answer B and F.", "save", options=["--tag", "codes"])
    assert all(
        shown in result.stdout for shown in ("grants(recipient", "'paid' (5 rows)", '"recipient": "B"')
    )
    assert steps(grants) == [
        ("", "tables", ""),
        ("", "schema", "grants"),
        ("Look at the codes.", "help", "grants status"),
        ("", "sql-query", CANCELLED),
    ]
    [example] = grants.examples()
    assert (example.tags, example.trace.answer, "Observation" in example.text) == (
        ["codes"],
        "B and F.",
        False,
    )
    assert drafts(grants) == []


@pytest.mark.parametrize(
    "lines",
    [
        [
            "Thought: Why.",
            "Action: help",
            "Action Input: grants status",
            *query(CANCELLED).split("\n"),
            "SAVE",
        ],
        [
            "/thought Why.\r",
            "/help grants status\r",
            "",
            "# A remark",
            f"/sql-query {CANCELLED}\r",
            "/save\r",
        ],
        ["\ufeffthought Why.", "help grants status", CANCELLED.replace("'cancelled'", "‘cancelled’"), "save"],
        ["thought Why.", "help grants stats", "help grants status", "SELECT 1 FROM grant", CANCELLED, "save"],
        ["thought Why.", "help grants status", "thought No.", STATUSES, "undo", "undo", CANCELLED, "save"],
        ["thought Why.", "help grants status", CANCELLED, "nonsense", "undo", " save"],
        [f"thought Why.\rhelp grants status\r{CANCELLED}\rsave\r"],
    ],
)
def test_lines_as_people_type_them_give_the_same_trace(cli, grants, lines):
    recorded(cli, *lines)
    assert steps(grants) == [("Why.", "help", "grants status"), ("", "sql-query", CANCELLED)]
    assert "#" not in grants.examples()[0].text


def test_an_indented_line_goes_on_with_the_one_before(cli, grants):
    recorded(cli, "SELECT recipient", "  FROM grants", "  WHERE status = 'cancelled'", "save")
    assert grants.ask(QUESTION).rows == [["B"], ["F"]]
    assert len(steps(grants)) == 1


def test_a_look_is_not_saved_as_the_answer_when_the_answer_failed(cli, grants):
    result = recorded(cli, STATUSES, "SELECT recipent FROM grants", "save", status=1)
    assert "The last step failed" in result.stderr and grants.examples() == []
    assert "SELECT recipent" in drafts(grants)[0].read_text()


@pytest.mark.parametrize("ending", [[], ["quit", "save"]])
def test_what_is_not_saved_stays_in_a_draft_that_can_be_added(cli, grants, ending):
    result = recorded(cli, "thought Easy.", CANCELLED, *ending, status=1)
    recorded(cli, "tables", status=1)  # Another pipe leaves that draft alone.
    draft = re.search(r"kept in (\S+)\. ", result.stderr)[1]
    assert grants.examples() == []
    cli("add", draft)
    assert steps(grants) == [("Easy.", "sql-query", CANCELLED)]


@pytest.mark.parametrize("stored", [CANCELLED, STATUSES])
def test_a_refusal_loses_nothing(cli, grants, stored):
    grants.add(QUESTION, stored)
    assert "--replace" in recorded(cli, "thought Mine.", CANCELLED, "save", status=1).stderr
    cli("add", drafts(grants)[0], "--replace")
    assert steps(grants) == [("Mine.", "sql-query", CANCELLED)]


def test_ctrl_c_keeps_the_running_query_and_the_prompt_goes_on_from_the_draft(grants, monkeypatch):
    def at_the_prompt(keys):
        with create_pipe_input() as keyboard, create_app_session(keyboard, DummyOutput()):
            keyboard.send_text(keys)
            return record.record_trace(
                grants.record(QUESTION, [], resume=True, pinned=False), "utf-8", as_json=False
            )

    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("nl2sql.cli.views.chosen_folder", lambda: None)
    with pytest.raises(InputError, match="Your steps are kept"):
        at_the_prompt("thought First.\rSELECT half\x03")
    assert "SELECT half" in drafts(grants)[0].read_text()
    with monkeypatch.context() as patched, pytest.raises(InputError, match="Your steps are kept"):
        patched.setattr("nl2sql.catalog.actions.Actions.query", interrupted)
        at_the_prompt(f"help grants status\r{STATUSES}\r")
    assert STATUSES in drafts(grants)[0].read_text()
    at_the_prompt(f"{CANCELLED}\rsave\r")
    assert steps(grants) == [("First.", "help", "grants status"), ("", "sql-query", CANCELLED)]


@pytest.mark.parametrize(
    "arguments",
    [
        ["--question", QUESTION, "--sql", STATUSES, "--sql", CANCELLED],
        ["--run", "a", "--run", "b"],
        ["--question", "A?", "--question", "B?", "--sql", CANCELLED],
    ],
)
def test_a_repeated_option_is_a_usage_error(cli, grants, arguments):
    assert "only once" in cli("add", *arguments, status=2).stderr


def test_replacing_a_trace_by_a_pair_says_where_its_steps_are_kept(cli, grants):
    cli("add", "-", stdin=COMMENTED)
    before = steps(grants)
    [added] = cli(
        "add", "--question", QUESTION, "--sql", f"{CANCELLED} AND year = 2024", "--replace", "--json"
    )
    assert str(drafts(grants)[0]) in added["warnings"][0]
    cli("add", "--replace", drafts(grants)[0])
    assert (steps(grants), len(drafts(grants))) == (before, 1)


@pytest.mark.parametrize("ending", ["jsonl", "yaml", "csv", "xlsx"])
@pytest.mark.parametrize("text", [COMMENTED, f"Question: Which ones?\n# Only these.\n{query(CANCELLED)}\n"])
def test_comments_come_through_add_export_and_import(cli, grants, text, ending):
    [added] = cli("add", "-", "--json", stdin=text)
    assert grants.example(added["id"]).text.endswith(text)
    cli("examples", "export", f"all.{ending}")
    grants.remove_examples(added["id"])
    cli("examples", "import", f"all.{ending}")
    assert grants.example(added["id"]).text.endswith(text)


@pytest.mark.parametrize(
    ("thought", "options", "is_kept"),
    [
        ("Those that fell through are the cancelled ones.", [], True),
        ("The others are paid.", [], False),
        ("The others are paid.", ["--observations"], True),
    ],
)
def test_a_thought_after_a_look_is_kept_unless_it_quotes_the_data(
    cli, grants, model, thought, options, is_kept
):
    model.will_say(query(STATUSES), f"Thought: {thought}\n{CANCELLED}")
    grants.ask(QUESTION)
    [added] = cli("add", "--run", "last", *options, "--json")
    assert steps(grants) == [
        ("", "sql-query", STATUSES),
        (thought if is_kept else "", "sql-query", CANCELLED),
    ]
    assert [thought in warning for warning in added["warnings"]] == ([] if is_kept else [True])


@pytest.mark.parametrize("name", ["conflict-both-steps.txt", "conflict-obs.txt"])
@pytest.mark.parametrize("left", ["<=>", "=", ">"])
def test_a_trace_with_a_merge_conflict_is_skipped(cli, grants, model, name, left):
    lines = (ROOT / "tests" / "traces" / name).read_text().splitlines(keepends=True)
    text = "".join(line for line in lines if line[0] in left or line[0] not in "<=>")
    (grants.root / "traces" / name).write_text(text)
    model.replies = ["SELECT SUM(amount) FROM grants WHERE status = 'paid'"] * 6
    result = cli("ask", "How much was paid?")
    assert "git merge conflict" in result.stderr and "62,450" in result.stdout
    assert "git merge conflict" in cli("examples", "check", status=1).stdout


@pytest.mark.parametrize("name", ["help.yaml", "nl2sql.toml", "checks.jsonl"])
def test_a_merge_conflict_in_another_file_is_named(cli, grants, name):
    path = Path(grants.root, name)
    start = path.read_text() if path.exists() else ""
    path.write_text(f"{start}<<<<<<< HEAD\nabout: a\n=======\nabout: b\n>>>>>>> theirs\n")
    message = cli(*(["eval"] if "checks" in name else ["db", "tables"]), status=1).stderr
    assert f"{name}, line {len(start.splitlines()) + 1}: this is a mark of an unresolved git" in message
