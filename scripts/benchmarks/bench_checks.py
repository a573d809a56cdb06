"""How long the checks take on queries that are hard on them. No language model is run."""

import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import apsw
import click

from benchmark import scratch_workspace

PEOPLE = """CREATE TABLE people AS
    WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 100000)
    SELECT 'Person ' || hex(i * 7919) AS name, i % 90 AS age FROM n;
    CREATE TABLE few AS SELECT * FROM people LIMIT 1"""


def seconds(work: Callable[[], object]) -> float:
    """The median of five."""
    times = []
    for _ in range(5):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


@click.command()
def main() -> None:
    """A list of 200 names on 100,000 rows, and a long UNION ALL in help.yaml's plain names."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "people.sqlite"
        with closing(apsw.Connection(str(path))) as connection:
            connection.execute(PEOPLE)
            held = [name for [name] in connection.execute("SELECT name FROM people WHERE rowid % 500 = 0")]
        with scratch_workspace(path) as workspace:
            database = workspace._parts.database
            for label, names in (("all in the data", held), ("none in the data", [f"{n}x" for n in held])):
                sql = f"SELECT COUNT(*) FROM people WHERE name IN ({', '.join(map(repr, names))})"
                own = seconds(lambda sql=sql: database.query(sql, 1))
                whole = seconds(lambda sql=sql: workspace.query(sql))
                codes = {finding.code for finding in workspace.query(sql).findings}
                print(
                    f"200 names, {label}: the query {own:.2f} s, all else {whole - own:.2f} s. {codes or ''}"
                )
            (workspace.root / "help.yaml").write_text("tables: {few: {columns: {age: {name: years}}}}")
            for parts in (150, 300, 450):
                sql = " UNION ALL ".join(["SELECT years FROM few"] * parts)
                print(f"UNION ALL of {parts} parts: {seconds(lambda sql=sql: workspace.query(sql)):.2f} s")


if __name__ == "__main__":
    main()
