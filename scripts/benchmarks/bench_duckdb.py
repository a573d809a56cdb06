"""The same newsroom questions on the spreadsheets, which are loaded into SQLite, and on a DuckDB copy."""

import random
import re
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import click
import duckdb

import nl2sql
from benchmark import benchmark_folders, data_files, read_jsonl, scratch_workspace, share
from nl2sql.engines.opening import open_engine
from nl2sql.evaluation.rows import holds_rows
from nl2sql.sql.syntax import is_ordered
from nl2sql.sql.text import quote_name, quote_string
from recording import recording_of, replaying

TYPES = {"INTEGER": "BIGINT", "REAL": "DOUBLE", "TEXT": "VARCHAR"}


def type_of(declared: str, values: list) -> str:
    """Dates become DATE, as they would be in a DuckDB user's own file."""
    known = [str(value) for value in values if value is not None]
    return (
        "DATE" if known and all(re.fullmatch(r"\d{4}-\d\d-\d\d", one) for one in known) else TYPES[declared]
    )


def copy_to_duckdb(sqlite: str, path: Path) -> None:
    with closing(open_engine(sqlite)) as source, duckdb.connect(path) as target:
        for table in source.tables():
            name = quote_name(table.name)
            columns = list(map(list, zip(*source.execute(f"SELECT * FROM {name}").rows, strict=True)))
            items = [
                f"unnest(?::{type_of(column.type, values)}[]) AS {quote_name(column.name)}"
                for column, values in zip(table.columns, columns, strict=True)
            ]
            target.execute(f"CREATE TABLE {name} AS SELECT {', '.join(items)}", columns)
            target.execute(f"COMMENT ON TABLE {name} IS {quote_string(table.comment)}")
            for column in table.columns:
                about = quote_string(column.comment)
                target.execute(f"COMMENT ON COLUMN {name}.{quote_name(column.name)} IS {about}")


def is_right(answer: nl2sql.Answer, item: dict, sheets: nl2sql.Workspace) -> bool:
    """By the `tolerant` metric, against the gold query's rows on SQLite."""
    return answer.status == "answered" and any(
        holds_rows(sheets.query(gold, log=False).rows, answer.rows, is_ordered(gold))
        for gold in [item["sql"], *item.get("sql_alternatives", [])]
    )


@click.command()
@click.argument("newsroom", type=click.Path(exists=True, path_type=Path))
@click.option("--model", default="smol-1.7b")
@click.option("--questions", "count", default=30, help="A seeded sample of so many, out of 128.")
def main(newsroom: Path, model: str, count: int) -> None:
    """Replies are replayed where they are recorded. The others come from the model, and are recorded."""
    folders = benchmark_folders(newsroom.absolute())
    every = [(folder, item) for folder in folders for item in read_jsonl(folder / "dev.jsonl")]
    chosen, pairs = random.Random(0).sample(every, count), Counter()
    with replaying(recording_of(model)) as recording:
        for folder in folders:
            with (
                tempfile.TemporaryDirectory() as scratch,
                scratch_workspace(data_files(folder), model=model) as sheets,
            ):
                copy_to_duckdb(sheets.settings.database, path := Path(scratch, "copy.duckdb"))
                with scratch_workspace(path, model=model) as copy:
                    for item in (
                        item for place, item in every if (place, item) in chosen and place == folder
                    ):
                        answers = [workspace.ask(item["question"]) for workspace in (sheets, copy)]
                        verdicts = tuple(is_right(answer, item, sheets) for answer in answers)
                        pairs[verdicts] += 1
                        print(*verdicts, item["question"])
                        for answer in answers:
                            print(f"    {answer.sql or answer.status}")
                        print(f"    {answers[1].explanation}", flush=True)
    for side, engine in enumerate(("SQLite", "DuckDB")):
        right = sum(times for verdicts, times in pairs.items() if verdicts[side])
        print(f"{engine}: {share(right, count)}, of which {pairs[side == 0, side == 1]} on it alone.")
    print(recording)


if __name__ == "__main__":
    main()
