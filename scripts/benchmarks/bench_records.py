"""Whether the records behind each gold query add up to its answer. No language model is run."""

import re
from collections import Counter
from pathlib import Path

import click

from benchmark import benchmark_folders, data_files, read_jsonl, scratch_workspace
from nl2sql.errors import InputError, QueryError
from reaggregation import bag, from_records


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
def main(data: Path) -> None:
    """Every different query in a dev.jsonl or examples.jsonl below DATA. Each that goes wrong is printed."""
    counts = Counter()
    for folder in benchmark_folders(data):
        files = [file for name in ("dev.jsonl", "examples.jsonl") if (file := folder / name).exists()]
        with scratch_workspace(data_files(folder)) as workspace:
            database, schema = workspace._parts.database, workspace.schema()
            for sql in dict.fromkeys(
                schema.as_meant(item["sql"]) for file in files for item in read_jsonl(file)
            ):
                try:
                    records = workspace.audit(workspace.query(sql).run_id, rows=True).records
                except QueryError:
                    counts["the query does not run"] += 1
                    continue
                except InputError as error:
                    counts["refused: " + re.split(r": |\. |\.$", str(error))[1]] += 1
                    continue
                again = database.query(from_records(schema.parse(sql), records), 1_000_000)
                is_right = bag(again.rows) == bag(database.query(sql, 1_000_000).rows)
                counts["add up to the answer" if is_right else "do not add up"] += 1
                if not is_right:
                    print(f"{folder.name}: {sql}\n    {records.sql}")
    print(f"{counts.total():,} queries")
    for name, count in counts.most_common():
        print(f"  {name}: {count:,}")


if __name__ == "__main__":
    main()
