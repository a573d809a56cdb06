"""The warnings that gold queries draw, and what mending does to them. No language model is run."""

import re
from collections import Counter
from pathlib import Path

import click

from benchmark import read_jsonl, share, stocked_workspace
from benchmark_notes import help_text
from nl2sql.agent.asked import Asked
from nl2sql.agent.checks import result_warnings
from nl2sql.agent.doubts import doubts
from nl2sql.agent.mending import mend
from nl2sql.agent.relevance import Vocabulary
from nl2sql.databases.base import query
from nl2sql.databases.holdings import Holdings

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
            database, notes = workspace.database, workspace.actions().notes
            for item in read_jsonl(file):
                question, holdings = item["question"], Holdings(database)
                examples = workspace.search(question)
                asked = Asked(question, workspace.store.mentions(question, notes), examples, holdings)
                sql = asked.read(item["sql"]).sql
                result = query(database, sql, workspace.settings.max_rows)
                vocabulary = Vocabulary(database.tables(), notes, [e.question for e in examples if e.is_own])
                warnings = result_warnings(sql, result, holdings, notes) + doubts(sql, asked)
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
