"""The time and memory that `eval --predictions` needs beyond the queries themselves."""

import json
import os
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path

import click

from benchmark import read_jsonl, scratch_workspace


@click.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.option("--count", default=1000, show_default=True, help="How many predictions to score.")
def main(folder: Path, count: int) -> None:
    """FOLDER holds a .sqlite file and .jsonl files of questions, which are repeated as needed."""
    records = [record for path in sorted(folder.glob("*.jsonl")) for record in read_jsonl(path)]
    gold = [record["sql"].rstrip("; ") for record in islice(cycle(records), count)]
    # A third are the gold query, a third have an extra column, and a third answer another question.
    predicted = [(sql, f"SELECT 1, * FROM ({sql})", gold[n - 1])[n % 3] for n, sql in enumerate(gold)]

    with scratch_workspace(next(folder.glob("*.sqlite"))) as workspace:
        runnable = list(map(workspace.schema().as_meant, gold + predicted))
        started = time.perf_counter()
        for sql in runnable:
            workspace._parts.database.query(sql, 10**6)
        query_seconds = time.perf_counter() - started

        for name, queries in (("gold", gold), ("predicted", predicted)):
            rows = [{"question": f"Question {n}", "sql": sql} for n, sql in enumerate(queries)]
            (workspace.root / f"{name}.json").write_text(json.dumps(rows))
        command = [sys.executable, "-m", "nl2sql", "eval", "gold.json", "--predictions", "predicted.json"]
        started = time.perf_counter()
        child = subprocess.Popen(command, cwd=workspace.root)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
    if status:
        raise click.ClickException("eval failed.")
    print(f"{count:,} predictions: {seconds:.1f} s, of which the queries take {query_seconds:.1f} s")
    print(f"peak memory {usage.ru_maxrss * (1 if sys.platform == 'darwin' else 1024) / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
