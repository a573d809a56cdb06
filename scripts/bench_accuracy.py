"""Accuracy, support and time over the benchmark databases. If stopped, it goes on where it left off."""

import json
import random
import statistics
from collections import defaultdict
from pathlib import Path

import click

import nl2sql
from benchmark import read_jsonl, share
from benchmark_notes import help_text
from nl2sql.evaluation.plan import Plan
from nl2sql.evaluation.report import Outcome

# How many questions each of a source's databases gives to the 80 that changes are tuned on.
TUNING = {"geography": 14, "spider": 6, "bird": 9, "defog": 3}


def tuning_questions(folder: Path, source: str) -> list[dict]:
    questions = read_jsonl(folder / "dev.jsonl")
    return [questions[n] for n in sorted(random.Random(0).sample(range(len(questions)), TUNING[source]))]


def prepare(folder: Path, root: Path, *, examples: bool) -> None:
    if not root.exists():
        nl2sql.init(root, next(folder.glob("*.sqlite"))).close()
    (root / "help.yaml").write_text(help_text(folder), "utf-8")
    with nl2sql.open(root) as workspace:
        if examples and (folder / "examples.jsonl").exists() and not workspace.examples():
            workspace.import_examples(folder / "examples.jsonl")


def describe(outcomes: list[Outcome]) -> str:
    seconds = statistics.median(outcome.usage.seconds for outcome in outcomes)
    supported = [outcome for outcome in outcomes if outcome.support == "supported"]
    return (
        f"right {share(sum(outcome.verdicts['set'] for outcome in outcomes), len(outcomes))}, "
        f"supported {len(supported)}, of which right {sum(o.verdicts['set'] for o in supported)}, "
        f"median {seconds:.1f} s"
    )


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("work", type=click.Path(path_type=Path))
@click.option("--model", default="smol-1.7b")
@click.option("--source", "sources", multiple=True, type=click.Choice(list(TUNING)), help="Default: all.")
@click.option("--tuning", is_flag=True, help="Only the 80 tuning questions.")
@click.option("--empty", is_flag=True, help="With no stored examples.")
def main(data: Path, work: Path, model: str, sources: list[str], tuning: bool, empty: bool) -> None:
    """DATA holds the benchmark folders. Workspaces, with every run, are kept in WORK."""
    by_source = defaultdict(list)
    for source in sources or TUNING:
        for folder in sorted(path.parent for path in (data / source).rglob("dev.jsonl")):
            root = work.absolute() / (folder.name + "-empty" * empty)
            prepare(folder, root, examples=not empty)
            questions = tuning_questions(folder, source) if tuning else read_jsonl(folder / "dev.jsonl")
            asked = root / "questions.jsonl"
            asked.write_text("".join(json.dumps(question) + "\n" for question in questions))
            with nl2sql.open(root, model=model) as workspace:
                report = workspace.evaluate(Plan(file=asked, metric="set", resume=True, baseline=False))
            by_source[source] += report.contenders[0].outcomes
            print(f"  {folder.name}: {describe(report.contenders[0].outcomes)}", flush=True)
        print(f"{source}: {describe(by_source[source])}", flush=True)
    print(f"all: {describe([outcome for outcomes in by_source.values() for outcome in outcomes])}")


if __name__ == "__main__":
    main()
