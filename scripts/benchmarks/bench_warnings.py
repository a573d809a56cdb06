"""The warnings that gold queries draw, and what mending does to them. No language model is run."""

from collections import Counter
from pathlib import Path

import click

from benchmark import benchmark_folders, read_jsonl, share, stocked_workspace
from benchmark_notes import help_text
from nl2sql.agent.transcript import Candidate
from nl2sql.catalog.probes import Probes
from nl2sql.checks import suite
from nl2sql.checks.relevance import Vocabulary
from nl2sql.context import Context
from nl2sql.findings import shown
from nl2sql.repair.mending import mend
from nl2sql.trace import QUERY, Step
from nl2sql.traps.twin import careful_twin

# These guess at what the question means, so on a gold query they are false. The rest state facts.
GUESSES = {"value_not_used", "number_not_used", "value_from_example", "date_from_example", "unknown_count"}
GUESSES |= {"id_from_example", "limit_cut", "unknown_subject", "negation_lost"}


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
def main(data: Path) -> None:
    """Every dev.jsonl below DATA, with its examples and notes. Each warning is printed, to be read."""
    counts = Counter()
    for folder in benchmark_folders(data):
        with stocked_workspace(folder) as workspace:
            (workspace.root / "help.yaml").write_text(help_text(folder), "utf-8")
            parts, schema = workspace._parts, workspace.schema()
            for item in read_jsonl(folder / "dev.jsonl"):
                question = item["question"]
                mentions, examples = parts.linker.mentions(question), workspace.search(question)
                context = Context(question, mentions, schema, Probes(parts.database), examples)
                sql = schema.as_meant(item["sql"])
                result = parts.actions.query(sql)
                twin = careful_twin(schema.parse(sql), result, context.probes)
                findings = twin.findings() + suite.on_models_query(sql, result, context)
                gold = Candidate(sql, Step(action=QUERY), result, findings)
                known = [example.question for example in examples if example.is_own]
                doubt = Vocabulary(schema, known, parts.retriever.meanings).doubt(question, mentions, sql)
                warnings = shown([*suite.on_answer(gold, context), *filter(None, [doubt])])
                for warning in warnings:
                    print(f"{folder.name}: {question}\n    {sql}\n    {warning.code}: {warning.message}")
                mended = mend(sql, context)
                if mended.changes:
                    print(f"{folder.name}: {question}\n    {sql}\n    mended: {mended.sql}")
                counts["all"] += 1
                counts["drew any warning"] += bool(warnings)
                counts["drew a guess"] += any(warning.code in GUESSES for warning in warnings)
                counts["replaced by its twin"] += bool(twin.problems)
                counts["with no basis"] += gold.basis.rows is None
                counts["changed by mending"] += bool(mended.changes)
    total = counts.pop("all")
    for name, count in counts.items():
        print(f"{name}: {share(count, total)}")


if __name__ == "__main__":
    main()
