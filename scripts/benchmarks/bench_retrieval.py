"""How often the first example retrieved has the right shape of SQL."""

from pathlib import Path

import click

from benchmark import read_jsonl, share, stocked_workspace


@click.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
def main(folder: Path) -> None:
    """FOLDER holds a .sqlite file, examples.jsonl and dev.jsonl, whose records name their `template`."""
    examples = read_jsonl(folder / "examples.jsonl")
    template_of = {example["question"]: example["template"] for example in examples}
    questions = [q for q in read_jsonl(folder / "dev.jsonl") if q["template"] in template_of.values()]
    with stocked_workspace(folder) as workspace:
        for mode in ("masked", "plain"):
            firsts = [workspace.search(q["question"], retrieval=mode)[0] for q in questions]
            right = sum(
                template_of.get(f.question) == q["template"] for f, q in zip(firsts, questions, strict=True)
            )
            print(f"{mode}: right shape first for {share(right, len(questions))}")


if __name__ == "__main__":
    main()
