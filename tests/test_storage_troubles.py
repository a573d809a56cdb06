"""A full disk, an `init` that is cut short or not alone, odd file names, and faults in the code."""

import errno
import os
import shutil
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import apsw
import pytest

import nl2sql
from conftest import ROOT, invoke, run_sql
from nl2sql import creation
from nl2sql.errors import InputError, StorageError
from nl2sql.index_file import IndexFile

GRANTS = ROOT / "tests" / "traces" / "grants.csv"


@contextmanager
def full_disk(monkeypatch, room, error=apsw.FullError):
    """Every write after the first `room` fails, be it SQLite's or ours."""
    writes, sync = count(), os.fsync

    class File(apsw.VFSFile):
        def xWrite(self, data, offset):
            if next(writes) >= room:
                raise error
            super().xWrite(data, offset)

    class Disk(apsw.VFS):
        def xOpen(self, name, flags):
            return File(usual, name, flags)

    def fsync(descriptor):
        if next(writes) >= room:
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(descriptor)

    usual = apsw.vfs_names()[0]
    disk = Disk("full", usual, makedefault=True)
    try:
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", fsync)
            patch.setattr(shutil, "disk_usage", lambda _: shutil._ntuple_diskusage(1, 1, 0))
            yield
    finally:
        disk.unregister()
        apsw.set_default_vfs(usual)


@pytest.mark.parametrize("error", [apsw.FullError, apsw.IOError])
@pytest.mark.parametrize("room", [0, 2, 6, 20])
def test_a_full_disk_is_not_called_a_damaged_log(workspace, monkeypatch, room, error):
    with full_disk(monkeypatch, room, error):
        [warning] = workspace.query("SELECT count(*) FROM city").warnings
    assert "The disk is full" in warning
    assert "damaged" not in warning
    assert workspace.audit(workspace.query("SELECT count(*) FROM city").run_id).rows == [[4]]


@pytest.mark.parametrize("given", [["--demo"], [GRANTS]], ids=["demo", "spreadsheet"])
@pytest.mark.parametrize("room", [0, 1, 3, 6, 12, 20, 40])
def test_init_on_a_full_disk_says_so_and_can_be_tried_again(embedded, monkeypatch, given, room):
    with full_disk(monkeypatch, room):
        assert "The disk is full" in invoke("init", *given, status=1).stderr
    assert invoke("init", *given, "--json")["tables"]


def test_the_demo_can_be_made_over_what_a_killed_init_left(embedded, tmp_path):
    nl2sql.init(tmp_path, demo=True).close()
    traces = sorted(tmp_path.glob("traces/*"))
    for path in (tmp_path / "nl2sql.toml", *traces[2:]):
        path.unlink()
    (tmp_path / ".nl2sql.init.lock").touch()
    (tmp_path / "traces" / ".a.txt.1234.part").touch()
    with nl2sql.init(tmp_path, demo=True) as demo:
        assert len(demo.examples()) == len(traces)


@pytest.mark.parametrize("name", ["help.yaml", "demo.sqlite", "traces/mine.txt"])
def test_the_demo_takes_the_place_of_nothing_of_the_users(tmp_path, name):
    (tmp_path / "traces").mkdir()
    (tmp_path / name).write_text("Mine.")
    assert f"already holds {Path(name).parts[0]}." in invoke("init", "--demo", status=1).stderr
    assert (tmp_path / name).read_text() == "Mine."


def test_a_second_init_is_refused_while_the_first_is_at_work(embedded, tmp_path, atlas, monkeypatch):
    write_settings = creation.write_settings

    def after_another_tries(root, **settings):
        for rival in ({"database": atlas}, {"demo": True}):
            with pytest.raises(InputError, match="Another `nl2sql init`"):
                nl2sql.init(root, **rival)
        write_settings(root, **settings)

    monkeypatch.setattr(creation, "write_settings", after_another_tries)
    with nl2sql.init(tmp_path / "one", GRANTS) as first:
        assert [table.name for table in first.schema().tables] == ["grants"]


@pytest.mark.parametrize("given", ["./~budget.csv", "~budget.csv", "./~/budget.csv", "./~root/budget.csv"])
def test_a_spreadsheet_whose_name_starts_with_a_tilde_loads(embedded, given):
    Path(given).parent.mkdir(exist_ok=True)
    shutil.copy(GRANTS, given)
    assert invoke("init", given, "--json")["tables"] == ["budget"]
    assert invoke("reload", "--json")["sheets"]
    assert f"/{Path(given).as_posix()}*" in Path(".gitignore").read_text().split()


def test_a_database_and_a_folder_whose_names_start_with_a_tilde_open(embedded, atlas):
    Path("~work").mkdir()
    atlas.rename("~work/~atlas.sqlite")
    invoke("-C", "./~work", "init", "./~work/~atlas.sqlite")
    assert invoke("-C", "~work", "db", "tables", "--json") == ["state", "city", "river"]


@pytest.mark.parametrize(
    ("work", "error"),
    [(lambda db: int("x"), ValueError), (lambda db: db.column("SELECT misspelt FROM facts"), StorageError)],
)
def test_a_fault_in_the_code_does_not_cost_the_index(tmp_path, caplog, work, error):
    index = IndexFile(tmp_path)
    index.using(lambda db: db.set_fact("kept", "yes"))
    with pytest.raises(error) as raised:
        index.using(work)
    assert index.using(lambda db: db.fact("kept")) == "yes"
    assert ("damaged" in caplog.text, "disk" in str(raised.value)) == (False, False)
    index.close()


def test_a_database_of_views_alone_answers_with_no_examples(tmp_path, embedded, model, caplog):
    run_sql(tmp_path / "views.sqlite", "CREATE VIEW days AS SELECT 1 AS day UNION SELECT 2")
    with nl2sql.init(tmp_path, tmp_path / "views.sqlite") as workspace:
        model.will_say("SELECT count(*) FROM days")
        assert workspace.ask("How many days are there?", effort="low").rows == [[2]]
        assert (workspace.search("Which days?"), workspace.check_examples(), workspace.gaps()) == ([], [], [])
    assert "damaged" not in caplog.text
