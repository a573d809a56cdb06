"""An empty database of each kind, for the tests that every engine must pass."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pytest

from bench_rewrites import run_on_duckdb
from conftest import run_sql

pytest_plugins = ["postgres_server"]

ENGINES = ["sqlite", "postgres", "duckdb"]


@dataclass
class Database:
    name: str
    location: str
    run: Callable[[str], list]


def write_parquet(folder, script):
    """A file for each table, with the rows that all the scripts so far have left in it."""
    source = str(folder.with_suffix(".duckdb"))
    rows = run_on_duckdb(source, script)
    for (table,) in run_on_duckdb(source, "SELECT table_name FROM duckdb_tables()"):
        run_on_duckdb(source, f"COPY {table} TO '{folder / table}.parquet'")
    return rows


@pytest.fixture(params=ENGINES)
def engine(request, tmp_path):
    """Ask for "parquet" too where a test needs no view and no declared key."""
    name, path = request.param, tmp_path / f"data.{request.param}"
    if name == "postgres":
        postgres = request.getfixturevalue("postgres")
        return Database(name, postgres.address_for("writer"), postgres.run)
    if name == "parquet":
        (path := tmp_path / "files").mkdir()
    run = {"sqlite": run_sql, "duckdb": run_on_duckdb, "parquet": write_parquet}[name]
    return Database(name, str(path), partial(run, path))
