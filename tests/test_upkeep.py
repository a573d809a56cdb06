"""Kept checks, the impact of an edit, gaps, and examples that nearly repeat each other."""

import json
import re
import subprocess

import pytest

from conftest import ScriptedModel, invoke, trace_text
from nl2sql.errors import ModelError
from nl2sql.models.base import Reply

PAID = "SELECT SUM(amount) FROM grants WHERE status = 'paid'"
ALL = "SELECT SUM(amount) FROM grants"
COUNT = "SELECT COUNT(*) FROM grants"
MONEY, HOW_MANY = "What total amount of money was really spent?", "Count all recipients of the grants"


class Imitator(ScriptedModel):
    """Gives the query of the example that is next to the question."""

    def reply(self, messages, opening, limits, variant=0):
        self.prompts.append(list(messages))
        return Reply(text=[part.text for part in messages if part.kind == "example"][-1])


@pytest.fixture
def cli(grants):
    return lambda *arguments, **options: invoke("-C", grants.root, *arguments, **options)


def git(workspace, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=workspace.root, text=True)


def write(workspace, name, question, sql):
    (workspace.root / "traces" / f"{name}.txt").write_text(trace_text(question, sql))


def checks(workspace):
    return [json.loads(line) for line in (workspace.root / "checks.jsonl").read_text().splitlines()]


@pytest.fixture
def imitator(grants, monkeypatch):
    """Two examples in git, and a check that each of them decides."""
    model = Imitator()
    monkeypatch.setattr("nl2sql.parts.load_model", lambda *_: model)
    monkeypatch.setenv("NL2SQL_K", "1")
    grants.settings = grants._parts.settings = grants.settings.changed({"k": 1})
    write(grants, "money", "What total amount of money was spent?", PAID)
    write(grants, "count", "Count all the recipients of grants please", COUNT)
    for question in (MONEY, HOW_MANY):
        grants.keep_check(grants.ask(question).run_id)
    git(grants, "init", "--quiet")
    git(grants, "add", ".")
    git(grants, "commit", "--quiet", "--message", "Start")
    model.prompts.clear()
    return model


# Checks


def test_a_kept_check_is_tracked_holds_no_rows_and_is_what_eval_asks(cli, grants, imitator):
    assert checks(grants) == [{"question": MONEY, "sql": PAID}, {"question": HOW_MANY, "sql": COUNT}]
    assert "checks.jsonl" in git(grants, "ls-files")
    assert len(grants.examples()) == 2
    assert cli("eval", "--json")["contenders"][0]["overall"]["right"] == 2


def test_a_question_is_kept_once_with_its_newest_query(cli, grants, imitator):
    grants.ask(MONEY.lower())
    assert cli("runs", "keep", "last", "--json")["outcome"] == "duplicate"
    replaced = cli("runs", "keep", "last", "--sql", ALL, "--json")
    assert (replaced["outcome"], PAID in replaced["warnings"][0]) == ("replaced", True)
    assert [check["sql"] for check in checks(grants)] == [ALL, COUNT]


def test_only_a_right_query_that_runs_is_kept(cli, grants, imitator):
    grants.mark_run(grants.ask("What total amount of money was spent then?").run_id, "wrong")
    assert "marked wrong" in cli("runs", "keep", "last", status=1).stderr
    assert "marked wrong" in cli("runs", "keep", "last", "--sql", grants.audit().sql, status=1).stderr
    assert "does not run" in cli("runs", "keep", "last", "--sql", "DELETE FROM grants", status=1).stderr
    grants.query(COUNT)
    assert "no question" in cli("runs", "keep", "last", status=1).stderr
    assert len(checks(grants)) == 2


def test_eval_with_no_file_and_no_checks_says_how_to_get_some(cli):
    assert "runs keep" in cli("eval", status=2).stderr


# Impact


def test_an_edit_that_breaks_a_check_exits_1_and_only_that_check_is_asked(cli, grants, imitator):
    write(grants, "money", "What total amount of money was spent?", ALL)
    impact = cli("examples", "impact", "--json", status=1)
    [broken] = impact["broken"]
    assert (broken["question"], broken["example"], broken["sql"]) == (MONEY, "money", ALL)
    assert (impact["fixed"], impact["unchanged"], impact["questions"]) == ([], [], 2)
    assert all(MONEY in prompt[3].text for prompt in imitator.prompts)
    assert grants.audit(broken["run_id_before"]).sql == PAID
    assert "money (edited)" in cli("examples", "impact", status=1).stdout
    assert git(grants, "status", "--short") == " M traces/money.txt\n"

    git(grants, "commit", "--quiet", "--all", "--message", "Break")
    write(grants, "money", "What total amount of money was spent?", PAID)
    assert [one.question for one in grants.impact().fixed] == [MONEY]
    assert grants.impact(since="HEAD~1").examples == {}


@pytest.mark.parametrize("change", ["added", "removed"])
def test_an_added_or_removed_example_is_named(grants, imitator, change):
    if change == "added":
        write(grants, "rival", "What total amount of money was really spent then?", ALL)
    else:
        grants.remove_examples("money")
    [broken] = grants.impact().broken
    assert broken.examples == {"rival" if change == "added" else "money": change}


