"""What the benchmark scripts share."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import nl2sql
from nl2sql.errors import QueryError
from nl2sql.evaluation.rows import same_set


def read_jsonl(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines() if line.strip()]


def benchmark_folders(data: Path) -> list[Path]:
    return sorted(path.parent for path in data.rglob("dev.jsonl"))


def data_files(folder: Path) -> list[Path]:
    """A benchmark folder's database, or else its spreadsheets."""
    return sorted(folder.glob("*.sqlite")) or sorted(folder.glob("*.csv"))


@contextmanager
def scratch_workspace(database: object = None, **settings: object) -> Iterator[nl2sql.Workspace]:
    """A workspace that is thrown away afterwards. With no database, the demo."""
    with tempfile.TemporaryDirectory() as folder:
        nl2sql.init(folder, database, demo=database is None, quiet=True).close()
        with nl2sql.open(folder, **settings) as workspace:
            yield workspace


@contextmanager
def stocked_workspace(folder: Path, **settings: object) -> Iterator[nl2sql.Workspace]:
    """A workspace for a benchmark folder's database, holding its `examples.jsonl` if it has one."""
    with scratch_workspace(data_files(folder), **settings) as workspace:
        if (folder / "examples.jsonl").exists():
            workspace.import_examples(folder / "examples.jsonl")
        yield workspace


def is_right(workspace: nl2sql.Workspace, sql: str | None, gold: str) -> bool:
    wanted = workspace._parts.database.query(gold, 100_000).rows
    try:
        return bool(sql) and same_set(wanted, workspace._parts.database.query(sql, 100_000).rows)
    except QueryError:
        return False


def share(right: int, total: int) -> str:
    return f"{right} of {total} ({right / total:.1%})"
