"""How many gold queries are put wholly into words, and whether the words follow every change in the rows."""

import random
import statistics
import time
from pathlib import Path

import click

from bench_accuracy import SOURCES
from benchmark import benchmark_folders, data_files, read_jsonl, scratch_workspace, share
from mutations import Tried
from nl2sql.catalog.glossary import Glossary
from nl2sql.explaining.explanation import explain


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--mutate", default=0, help="Also change so many of each database's queries in many small ways."
)
def main(data: Path, mutate: int) -> None:
    """DATA holds the benchmark folders. No model is needed."""
    tried, seconds = Tried(), []
    for source in SOURCES:
        in_words = []
        for folder in benchmark_folders(data / source):
            with scratch_workspace(data_files(folder)) as workspace:
                parts = workspace._parts
                glossary = Glossary(parts.linker.schema(), parts.copy.sheets() if parts.copy else {})
                queries = [glossary.schema.as_meant(one["sql"]) for one in read_jsonl(folder / "dev.jsonl")]
                for sql in queries:
                    started = time.perf_counter()
                    in_words.append(not (told := explain(glossary.schema.parse(sql), glossary)).has_sql)
                    seconds.append(time.perf_counter() - started)
                    if told.has_sql:
                        print(f"    {told.text}")
                for sql in random.Random(0).sample(queries, min(mutate, len(queries))):
                    tried.mutate(sql, parts.database, glossary)
        print(f"{source}: no SQL left in {share(sum(in_words), len(in_words))}", flush=True)
    print(f"Median time to parse and explain: {1000 * statistics.median(seconds):.1f} ms")
    if mutate:
        print(f"{tried.changed_rows.total():,} changes gave other rows: {dict(tried.changed_rows)}")
        print(f"{len(tried.unseen)} of them left the explanation as it was.")
        for pair in tried.unseen:
            print(*pair, sep="\n", end="\n\n")


if __name__ == "__main__":
    main()
