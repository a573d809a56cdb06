"""The same questions, examples and data on SQLite and on PostgreSQL."""

import json
import random
import statistics
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import click
import psycopg
import sqlglot
from psycopg.conninfo import conninfo_to_dict

from benchmark import read_jsonl, scratch_workspace, share
from nl2sql.engines.base import Engine, Row
from nl2sql.engines.opening import open_engine
from nl2sql.errors import QueryError
from nl2sql.evaluation.rows import same_set
from nl2sql.sql.text import quote_name
from scratch_postgres import scratch_server

MAX_ROWS = 100_000
# By the rules that SQLite reads a declared type with.
TYPES = {"int": "bigint", "real": "float8", "floa": "float8", "doub": "float8"}


@contextmanager
def copy_of(source: Engine, address: str) -> Iterator[str]:
    """The address of a new database on that server, with the tables, rows and keys of `source`."""
    name = f"nl2sql_bench_{random.randrange(10**9)}"
    with psycopg.connect(address, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
        try:
            with psycopg.connect(**conninfo_to_dict(address, dbname=name)) as target:
                copy_tables(source, target)
            yield f"{address}{'&' if '?' in address else '?'}dbname={name}"
        finally:
            server.execute(f"DROP DATABASE {name} WITH (FORCE)")


def copy_tables(source: Engine, target: psycopg.Connection) -> None:
    for table in source.tables():
        if table.is_view or any(column.references for column in table.columns):
            raise click.ClickException("Views and foreign keys are not copied. Use a database with none.")
        parts = [
            f"{quote_name(c.name)} {next((t for part, t in TYPES.items() if part in c.type.lower()), 'text')}"
            for c in table.columns
        ]
        if key := [quote_name(column.name) for column in table.columns if column.primary_key]:
            parts.append(f"PRIMARY KEY ({', '.join(key)})")
        target.execute(f"CREATE TABLE {quote_name(table.name)} ({', '.join(parts)})")
        with target.cursor().copy(f"COPY {quote_name(table.name)} FROM STDIN") as copy:
            for row in source.execute(f"SELECT * FROM {quote_name(table.name)}").rows:
                copy.write_row(row)
    target.execute("ANALYZE")


def port(sql: str, sqlite: Engine, postgres: Engine) -> tuple[str | None, str]:
    """A query for PostgreSQL that gives the same rows, if there is one, and how it came about."""
    wanted = sqlite.execute(sql).fetch(MAX_ROWS).rows
    translated = sqlglot.transpile(sql, read="sqlite", write="postgres")[0]
    for candidate, how in ((sql, "the same as written"), (translated, "the same once sqlglot translates it")):
        try:
            if same_set(wanted, postgres.execute(candidate).fetch(MAX_ROWS).rows):
                return candidate, how
            problem = "other rows"
        except QueryError as error:
            problem = type(error.__cause__).__name__
    return None, f"not portable ({problem})"


def answer_all(
    database: str, examples: list[dict], questions: list[dict], gold: list[list[Row]], model: str
) -> list[bool]:
    with scratch_workspace(database, model=model) as workspace, tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "examples.jsonl"
        file.write_text("".join(json.dumps(example) + "\n" for example in examples))
        workspace.import_examples(file, check=False)
        answers = [workspace.ask(question["question"]) for question in questions]
        right = [
            a.status == "answered" and same_set(rows, a.rows) for a, rows in zip(answers, gold, strict=True)
        ]
        by_model = [n for n, answer in enumerate(answers) if answer.sql_source not in ("stored", "adapted")]
        seconds = statistics.median([answers[n].usage.seconds for n in by_model] or [0])
        print(
            f"{workspace.schema().dialect.name}: right {share(sum(right), len(right))}. "
            f"Of {len(by_model)} that went to the model, "
            f"{sum(right[n] for n in by_model)} right, in a median of {seconds:.1f} s.",
            flush=True,
        )
        for question, answer, is_right in zip(questions, answers, right, strict=True):
            if not is_right:
                print(f"  wrong: {question['question']}: {answer.sql or answer.status}", flush=True)
        return right


@click.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.option("--server", help="The address of a login that may create a database. Default: start a server.")
@click.option("--model", default="smol-1.7b")
@click.option("--questions", "count", default=30)
def main(folder: Path, server: str | None, model: str, count: int) -> None:
    """FOLDER holds a SQLite file, examples.jsonl and dev.jsonl. The gold rows are SQLite's."""
    file = str(next(folder.absolute().glob("*.sqlite")))
    questions = random.Random(0).sample(read_jsonl(folder / "dev.jsonl"), count)
    examples = read_jsonl(folder / "examples.jsonl")
    with ExitStack() as stack:
        sqlite = stack.enter_context(closing(open_engine(file)))
        address = stack.enter_context(
            copy_of(sqlite, server or stack.enter_context(scratch_server()).address())
        )
        postgres = stack.enter_context(closing(open_engine(address)))
        ported = [port(example["sql"], sqlite, postgres) for example in examples]
        print("Examples:", dict(Counter(how for _, how in ported)))
        print(
            "Gold queries:", dict(Counter(port(q["sql"], sqlite, postgres)[1] for q in questions)), flush=True
        )

        # An example that is not portable is left out on both engines.
        kept = [(example, sql) for example, (sql, _) in zip(examples, ported, strict=True) if sql]
        gold = [sqlite.execute(question["sql"]).fetch(MAX_ROWS).rows for question in questions]
        first = answer_all(file, [example for example, _ in kept], questions, gold, model)
        second = answer_all(
            address, [example | {"sql": sql} for example, sql in kept], questions, gold, model
        )
    pairs = Counter(zip(first, second, strict=True))
    print(f"Right on SQLite alone: {pairs[True, False]}. On PostgreSQL alone: {pairs[False, True]}.")


if __name__ == "__main__":
    main()
