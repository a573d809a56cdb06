import stat

import pytest

import nl2sql
from conftest import ATLAS, query, run_sql, unwritable
from nl2sql.errors import InputError, QueryError, StorageError
from nl2sql.runlog import migrations
from nl2sql.runlog.log import RunLog
from nl2sql.runlog.record import Run

COUNT = "SELECT count(*) FROM city"


def test_a_run_keeps_what_the_model_saw_after_the_example_is_gone(workspace, model):
    added = workspace.add("How many cities are there now?", COUNT)
    text = workspace.example(added.id).text
    model.will_say(query(COUNT) + "\nObservation: 9", "Final Answer: 4")
    answer = workspace.ask("How many cities are there?")
    workspace.remove_examples(added.id)

    run = nl2sql.open(workspace.root).audit(answer.run_id[:6])
    assert run.as_answer() == answer
    assert (run.examples[0].id, run.examples[0].text) == (added.id, text)
    assert run.prompt == model.prompts[-1]
    assert run.replies[0].text.endswith("Observation: 9")
    assert (run.model.name, run.embedder) == ("scripted", workspace.settings.embedder)
    assert run.settings == workspace.settings.model_dump()
    assert run.data_fingerprint == workspace._parts.database.fingerprint()
    assert run.result_sha256 == workspace.audit(workspace.query(COUNT).run_id).result_sha256
    assert run.usage.prompt_tokens == sum(map(model.count_tokens, model.prompts))


def test_an_interrupted_run_is_recorded_with_its_steps(workspace, model):
    model.will_say("Action: tables", KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        workspace.ask("How many cities are there?")
    run = workspace.audit()
    assert (run.status, run.reason, len(run.steps)) == ("failed", "Interrupted.", 1)


def test_a_run_is_on_disk_before_it_ends(workspace, model):
    seen = []
    model.will_say(query(COUNT), "Final Answer: 4")
    workspace.ask("How many cities?", on_step=lambda _: seen.append(nl2sql.open(workspace.root).audit()))
    assert (seen[0].status, seen[0].steps[0].input) == ("failed", COUNT)


def test_a_failed_query_is_recorded(workspace):
    with pytest.raises(QueryError):
        workspace.query("SELECT nothing FROM city")
    assert [(run.kind, run.status, run.sql) for run in workspace.runs()] == [
        ("query", "failed", "SELECT nothing FROM city")
    ]


def test_finding_a_run(tmp_path):
    log = RunLog(tmp_path)
    with pytest.raises(InputError, match="No run has been recorded"):
        log.get("last")
    for run_id in ("ab12", "ab34"):
        log.save(Run(run_id=run_id))
    assert [log.get(reference).run_id for reference in ("last", "AB1", "ab12")] == ["ab34", "ab12", "ab12"]
    for reference, message in (("ab", "Several"), ("c", "no run"), ("", "no run"), ("%", "no run")):
        with pytest.raises(InputError, match=message):
            log.get(reference)


def test_files_that_hold_values_are_private(workspace):
    workspace.query(COUNT)
    files = [*workspace.root.glob("embeddings.db*"), *workspace.root.glob("runs.db*")]
    assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(b"not a database" * 100), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:4096] + b"\xff" * 8192), "damaged"),
        (lambda path: run_sql(path, "PRAGMA user_version = 99"), "newer"),
        (lambda path: run_sql(path, "PRAGMA user_version = 3"), "not a log that a release"),
        (lambda path: (path.unlink(), run_sql(path, "CREATE TABLE laps (x)")), "not a log"),
    ],
)
def test_a_log_that_cannot_be_read_is_left_untouched(workspace, spoil, message):
    workspace.query(COUNT)
    path = workspace.root / "runs.db"
    spoil(path)
    before = path.read_bytes()
    answer = workspace.query(COUNT)
    assert answer.rows == [[4]]
    assert "not recorded" in answer.warnings[0]
    with pytest.raises(StorageError, match=message):
        workspace.audit()
    assert path.read_bytes() == before


def test_a_migration_is_all_or_nothing(workspace, monkeypatch):
    run_id = workspace.query(COUNT).run_id
    with monkeypatch.context() as patch:
        patch.setattr(migrations, "STEPS", migrations.STEPS | {5: "DELETE FROM runs; SELECT nonsense"})
        with pytest.raises(StorageError):
            workspace.audit()
    monkeypatch.setattr(migrations, "STEPS", migrations.STEPS | {5: "ALTER TABLE runs ADD COLUMN later"})
    assert workspace.audit().run_id == run_id


def test_a_folder_that_cannot_be_written_still_answers(open_folder, model, embedded):
    run_sql(open_folder / "atlas.sqlite", ATLAS)
    model.will_say(*[query(COUNT), "Final Answer: 4"] * 2)
    with nl2sql.init(open_folder, open_folder / "atlas.sqlite") as workspace:
        added = workspace.add("How many cities are there now?", COUNT)
        earlier = workspace.ask("How many cities are there?")
    (open_folder / "mine.txt").write_text("{{ schema }}")
    with (
        unwritable(open_folder),
        nl2sql.open(open_folder, instructions=open_folder / "mine.txt") as workspace,
    ):
        answer = workspace.ask("How many cities are there?")
        assert workspace.audit().run_id == earlier.run_id
    assert (answer.rows, answer.examples[0].id) == ([[4]], added.id)
    assert "not recorded" in answer.warnings[0]
