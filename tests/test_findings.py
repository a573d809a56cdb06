"""Findings: what an answer carries, what is shown of it, and what is recorded."""

import re

import pytest

from conftest import ROOT
from nl2sql.runlog.record import Run
from nl2sql.traps.twin import TRAPS

TEAMS = "SELECT team_name FROM team"


def graded(answer):
    return [(finding.code, finding.severity) for finding in answer.findings]


@pytest.mark.parametrize(
    ("question", "sql", "code", "severity"),
    [
        ("Which teams are called Comets?", TEAMS, "value_not_used", "error"),
        ("Which teams have a budget above 900?", f"{TEAMS} WHERE budget > 900", "no_rows", "warning"),
        ("How many teams are there?", TEAMS, "missing_count", "hint"),
    ],
)
def test_a_finding_is_recorded_and_only_a_hint_is_not_shown(league, model, question, sql, code, severity):
    model.will_say(*[sql] * 6)
    answer = league.ask(question)
    assert graded(answer) == [(code, severity)]
    assert answer.warnings == ([] if severity == "hint" else [answer.findings[0].message])
    assert league.audit(answer.run_id).findings == answer.findings


def test_an_error_ranks_below_a_hint(league, model):
    model.can_fork = True
    with_error, with_hint = "SELECT count(*) FROM team", f"{TEAMS} WHERE budget > 50"
    model.will_say(with_error, with_error, with_hint, with_error)
    answer = league.ask("How many teams have a budget above 50?")
    assert (answer.sql, graded(answer)) == (with_hint, [("missing_count", "hint")])


def test_a_typed_query_gives_its_findings(cli):
    printed = cli("db", "query", "SELECT * FROM city WHERE population < 0", "--json")
    assert printed["findings"] == [
        {"code": "no_rows", "severity": "warning", "message": printed["warnings"][0]}
    ]


def test_a_run_that_stored_only_warnings_has_them_as_findings():
    warnings = ["Caveat on city: From 2020.", "There is a tie."]
    run = Run.model_validate({"warnings": warnings})
    assert (graded(run), run.warnings) == ([("caveat", "warning"), ("other", "warning")], warnings)


def test_every_code_that_a_user_is_shown_is_documented():
    source = "".join(path.read_text("utf-8") for path in (ROOT / "nl2sql").rglob("*.py"))
    codes = set(re.findall(r'Finding\.(?:error|warning)[(,]\s*"(\w+)"', source))
    codes |= {trap.code for trap in TRAPS} | {
        "missing_values",
        "unmatched_rows",
        "repeated_rows",
        "limit_cut",
    }
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "trust.md").read_text("utf-8")))
    assert {"tie", "unclear_join", "stale_copy"} <= codes <= documented
