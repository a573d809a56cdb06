"""How often the checks for a missing subject fire on questions that do have an answer. No model is run."""

from pathlib import Path

import click

from benchmark import benchmark_folders, data_files, read_jsonl, scratch_workspace, share
from nl2sql.checks.relevance import Vocabulary


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
def main(data: Path) -> None:
    """Every dev.jsonl below DATA, with no examples and no help.yaml: the hardest case."""
    total = refused = warned = 0
    for folder in benchmark_folders(data):
        with scratch_workspace(data_files(folder)) as workspace:
            vocabulary = Vocabulary(workspace.schema(), [])
            for question in (item["question"] for item in read_jsonl(folder / "dev.jsonl")):
                links = workspace._parts.linker.mentions(question)
                refusal = vocabulary.refusal(question, links)
                warnings = [] if refusal else vocabulary.unknown_count(question, links)
                total, refused, warned = total + 1, refused + bool(refusal), warned + bool(warnings)
                if refusal or warnings:
                    print(f"{'refused' if refusal else 'warned'}: {question}")
    print(f"wrongly refused: {share(refused, total)}; warned: {share(warned, total)}")


if __name__ == "__main__":
    main()
