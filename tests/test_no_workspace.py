"""`nl2sql.open(database=...)`, as an application uses it."""

import tempfile

import pytest

import nl2sql
from nl2sql.runlog import memory


def test_it_answers_and_audits_and_leaves_no_files(tmp_path, atlas, embedded, model, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    model.will_say("SELECT COUNT(*) FROM city WHERE state_name = 'texas'")
    opened = nl2sql.open(database=atlas)
    answer = opened.ask("How many cities are in Texas?")
    assert answer.rows == [[2]]
    assert answer.warnings == []
    assert "state_name = 'texas'" in opened.audit(answer.run_id).prompt[-1].text
    assert list(tmp_path.rglob("*")) == [atlas]


def test_a_workspace_that_it_is_run_in_is_left_alone(workspace, atlas, monkeypatch):
    monkeypatch.chdir(workspace.root)
    nl2sql.open(database=atlas).query("SELECT * FROM city")
    assert workspace.runs() == []


def test_it_says_that_examples_need_a_workspace(atlas, embedded):
    with pytest.raises(nl2sql.Nl2sqlError, match="opened with no workspace"):
        nl2sql.open(database=atlas).add("How many cities?", "SELECT COUNT(*) FROM city")


def test_it_keeps_only_the_latest_runs(atlas, monkeypatch):
    monkeypatch.setattr(memory, "KEPT_RUNS", 2)
    opened = nl2sql.open(database=atlas)
    made = [opened.query(f"SELECT {number}").run_id for number in range(4)]
    assert [run.run_id for run in opened.runs()] == [made[3], made[2]]
