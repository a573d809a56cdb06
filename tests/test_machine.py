"""Choosing a model for the machine, and what differs on Windows."""

import json
import os
import sys
from contextlib import closing
from pathlib import PurePosixPath, PureWindowsPath
from types import SimpleNamespace

import apsw
import joblib
import psutil
import pytest
from click.testing import CliRunner

from conftest import run_sql
from nl2sql.cli import main
from nl2sql.engines.sqlite_uri import sqlite_uri
from nl2sql.models import machine

GB = 10**9


@pytest.fixture
def computer(monkeypatch, tmp_path):
    def set_up(allowed=16, physical=8, memory=32 * GB, limit=None, gpus=()):
        monkeypatch.setattr(joblib, "cpu_count", lambda: allowed)
        monkeypatch.setattr(psutil, "cpu_count", lambda logical=True: allowed if logical else physical)
        monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=memory, available=memory))
        monkeypatch.setattr(machine, "_MEMORY_LIMITS", [tmp_path / "memory.max"])
        monkeypatch.setattr(machine, "free_device_memory", lambda: list(gpus))
        if limit:
            (tmp_path / "memory.max").write_text(f"{limit}\n")

    return set_up


@pytest.mark.parametrize(("allowed", "physical", "cores"), [(8, 4, 4), (2, 32, 2), (12, 8, 8), (6, None, 6)])
def test_cores_are_physical_and_allowed(computer, allowed, physical, cores):
    computer(allowed, physical)
    assert machine.available_cores() == cores


@pytest.mark.parametrize(
    ("parts", "suits"),
    [
        ({}, True),
        ({"allowed": 8, "physical": 4}, False),
        ({"memory": 8 * GB}, False),
        ({"limit": 4 * GB}, False),
        ({"limit": "max"}, True),
        ({"limit": 2**63 - 4096}, True),
        ({"physical": 4, "gpus": [8 * GB]}, True),
        ({"physical": 4, "gpus": [4 * GB, 4 * GB]}, True),
        ({"gpus": [4 * GB]}, False),
    ],
    ids=str,
)
def test_which_machines_get_the_large_model(computer, parts, suits):
    computer(**parts)
    assert machine.suits_a_large_model() == suits


def test_doctor_heeds_a_containers_limit(computer, workspace):
    computer(limit=GB)
    [check] = [check for check in workspace.doctor().installation if check.name == "Memory"]
    assert not check.ok and "1.0 GB free" in check.detail


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere, llama.cpp may count only what is free.")
def test_llama_cpp_tells_a_devices_memory():
    """The CPU stands in for a GPU: it is a device too, of kind 0."""
    assert machine.free_device_memory(kind=0) == [psutil.virtual_memory().total]


def test_redirected_output_is_utf8_whatever_the_systems_encoding(workspace):
    def run(*arguments):
        command = ["-C", str(workspace.root), "db", "query", *arguments]
        return CliRunner(charset="cp1252").invoke(main, command, catch_exceptions=False)

    assert "Łódź 🙂" in run("SELECT 'Łódź 🙂'").stdout_bytes.decode()
    assert json.loads(run("SELECT 'Łódź 🙂'", "--json").stdout_bytes)["rows"] == [["Łódź 🙂"]]
    assert "Łódź" in run("SELECT Łódź FROM city").stderr_bytes.decode()


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (PureWindowsPath(r"\\server\share\my data.db"), "file:////server/share/my%20data.db"),
        (PureWindowsPath(r"C:\data\a#1.db"), "file:///C:/data/a%231.db"),
        (PurePosixPath("/data/why?.db"), "file:///data/why%3F.db"),
    ],
)
def test_a_path_as_a_uri(path, uri):
    assert sqlite_uri(path) == uri


@pytest.mark.skipif(os.name != "posix", reason="Only there is //tmp/x the same file as /tmp/x.")
def test_sqlite_opens_the_uri_of_a_share(tmp_path):
    run_sql(tmp_path / "data.db", "CREATE TABLE t AS SELECT 7")
    share = PureWindowsPath(f"/{tmp_path}/data.db")
    with closing(apsw.Connection(sqlite_uri(share), apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI)) as db:
        assert db.execute("SELECT * FROM t").get == 7
