"""How often the check for a missing subject fires, rightly and wrongly. No language model is run."""

from collections import Counter, defaultdict
from pathlib import Path

import click

from benchmark import benchmark_folders, data_files, read_jsonl, scratch_workspace, share
from nl2sql.checks.relevance import Vocabulary
from nl2sql.sql.text import quote_name
from nl2sql.words import words

ANSWERABLE, UNANSWERABLE, ABSENT = "have an answer", "lack an answer", "count an absent thing"
# None of the databases holds these. Some are far from all of them, and some are near to one.
ABSENT_THINGS = words(
    "spaceships invoices hospitals volcanoes suppliers recipes warehouses satellites lawsuits museums "
    "tenants vaccines"
)


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
def main(data: Path) -> None:
    """Every dev.jsonl and unanswerable.jsonl below DATA, with no examples and no help.yaml: the hardest case.

    A question with no answer is paired with a count of each table, and the mildest verdict stands.
    """
    verdicts = defaultdict(Counter)
    for folder in benchmark_folders(data):
        with scratch_workspace(data_files(folder)) as workspace:
            parts, schema = workspace._parts, workspace._parts.linker.schema()
            vocabulary = Vocabulary(schema, [], parts.retriever.meanings)
            counts = [f"SELECT COUNT(*) FROM {quote_name(table.name)}" for table in schema.tables]
            asked = [
                (ANSWERABLE, item["question"], [item["sql"]]) for item in read_jsonl(folder / "dev.jsonl")
            ]
            for path in folder.glob("unanswerable.jsonl"):
                asked += [(UNANSWERABLE, item["question"], counts) for item in read_jsonl(path)]
            asked += [(ABSENT, f"How many {things} are there?", counts) for things in ABSENT_THINGS]
            for kind, question, queries in asked:
                mentions = parts.linker.mentions(question)
                doubts = [vocabulary.doubt(question, mentions, sql) for sql in queries]
                is_refused = all(doubt and doubt.severity == "fatal" for doubt in doubts)
                verdict = "refused" if is_refused else "warned" if all(doubts) else "passed"
                verdicts[kind][verdict] += 1
                if (verdict == "passed") != (kind == ANSWERABLE):
                    print(f"{folder.name}, {kind}, {verdict}: {question}")
    for kind, counted in verdicts.items():
        refused, warned = (share(counted[verdict], counted.total()) for verdict in ("refused", "warned"))
        print(f"Questions that {kind}: refused {refused}; warned of {warned}")


if __name__ == "__main__":
    main()
