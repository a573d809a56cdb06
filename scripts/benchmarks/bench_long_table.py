"""`init` on one very long table, and a question's time and memory apart from the model and the query."""

import statistics
import sys
import tempfile
import time
import timeit
from contextlib import closing, suppress
from pathlib import Path
from unittest import mock

import apsw
import click
import duckdb
import psutil

import nl2sql
from nl2sql.catalog.actions import Actions
from nl2sql.engines.opening import open_engine
from recording import replaying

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
REPLIES = "replies.json.gz"
GROUPED_SUM = "SELECT region, SUM(amount) FROM payments GROUP BY region"
# The same rows, with the dates as dates.
FILL_PARQUET = """
COPY (SELECT n AS id, 'Supplier ' || (n * 7919 % 50000) AS supplier,
    ['North', 'South', 'East', 'West'][n % 4 + 1] AS region, if(n % 11, 'paid', 'refunded') AS status,
    if(n % 97, n * 31 % 100000 / 100.0, NULL) AS amount, DATE '2015-01-01' + (n % 3650)::INT AS paid,
    printf('REF %x', n) AS reference FROM generate_series(1, $rows) AS numbers(n)) TO $path
"""


def write_data(path: Path, rows: int) -> None:
    if path.suffix == ".parquet":
        duckdb.execute(FILL_PARQUET, {"rows": rows, "path": str(path)})
    else:
        with closing(apsw.Connection(str(path))) as connection:
            connection.execute(FILL, (rows,))


def peak_of(*command: object) -> str:
    """Run a command, and give the most memory that it and its own processes held together."""
    running, peak = psutil.Popen([sys.executable, *map(str, command)]), 0
    while running.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(one.memory_info().rss for one in (running, *running.children())))
        time.sleep(0.02)
    if running.returncode:
        raise click.ClickException("A command failed.")
    return f"{peak / 1e6:.0f} MB at the peak"


def ask_all(folder: Path, model: str) -> None:
    """The first time, the model's replies are recorded. After that, no model is loaded."""
    in_queries, rest, query = [], [], Actions.query

    def timed(*arguments, **options):
        started = time.perf_counter()
        try:
            return query(*arguments, **options)
        finally:
            in_queries.append(time.perf_counter() - started)

    with (
        replaying(folder / REPLIES) as recording,
        mock.patch.object(Actions, "query", timed),
        nl2sql.open(folder, model=model) as workspace,
    ):
        workspace.ask("How many rows does payments have?")  # Loads the embedder.
        for question in QUESTIONS:
            in_queries.clear()
            answer = workspace.ask(question)
            rest.append(answer.usage.seconds - sum(in_queries))
            skipped = " (checks skipped)" * any(
                finding.code == "checks_skipped" for finding in answer.findings
            )
            print(f"{rest[-1]:.2f} s{skipped}  {question}\n    {answer.sql}", flush=True)
    print(f"Outside the queries: median {statistics.median(rest):.2f} s, most {max(rest):.2f} s. {recording}")


@click.command()
@click.option("--model", required=True)
@click.option("--rows", default=10_000_000, show_default=True)
@click.option("--format", "ending", type=click.Choice(["sqlite", "parquet"]), default="sqlite")
@click.option("--ask-in", type=click.Path(path_type=Path), hidden=True)
def main(model: str, rows: int, ending: str, ask_in: Path | None) -> None:
    if ask_in:
        ask_all(ask_in, model)
        return
    with tempfile.TemporaryDirectory() as folder:
        write_data(path := Path(folder, f"payments.{ending}"), rows)
        started, peak = time.perf_counter(), peak_of("-m", "nl2sql", "-C", folder, "init", path)
        size = path.stat().st_size / 1e6
        print(f"init, {rows:,} rows, {size:.0f} MB: {time.perf_counter() - started:.1f} s, {peak}")
        with closing(open_engine(str(path))) as engine:
            times = timeit.repeat(lambda: engine.execute(GROUPED_SUM).fetch(10), number=1, repeat=5)
        print(f"A grouped sum: median {statistics.median(times):.2f} s", flush=True)
        # A check that only just runs out of time changes a prompt, so a later round may need the model too.
        recorded = b""
        for _ in range(5):
            peak = peak_of(__file__, "--model", model, "--ask-in", folder)
            before, recorded = recorded, Path(folder, REPLIES).read_bytes()
            if recorded == before:
                print(f"Without the model: {peak}")
                return
            print(f"With the model: {peak}", flush=True)
        raise click.ClickException("Every round needed the model.")


if __name__ == "__main__":
    main()
