"""`init` on one very long SQLite table, and a question's time outside the model and the query."""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import apsw
import click

import nl2sql
from nl2sql.catalog.actions import Actions
from nl2sql.models.base import Model

QUESTIONS = [
    "How many payments are there?",
    "What is the average amount in the North region?",
    "Which region has the highest total amount?",
    "How many payments went to Supplier 4711?",
    "How many payments went to Supplier 999999?",
    "How many payments were made in 2021?",
    "What is the largest payment with the status refunded?",
    "List the five suppliers with the most payments in the South region.",
]
FILL = """
CREATE TABLE payments (
    id INTEGER PRIMARY KEY, supplier TEXT, region TEXT, status TEXT, amount REAL, paid TEXT, reference TEXT);
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers LIMIT ?)
INSERT INTO payments SELECT n, 'Supplier ' || (n * 7919 % 50000),
    json_array('North', 'South', 'East', 'West') ->> (n % 4), iif(n % 11, 'paid', 'refunded'),
    iif(n % 97, n * 31 % 100000 / 100.0, NULL), date('2015-01-01', (n % 3650) || ' days'), printf('REF %x', n)
FROM numbers
"""


class Stopwatch:
    def __init__(self) -> None:
        self.seconds = 0.0

    def watch(self, owner: type[Model] | type[Actions], name: str) -> None:
        method = getattr(owner, name)

        def timed(*arguments, **options):
            started = time.perf_counter()
            try:
                return method(*arguments, **options)
            finally:
                self.seconds += time.perf_counter() - started

        setattr(owner, name, timed)


@click.command()
@click.option("--model", required=True)
@click.option("--rows", default=10_000_000, show_default=True)
def main(model: str, rows: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "payments.sqlite")
        with closing(apsw.Connection(str(path))) as connection:
            connection.execute(FILL, (rows,))
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", "nl2sql", "-C", folder, "init", path], check=True)
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000
        size = path.stat().st_size / 1e6
        print(
            f"init, {rows:,} rows, {size:.0f} MB: {time.perf_counter() - started:.1f} s, peak {peak:.0f} MB"
        )

        from nl2sql.models.llama import LlamaModel

        inside, rest = Stopwatch(), []
        inside.watch(LlamaModel, "reply")
        inside.watch(LlamaModel, "_write_forks")
        inside.watch(Actions, "query")
        with nl2sql.open(folder, model=model) as workspace:
            workspace.ask("How many rows does payments have?")  # Loads the model and the embedder.
            for question in QUESTIONS:
                inside.seconds = 0
                answer = workspace.ask(question)
                rest.append(answer.usage.seconds - inside.seconds)
                codes = {finding.code for finding in answer.findings}
                skipped = " (checks skipped)" if "checks_skipped" in codes else ""
                print(f"{rest[-1]:.2f} s{skipped}  {question}\n    {answer.sql}", flush=True)
        print(
            f"Outside the model and the query: median {statistics.median(rest):.2f} s, most {max(rest):.2f} s"
        )


if __name__ == "__main__":
    main()
