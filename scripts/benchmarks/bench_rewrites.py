"""Whether each rewrite of a query keeps its meaning, on seeded random queries. No language model is run."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from random import Random

import apsw
import click
import duckdb

from nl2sql.audit.records import records_behind
from nl2sql.basis.counting import count_basis
from nl2sql.catalog.database import Database
from nl2sql.catalog.probes import Probes
from nl2sql.context import Context
from nl2sql.engines.opening import open_engine
from nl2sql.errors import InputError
from nl2sql.repair.mending import mend
from nl2sql.runlog.record import Run
from nl2sql.sql.clauses import Clauses
from nl2sql.sql.syntax import without_numbered_aliases
from nl2sql.traps.twin import careful_twin
from random_queries import HELP, TABLES, Query, random_query, random_rows
from reaggregation import bag, from_records
from scratch_postgres import scratch_server

QUERIES_A_DATABASE = 20


def trials(query: Query, stored: Database, renamed: Database) -> Iterator[tuple[str, str, bool]]:
    """Each rewrite that applies, what it made, and whether that gives the right rows."""

    def gives(sql: str, wanted: str, database: Database = stored) -> bool:
        return bag(database.query(sql, 1000).rows) == bag(stored.query(wanted, 1000).rows)

    sql, schema, probes = query.sql(), stored.schema(), Probes(stored)
    parsed, result, context = schema.parse(sql), stored.query(sql, 1000), Context("", [], schema, probes)
    mended = mend(sql, context).sql
    yield "a valid query is left alone", mended, mended == sql
    for table in query.tables[1:] if query.is_inner else []:
        mended = mend(broken := query.sql(without_key=table), context).sql
        if mended != broken:
            yield "a wrong join is rebuilt", mended, gives(mended, sql)
    yield "plain names", query.sql(plain=True), gives(query.sql(plain=True), sql, renamed)
    unnumbered = without_numbered_aliases(query.sql(numbered=True))
    yield "numbered aliases", unnumbered, gives(unnumbered, sql)
    taken_apart = str(Clauses.of(parsed, parsed.tree))
    yield "taken apart and put together", taken_apart, gives(taken_apart, sql)
    twin = careful_twin(parsed, result, probes)
    name = "a twin that differs" if twin.problems else "a twin that agrees"
    yield name, twin.sql, not twin.unchecked and gives(twin.sql, query.sql(careful=True))
    basis, _ = count_basis(parsed, result, context.glossary, probes, is_limit_asked=True)
    yield "every count can be made", basis.text, basis.rows is not None and not probes.failures

    for database, tied in ((stored, query.sql(tied=True)), (renamed, query.sql(tied=True, plain=True))):
        shown = database.query(tied, 1000)
        run = Run(
            sql=shown.sql,
            written_sql=tied,
            rows=shown.rows,
            columns=shown.columns,
            settings={"max_rows": 1000},
        )
        try:
            records = records_behind(run, database)
        except InputError as error:
            yield "records refused for a tie", str(error), "LIMIT keeps" in str(error)
        else:
            again = stored.query(from_records(database.schema().parse(tied), records), 1000)
            yield "records", records.sql, bag(again.rows) == bag(shown.rows)


def try_many(
    address: str, write: Callable[[str], object], count: int, seed: int
) -> tuple[Counter, list[str]]:
    """How often each rewrite was tried, and each that went wrong. `write` runs a script on the database."""
    random, tried, faults = Random(seed), Counter(), []
    write(TABLES)
    with tempfile.TemporaryDirectory() as folder, closing(open_engine(address)) as engine:
        (Path(folder) / "help.yaml").write_text(HELP)
        stored, renamed = Database(engine, None), Database(engine, Path(folder))
        for number in range(count):
            if number % QUERIES_A_DATABASE == 0:
                write(random_rows(random))
            query = random_query(random, engine.dialect)
            for name, made, is_right in trials(query, stored, renamed):
                tried[name] += 1
                faults += [] if is_right else [f"{name}\n    {query.sql()}\n    {made}"]
    return tried, faults


def run_on_duckdb(path: str, script: str) -> list[tuple]:
    """It lets go of the file each time, as a writer keeps every reader out."""
    with duckdb.connect(path) as connection:
        return connection.execute(script).fetchall()


@click.command()
@click.option("--count", default=2000, help="Queries for each engine.")
@click.option("--seed", default=1)
def main(count: int, seed: int) -> None:
    """Exits with 1 if a rewrite changed a result."""
    with tempfile.TemporaryDirectory() as folder, scratch_server() as server, server.connect() as postgres:
        path, other = (str(Path(folder) / name) for name in ("random.sqlite", "random.duckdb"))
        found = {
            "SQLite": try_many(path, apsw.Connection(path).execute, count, seed),
            "PostgreSQL": try_many(server.address(), postgres.execute, count, seed),
            "DuckDB": try_many(other, partial(run_on_duckdb, other), count, seed),
        }
    for engine, (tried, faults) in found.items():
        print(*faults, f"{engine}: {len(faults)} faults in {count:,} queries", sep="\n")
        for name, times in tried.items():
            print(f"  {name}: {times:,}")
    raise SystemExit(any(faults for _, faults in found.values()))


if __name__ == "__main__":
    main()
