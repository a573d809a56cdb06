import errno
from pathlib import Path

import pytest

import nl2sql
import stress_store
from conftest import run_sql
from nl2sql.errors import StorageError
from nl2sql.examples import folder

COUNT = "SELECT count(*) FROM city"
THREE = "".join(f'{{"question": "Cities {n}?", "sql": "{COUNT}"}}\n' for n in range(3))


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(b"rubbish" * 1000),
        lambda path: path.write_bytes(path.read_bytes()[:10_000]),
        lambda path: path.write_bytes(path.read_bytes()[:8192].ljust(path.stat().st_size, b"\xff")),
        lambda path: run_sql(path, "DROP TABLE known_values"),
        lambda path: run_sql(path, "UPDATE examples SET example = '{'"),
        lambda path: run_sql(path, "DELETE FROM vectors_vector_chunks00"),
        lambda path: run_sql(path, "PRAGMA user_version = 99"),
    ],
)
def test_a_damaged_index_is_rebuilt(workspace, damage):
    added = workspace.add("Cities of texas?", COUNT)
    workspace.close()
    damage(workspace.root / "embeddings.db")
    best = nl2sql.open(workspace.root).search("Cities of ohio?")[0]
    assert (best.id, best.similarity) == (added.id, 1)


def test_a_disk_that_fills_during_an_import_changes_nothing(workspace, traces, monkeypatch):
    workspace.add("Cities 0?", "SELECT 1 FROM city")
    before = {file.name: file.read_bytes() for file in traces.iterdir()}
    room = iter([True, False])

    def write(path, data):
        path.write_bytes(data[:10])
        if not next(room):
            raise OSError(errno.ENOSPC, "No space left on device")

    Path("three.jsonl").write_text(THREE)
    monkeypatch.setattr(folder, "write_durably", write)
    with pytest.raises(StorageError, match="No space left"):
        workspace.import_examples("three.jsonl", replace=True)
    assert {file.name: file.read_bytes() for file in traces.iterdir()} == before


def test_an_import_cut_short_while_moving_files_is_completed_by_the_next_command(
    workspace, traces, monkeypatch
):
    move = Path.replace

    def move_one(source, target):
        move(source, target)
        raise KeyboardInterrupt

    Path("three.jsonl").write_text(THREE)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", move_one)
        workspace.import_examples("three.jsonl")
    assert len(list(traces.glob("*.txt"))) == 1
    assert len(nl2sql.open(workspace.root).examples()) == 3


# The stress script forks, and its children inherit the quick embedder.


@pytest.mark.parametrize("trial", [stress_store.killed, stress_store.starved, stress_store.crowded])
def test_no_acknowledged_example_is_lost(tmp_path, embedded, trial):
    outcomes = trial(tmp_path / "store", rounds=2 if trial is stress_store.crowded else 12, seed=1)
    assert outcomes["acknowledged"] > 0
    assert trial is stress_store.crowded or outcomes["cut short"] > 0


@pytest.mark.parametrize("trial", [stress_store.killed_renaming, stress_store.killed_recording])
def test_a_killed_rename_or_recording_is_never_half_done(tmp_path, embedded, trial):
    assert trial(tmp_path / "store", rounds=6, seed=1).total() == 6
