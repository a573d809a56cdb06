"""What the benchmark scripts share."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import nl2sql
from benchmark_notes import help_text
from nl2sql.errors import QueryError
from nl2sql.evaluation.figures import score
from nl2sql.evaluation.rows import holds_rows, same_set
from nl2sql.sql.syntax import is_ordered

TEACHING = Path(__file__).with_name("teaching")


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


def prepare(folder: Path, root: Path, *, examples: bool) -> None:
    if not root.exists():
        nl2sql.init(root, data_files(folder), quiet=True).close()
    (root / "help.yaml").write_text(help_text(folder), "utf-8")
    with nl2sql.open(root) as workspace:
        if examples and (folder / "examples.jsonl").exists() and not workspace.examples():
            workspace.import_examples(folder / "examples.jsonl")


def workspace_named(data: Path, name: str, work: Path, **settings: object) -> nl2sql.Workspace:
    """For the benchmark folder of that name, or the file in `csv` whose name starts so."""
    if folder := next((one for one in benchmark_folders(data) if one.name == name), None):
        prepare(folder, work / name, examples=True)
    elif not (work / name).exists():
        [file] = (data / "csv").glob(f"{name}*.csv")
        nl2sql.init(work / name, file, encoding="latin-1" if name == "biopics" else None, quiet=True).close()
    return nl2sql.open(work / name, **settings)


def gives_gold(workspace: nl2sql.Workspace, sql: str | None, item: dict, tolerant: bool = True) -> bool:
    """By the `tolerant` metric, or else by `set`, against any of an item's gold queries."""
    database = workspace._parts.database

    def rows(query: str) -> list:
        return database.query(database.schema().as_meant(query), 100_000).rows

    try:
        found = rows(sql or "")
    except QueryError:
        return False
    return any(
        holds_rows(rows(gold), found, is_ordered(gold)) if tolerant else same_set(rows(gold), found)
        for gold in [item["sql"], *item.get("sql_alternatives", [])]
    )


def rate(verdicts: Iterable[bool]) -> str:
    """With its 95% interval."""
    found = score(verdicts)
    return "{}, {:.0%} to {:.0%}".format(share(found.right, found.total), *found.interval)


def is_right(workspace: nl2sql.Workspace, sql: str | None, gold: str) -> bool:
    wanted = workspace._parts.database.query(gold, 100_000).rows
    try:
        return bool(sql) and same_set(wanted, workspace._parts.database.query(sql, 100_000).rows)
    except QueryError:
        return False


def share(right: int, total: int) -> str:
    return f"{right} of {total} ({right / total:.1%})"
