"""The warnings that gold queries draw, and what mending does to them. No language model is run."""

import re
from collections import Counter
from pathlib import Path

import click

from benchmark import read_jsonl, share, stocked_workspace
from benchmark_notes import help_text
from nl2sql.catalog.probes import Probes
from nl2sql.checks.question_values import doubts
from nl2sql.checks.relevance import Vocabulary
from nl2sql.checks.suite import result_warnings
from nl2sql.context import Context
from nl2sql.repair.mending import mend

# These guess at what the question means, so on a gold query they are false. The rest state facts.
GUESSES = re.compile("^The question |from an example|^Nothing in the database")


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
def main(data: Path) -> None:
    """Every dev.jsonl below DATA, with its examples and notes. Each warning is printed, to be read."""
    counts = Counter()
    for file in sorted(data.rglob("dev.jsonl")):
        with stocked_workspace(file.parent) as workspace:
            (workspace.root / "help.yaml").write_text(help_text(file.parent), "utf-8")
            database, notes = workspace._parts.database, workspace.schema().notes
            for item in read_jsonl(file):
                question, probes = item["question"], Probes(database)
                examples = workspace.search(question)
                asked = Context(question, workspace._parts.linker.mentions(question), examples, probes)
                sql = asked.read(item["sql"]).sql
                result = database.query(sql, workspace.settings.max_rows)
                vocabulary = Vocabulary(
                    database.schema().tables, notes, [e.question for e in examples if e.is_own]
                )
                warnings = result_warnings(sql, result, probes, notes) + doubts(sql, asked)
                warnings += vocabulary.count_warnings(question, asked.mentions)
                for warning in warnings:
                    print(f"{file.parent.name}: {question}\n    {warning}")
                mended = mend(sql, asked)
                if mended.changes:
                    print(f"{file.parent.name}: {question}\n    {sql}\n    mended: {mended.sql}")
                counts["all"] += 1
                counts["drew any warning"] += bool(warnings)
                counts["drew a guess"] += any(map(GUESSES.search, warnings))
                counts["changed by mending"] += bool(mended.changes)
    total = counts.pop("all")
    for name, count in counts.items():
        print(f"{name}: {share(count, total)}")


if __name__ == "__main__":
    main()
