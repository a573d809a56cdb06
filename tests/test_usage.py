from contextlib import closing
from datetime import date, timedelta

import apsw
import pytest

from conftest import run_sql
from nl2sql.errors import InputError, StorageError
from nl2sql.runlog.log import RunLog
from nl2sql.runlog.record import Run

COUNT = "SELECT count(*) FROM city"
SECRET = "zanzibar"


@pytest.fixture
def cities(workspace):
    return workspace.add("How many cities are there?", COUNT).id


def holders(workspace, text):
    return [p.name for p in workspace.root.rglob("*") if p.is_file() and text.encode() in p.read_bytes()]


def test_usage_follows_an_example_through_edits_and_removal(workspace, model, cities, cli):
    unused = workspace.add("Name the rivers", "SELECT river_name FROM river").id
    stored = workspace.ask("How many cities are there?")
    model.will_say("SELECT count(*) FROM state")
    shown = workspace.ask("How many states are there?", k=1, effort="low")
    workspace.mark_run(stored.run_id, "wrong")
    workspace.mark_run(shown.run_id, "right")

    used, idle = workspace.usage()
    assert (used.id, used.shown, used.measured, used.led, used.right, used.wrong) == (cities, 2, 1, 1, 1, 1)
    assert (used.suspect, idle.id, idle.shown, idle.suspect) == (True, unused, 0, False)
    assert "unused" in cli("examples", "usage").stdout

    workspace.add("How many cities are there?", "SELECT count(city_name) FROM city", replace=True)
    later = workspace.ask("How many cities are there?")
    found = workspace.example_usage(cities[:8])
    assert [(run.run_id, run.effect, run.edited_since) for run in found.runs] == [
        *((later.run_id, "led", False), (shown.run_id, None, True), (stored.run_id, "led", True))
    ]
    assert not found.suspect

    assert "touched 3 earlier answers" in cli("examples", "rm", cities).stderr
    assert "(removed)" in cli("examples", "usage", cities).stdout
    workspace.remove_runs(shown.run_id)
    assert cli("examples", "usage", cities, "--limit", 1, "--json")["touched"] == 2
    assert "no example" in cli("examples", "usage", "nonsense", status=1).stderr


def test_editing_mentions_the_answers_touched(workspace, cities, cli, monkeypatch):
    workspace.ask("How many cities are there?")
    monkeypatch.setenv("EDITOR", "perl -pi -e s/count/COUNT/")
    assert "touched 1 earlier answer." in cli("examples", "edit", cities).stderr


def test_an_example_that_only_vouched_counts_and_an_evaluation_does_not(workspace, cities):
    run, log = workspace.audit(workspace.ask("How many cities are there?").run_id), RunLog(workspace.root)
    log.save(run.model_copy(update={"run_id": "a", "examples": []}))
    log.save(run.model_copy(update={"run_id": "b", "kind": "eval"}))
    found = workspace.example_usage(cities)
    assert (found.touched, found.shown, [r.run_id for r in found.runs]) == (2, 1, ["a", run.run_id])


def test_a_damaged_record_spoils_no_other_and_can_be_removed(workspace, cities):
    damaged = workspace.query(COUNT).run_id
    run = workspace.audit(workspace.ask("How many cities are there?").run_id)
    run_sql(workspace.root / "runs.db", f"UPDATE runs SET record = '{{damaged' WHERE id = '{damaged}'")
    assert (workspace.example_usage(cities).shown, workspace.audit()) == (1, run)
    assert workspace.remove_runs(damaged) == [damaged]


def test_filters(workspace, cities, cli):
    asked = workspace.ask("How many cities are there?").run_id
    typed = workspace.query("SELECT 'Zürich 100%' FROM state").run_id
    cli("db", "query", "SELECT nothing", status=1)
    failed = workspace.audit().run_id
    workspace.mark_run(asked, "wrong")
    today, day = date.today(), timedelta(1)
    for flags, wanted in [
        (["--status", "FAILED"], [failed]),
        (["--mark", "wrong"], [asked]),
        (["--mark", "none", "--status", "answered"], [typed]),
        (["--example", cities], [asked]),
        (["--containing", "ZÜRICH"], [typed]),
        (["--containing", "%"], [typed]),
        (["--since", f"{today - day:%d %B %Y}", "--until", today], [failed, typed, asked]),
        (["--since", today + day], []),
        (["--until", today - 2 * day], []),
    ]:
        assert [run["run_id"] for run in cli("runs", "list", *flags, "--json")] == wanted, flags
    assert "day first or month first" in cli("runs", "list", "--since", "03/04/2026", status=1).stderr


def test_no_log_records_nothing(workspace, model, cities, cli):
    model.will_say(f"SELECT count(*) AS {SECRET} FROM city")
    text = cli("ask", f"Count cities for {SECRET}", "--no-log", "--effort", "low").stdout
    cli("db", "query", f"SELECT '{SECRET}' FROM city", "--no-log")
    assert "Not recorded" in text
    assert "add --run" not in text
    assert (workspace.runs(), holders(workspace, SECRET)) == ([], [])


def test_a_removed_run_leaves_no_text_even_while_the_log_is_open(workspace, model, cli):
    kept = [workspace.query(COUNT).run_id]
    with closing(apsw.Connection(str(workspace.root / "runs.db"))) as bystander:
        bystander.execute("SELECT count(*) FROM runs").fetchall()  # Keeps the journal from being deleted.
        model.will_say(f"SELECT count(*) AS {SECRET} FROM city")
        secret = workspace.ask(f"Count cities for {SECRET}", effort="low")
        workspace.mark_run(secret.run_id, "right")
        kept += [workspace.query(COUNT).run_id for _ in range(5)]
        assert "runs.db-wal" in holders(workspace, SECRET)
        cli("runs", "rm", secret.run_id[:8])
        assert holders(workspace, SECRET) == []
    assert [run.run_id for run in workspace.runs()] == kept[::-1]


def test_removing_an_evaluations_run_forgets_the_judges_replies(workspace):
    log = RunLog(workspace.root)
    log.save(Run(run_id="e", kind="eval"))
    log.save_judge_reply("hash", SECRET)
    workspace.remove_runs("e")
    assert holders(workspace, SECRET) == []


def test_removal_is_all_or_none_and_owns_up_to_what_it_could_not_clear(workspace, monkeypatch):
    run_id = workspace.query(COUNT).run_id
    with pytest.raises(InputError):
        workspace.remove_runs(run_id, "zzz")
    monkeypatch.setattr("nl2sql.runlog.connection._BUSY_SECONDS", 0)
    with closing(apsw.Connection(str(workspace.root / "runs.db"))) as reader, reader:
        assert reader.execute("SELECT count(*) FROM runs").get == 1
        with pytest.raises(StorageError, match="may still be recovered"):
            workspace.remove_runs(run_id)
