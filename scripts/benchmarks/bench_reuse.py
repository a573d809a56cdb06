"""How many questions the store answers without a model, and how many of those it gets right."""

from pathlib import Path

import click

from benchmark import is_right, read_jsonl, share, stocked_workspace
from nl2sql.answering.pipeline import Request


@click.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
def main(folder: Path) -> None:
    """FOLDER holds a .sqlite file, examples.jsonl and dev.jsonl."""
    questions = read_jsonl(folder / "dev.jsonl")
    verdicts, vouched = [], 0
    with stocked_workspace(folder) as workspace:
        pipeline = workspace._parts.recorder().pipeline
        for question in questions:
            support = pipeline._support(Request(question["question"]))
            if reuse := support.reusable():
                verdicts.append(is_right(workspace, reuse.sql, question["sql"]))
            else:
                vouched += bool(support.behind(workspace.schema().as_meant(question["sql"])))
    print(f"Reused: {share(len(verdicts), len(questions))}. Of those, right: {sum(verdicts)}.")
    print(f"Of the others, supported if the model writes the gold query: {vouched}.")


if __name__ == "__main__":
    main()
