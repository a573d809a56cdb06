"""Whether a question's tables reach the prompt when the Spider and BIRD tables are hidden among 500."""

import random
import statistics
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import apsw
import click

from benchmark import read_jsonl, scratch_workspace, share
from nl2sql.agent.prompt import build_prompt
from nl2sql.catalog.probes import Probes
from nl2sql.context import Context
from nl2sql.models.loading import load_model
from nl2sql.sql.syntax import table_names
from nl2sql.sql.text import quote_name

TABLES, WIDTH = 500, 200
# The made-up tables use everyday words on purpose, so that many of them compete for a question's.
AREAS = """hospital school airport library court prison museum factory farm hotel election police transit
    insurance housing energy water retail festival charity port mine park clinic bank tax weather league
    cinema pharmacy"""
THINGS = """staff visit payment location report member event owner vehicle product order supplier contract
    inspection complaint student course budget ticket permit region category award incident account"""
FIELDS = """name first_name last_name title description status type code city state country address phone
    email age gender year date_created start_date end_date amount cost price total weight height capacity
    rating score population language notes source level grade model color"""
VALUES = """Open Closed Pending North South London Paris Texas Canada France Red Blue Small Large Male Female
    General Special Alpha Delta English Spanish"""


def copy_tables(target: apsw.Connection, source: Path, prefix: str) -> None:
    target.execute("ATTACH ? AS source", (f"{source.as_uri()}?immutable=1",))
    listed = "SELECT name, sql FROM source.sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite_%'"
    for name, sql in target.execute(listed).fetchall():
        rows = f"SELECT * FROM source.{quote_name(name)}"
        made = f"CREATE TABLE {quote_name(prefix + name)} AS {rows}"
        target.execute(made if prefix else f"{sql}; INSERT INTO main.{quote_name(name)} {rows}")
    target.execute("DETACH source")


def build(path: Path, data: Path, widened: str) -> None:
    chance = random.Random(1)
    flags = apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_CREATE | apsw.SQLITE_OPEN_URI
    with closing(apsw.Connection(str(path), flags=flags)) as db:
        db.pragma("synchronous", "off")
        for source in sorted(data.absolute().rglob("*.sqlite")):
            copy_tables(
                db, source, "" if source.parent.parent.name in ("spider", "bird") else f"{source.stem}_"
            )
        pairs = [f"{thing}_{field}" for thing in THINGS.split() for field in FIELDS.split()]
        for column in chance.sample(
            pairs, WIDTH - len(db.execute(f"PRAGMA table_info({widened})").fetchall())
        ):
            db.execute(f"ALTER TABLE {widened} ADD COLUMN {column} TEXT")

        missing = TABLES - db.execute("SELECT count(*) FROM sqlite_schema WHERE type = 'table'").get
        made: dict[str, list[str]] = {area: [] for area in AREAS.split()}
        for area, thing in chance.sample([(a, t) for a in made for t in THINGS.split()], missing):
            fields, parents = chance.sample(FIELDS.split(), chance.randint(3, 10)), made[area][-2:]
            keys = [f"{parent}_id INTEGER REFERENCES {parent}" for parent in parents]
            columns = ["id INTEGER PRIMARY KEY", *keys, *(f"{field} TEXT" for field in fields)]
            db.execute(f"CREATE TABLE {area}_{thing} ({', '.join(columns)})")
            rows = [
                [n] * (1 + len(keys)) + chance.choices(VALUES.split(), k=len(fields)) for n in range(1, 9)
            ]
            db.executemany(f"INSERT INTO {area}_{thing} VALUES ({', '.join('?' * len(columns))})", rows)
            made[area].append(f"{area}_{thing}")


def measure(workspace, model, questions: list[dict], label: str, verbose: bool) -> None:
    parts, settings = workspace._parts, workspace.settings
    with_tables = with_columns = 0
    tokens, counts, seconds = [], [], []
    for item in questions:
        started, question = time.perf_counter(), item["question"]
        examples = workspace.search(question)
        mentions, schema = parts.linker.mentions(question), parts.linker.schema()
        rehearsals = parts.retriever.rehearsals(examples)
        context = Context(question, mentions, schema, Probes(parts.database), rehearsals=rehearsals)
        prompt = build_prompt(context, examples, parts.linker, model, settings)
        seconds.append(time.perf_counter() - started)
        tokens.append(model.count_tokens(prompt.parts))
        counts.append(len(prompt.given_tables))
        gold = context.schema.parse_as_meant(item["sql"])
        missed = set(map(str.lower, table_names(item["sql"]).values())) - gold.cte_names
        missed -= set(map(str.lower, prompt.given_tables))
        with_tables += not missed
        with_columns += not missed and all(p.column in prompt.given_tables[p.table] for p in gold.columns())
        if missed and verbose:
            print(f"  {question}\n    lacks {sorted(missed)}; has {list(prompt.given_tables)}")
    print(
        f"{label}: all tables for {share(with_tables, len(questions))}, all columns too for {with_columns}; "
        f"a median of {statistics.median(counts):g} tables and {statistics.median(tokens):g} tokens, "
        f"at most {max(tokens)} of {model.context_tokens}; {statistics.median(seconds):.2f} s a prompt",
        flush=True,
    )


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--model", required=True, help="Only its tokenizer is used.")
@click.option("--explore", is_flag=True, help="Ask the example questions, not the dev ones, and list misses.")
def main(data: Path, model: str, explore: bool) -> None:
    folders = sorted([*data.glob("spider/*"), *data.glob("bird/*")])
    name = "examples.jsonl" if explore else "dev.jsonl"
    questions = [item for folder in folders for item in read_jsonl(folder / name)]
    uses = Counter(table.lower() for item in questions for table in table_names(item["sql"]).values())
    [(widened, _)] = uses.most_common(1)
    with tempfile.TemporaryDirectory() as scratch:
        build(Path(scratch, "all.sqlite"), data, widened)
        with scratch_workspace(Path(scratch, "all.sqlite"), model=model) as workspace:
            print(f"{len(workspace.schema().tables)} tables; {widened} has {WIDTH} columns")
            with closing(load_model(workspace.settings, None)) as loaded:
                measure(workspace, loaded, questions, "Empty store", explore)
                if not explore:
                    workspace.import_examples(*(folder / "examples.jsonl" for folder in folders))
                    measure(workspace, loaded, questions, "With examples", explore)


if __name__ == "__main__":
    main()
