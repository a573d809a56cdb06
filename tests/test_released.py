"""What a release stored still opens whole, and what it offered is still there."""

import hashlib
import json

import pytest

import nl2sql
from conftest import ROOT, run_sql
from page_server import serving
from released_interface import copy_workspace, interface, outputs, printed

RELEASES = sorted(path for path in (ROOT / "tests" / "released").iterdir() if path.is_dir())
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


@pytest.fixture
def root(release, tmp_path, embedded):
    return copy_workspace(release, tmp_path / "workspace")


def as_of(then, now):
    """`now`, without the keys that have been added since `then`."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: as_of(then[key], now[key]) for key in then if key in now}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(as_of, then, now))
    return now


def test_every_run_opens_with_every_stored_field(root):
    records = [json.loads(text) for (text,) in run_sql(root / "runs.db", "SELECT record FROM runs")]
    assert {record["kind"] for record in records} == {"ask", "query", "eval"}
    assert {record["status"] for record in records} == {"answered", "no_answer", "failed"}
    assert {record["sql_source"] for record in records} == {"model", "stored", "adapted", None}
    assert {record["mark"] for record in records} == {"right", "wrong", None}
    assert {record["influence_method"] for record in records} == {"shapley", "direct", None}
    for record in records:
        assert as_of(record, printed(root, "audit", record["run_id"])) == record


def test_the_commands_that_read_it_print_the_same(release, root):
    then = json.loads((release / "outputs.json").read_text())
    assert as_of(then, outputs(root)) == then


def test_its_settings_notes_and_spreadsheet_still_shape_answers(root):
    with nl2sql.open(root) as workspace:
        settings = workspace.settings
        assert (settings.model, settings.max_rows) == ("smol-135m", 10)
        assert settings.sheets["loans"].missing == ["n/a"]
        then = json.loads((root / "sheets.sqlite.json").read_text())["loaded"]
        assert as_of(then, workspace.loaded().model_dump(mode="json")) == then
        answer = workspace.ask("How many loans did the Old Mill branch make?")
        count = (root / "loans.csv").read_text().count("Old Mill")
        assert (answer.rows, answer.support) == ([[count]], "supported")
        columns = workspace.query("SELECT * FROM loans").columns
        assert columns == ["branch", "genre", "binding", "borrowed_on", "days_kept", "late_fee", "weeks_kept"]


def test_its_answers_still_verify(root):
    with nl2sql.open(root) as workspace:
        answered = workspace.runs(status="answered")
        assert len(answered) == 6
        assert all(workspace.audit(run.run_id, verify=True).verification.holds for run in answered)


def test_the_page_shows_its_runs_and_its_data_and_makes_a_sheet(root):
    with serving(root) as api:
        runs = api.get("/history").json()
        for run in runs:
            assert api.get(f"/runs/{run['run_id']}/wording").json()["headline"]
        answered = [run["run_id"] for run in runs if run["status"] == "answered"]
        sheet = api.get("/report.html", params={"run": answered}).text
        assert api.get("/data").json()["files"][0]["title"] == "loans.csv"
        assert api.get("/entries").json()["count"] == 4
    assert (sheet.count("<article"), "No longer holds" in sheet) == (6, False)


def test_its_copy_has_no_hashes_until_it_is_reloaded(root):
    with nl2sql.open(root) as workspace:

        def hashes():
            run = workspace.audit(workspace.query("SELECT COUNT(*) FROM loans").run_id)
            return {file.name: file.sha256 for file in run.source_files}

        assert hashes() == {"loans.csv": None}
        reloaded = workspace.reload()
        assert (reloaded.changed_tables, reloaded.changed_answers, reloaded.tables_unchanged) == ([], [], 1)
        assert hashes() == {"loans.csv": hashlib.sha256((root / "loans.csv").read_bytes()).hexdigest()}


def test_using_it_loses_nothing(release, root):
    def stored():
        tables = [run_sql(root / "runs.db", f"SELECT * FROM {name}") for name in ("uses", "judge_replies")]
        files = [root / "help.yaml", root / "nl2sql.toml", root / "sheets.sqlite", *root.glob("traces/*")]
        return tables, {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}

    before = stored()
    assert all(before[0])
    with nl2sql.open(root) as workspace:
        workspace.reindex()
        workspace.remove_runs(workspace.query("SELECT COUNT(*) FROM loans").run_id)
    assert stored() == before


def test_a_new_log_has_the_tables_of_a_released_one(root):
    def layout():
        objects = "SELECT type, name, tbl_name FROM sqlite_schema ORDER BY name"
        columns = "SELECT s.name, c.* FROM sqlite_schema AS s, pragma_table_info(s.name) AS c ORDER BY 1, 2"
        with nl2sql.open(root) as workspace:
            workspace.query("SELECT COUNT(*) FROM loans")
        return [run_sql(root / "runs.db", sql) for sql in (objects, columns, "PRAGMA user_version")]

    migrated = layout()
    (root / "runs.db").unlink()
    assert layout() == migrated


def test_the_interface_has_lost_nothing(release, tmp_path, embedded):
    now = set(interface(release, tmp_path))
    assert [line for line in (release / "interface.txt").read_text().splitlines() if line not in now] == []