def test_an_edit_that_changes_no_result_is_unchanged_and_a_comment_asks_nothing(grants, imitator):
    file = grants.root / "traces" / "money.txt"
    file.write_bytes(b"# A remark\r\n" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert (grants.impact().examples, imitator.prompts) == ({}, [])
    write(grants, "money", "What total amount of money was spent?", PAID.replace("= 'paid'", "IN ('paid')"))
    impact = grants.impact()
    assert ([one.question for one in impact.unchanged], impact.broken) == ([MONEY], [])


def test_a_marked_run_that_read_what_is_now_hidden_is_not_asked_again(grants, imitator):
    (grants.root / "checks.jsonl").unlink()
    for question in (HOW_MANY, MONEY):
        grants.mark_run(grants.ask(question).run_id, "right")
    (grants.root / "help.yaml").write_text("tables: {grants: {columns: {amount: hidden}}}")
    assert grants.impact().questions == 1


def test_marked_runs_count_too(grants, imitator):
    (grants.root / "checks.jsonl").unlink()
    grants.mark_run(grants.ask(HOW_MANY).run_id, "right")
    wrong = grants.mark_run(grants.ask(MONEY).run_id, "wrong")
    write(grants, "count", "Count all the recipients of grants please", f"{COUNT} WHERE year > 2024")
    write(grants, "money", "What total amount of money was spent?", f"{PAID} AND year > 2024")
    impact = grants.impact()
    assert [[one.question for one in group] for group in (impact.broken, impact.undecided)] == [
        [HOW_MANY],
        [MONEY],
    ]

    grants.add(run=wrong.run_id, sql=ALL)
    assert [one.source for one in grants.impact().fixed] == [f"run {wrong.run_id}"]


def test_a_check_whose_query_no_longer_runs_is_left_out(grants, imitator):
    (grants.root / "checks.jsonl").write_text(
        json.dumps({"question": MONEY, "sql": "SELECT gone FROM grants"})
    )
    write(grants, "money", "What total amount of money was spent?", ALL)
    assert ["gone" in one.reason for one in grants.impact().left_out] == [True]


def test_impact_says_what_it_lacks_to_compare(cli, grants, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(grants.root.parent))
    assert "not in a git repository" in cli("examples", "impact", status=1).stderr
    git(grants, "init", "--quiet")
    assert "no commit yet" in cli("examples", "impact", status=1).stderr
    assert "no revision '--output=x'" in cli("examples", "impact", "--since=--output=x", status=1).stderr


# Gaps


def test_gaps_are_grouped_by_shape_largest_first_until_they_are_closed(cli, grants, model):
    def ask(question, reply):
        model.replies = [reply] * 6
        return grants.ask(question)

    near = grants.add(
        "Which grant is the largest?", "SELECT recipient FROM grants ORDER BY amount DESC LIMIT 1"
    )
    (grants.root / "help.yaml").write_text("tables: {grants: {caveat: Unaudited.}}")
    ask("How many grants are there?", COUNT)
    ask("Which grant is the prettiest?", "No such data.")
    ask("How much did North get in 2024?", ALL)
    south = ask("How much did South get in 2025?", f"{ALL} WHERE district = 'South' AND year = 2025")
    grants.mark_run(south.run_id, "wrong")

    first, second = grants.gaps()
    assert (first.shape, first.count) == ("How much did [district] get in [number]?", 2)
    assert [run.reason for run in first.runs] == ["wrong", "warned"]
    assert (second.questions, second.nearest.id) == (["Which grant is the prettiest?"], near.id)
    assert re.search(r"1 marked wrong, 1 warned of.*prettiest", cli("examples", "gaps").stdout, re.DOTALL)

    grants.add(run=south.run_id, sql=f"{PAID} AND district = 'South' AND year = 2025")
    assert [gap.count for gap in grants.gaps()] == [1, 1]


def test_no_gaps(cli):
    assert cli("examples", "gaps", "--json") == []


# Near twins


def test_two_examples_that_ask_nearly_the_same_with_other_results_are_pointed_out(cli, grants):
    first = grants.add("What is the total of all the grants that there are?", PAID)
    second = grants.add("What is the sum of all the grants that there are?", ALL)
    [problem] = cli("examples", "check", "--json")
    for message in (problem["message"], *second.warnings):
        assert all(part in message for part in (first.id, second.id, "62450", "79850"))
    assert (problem["kind"], len(second.warnings)) == ("similar", 1)


def test_the_examples_are_still_checked_when_the_embedder_is_out_of_reach(cli, grants, monkeypatch):
    def embed(*_):
        raise ModelError("No network.")

    write(grants, "gone", "What is gone?", "SELECT gone FROM grants")
    monkeypatch.setattr("nl2sql.embedding.embedder.SentenceEmbedder.embed", embed)
    result = cli("examples", "check", status=1)
    assert "broken" in result.stdout and "No network" in result.stderr


@pytest.mark.parametrize(
    ("other", "sql"),
    [
        ("What is the total of all the paid grants that there are?", PAID),
        ("What is the total of all the large grants that there are?", f"{ALL} WHERE amount > 10000"),
        ("What is the mean of all the grants that there are?", "SELECT AVG(amount) FROM grants"),
        ("What is the sum of all the grants that there are?", f"{ALL} WHERE amount > 0"),
    ],
)
def test_a_difference_that_the_words_account_for_is_not(grants, other, sql):
    grants.add("What is the total of all the grants that there are?", ALL)
    assert (grants.add(other, sql).warnings, grants.check_examples()) == ([], [])
