"""Accuracy, support and time over the benchmark databases. If stopped, it goes on where it left off."""

import json
import random
import statistics
from collections import defaultdict
from pathlib import Path

import click

import nl2sql
from benchmark import is_right, read_jsonl, share
from benchmark_notes import help_text
from nl2sql.evaluation.plan import Plan
from nl2sql.evaluation.report import Outcome
from nl2sql.trace import QUERY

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


def facts(workspace: nl2sql.Workspace, outcome: Outcome, *, is_tuning: bool) -> dict:
    """What one answer adds to each count, and its time."""
    run, right = workspace.audit(outcome.run_id), bool(outcome.verdicts["set"])
    queries = [step for step in run.steps if step.action == QUERY]
    first = mended = queries[0].input if queries else None
    if len(queries) > 1 and queries[1].source == "mended":
        mended = queries[1].input
    supported, warned = run.support == "supported", run.status == "answered" and bool(run.warnings)
    return {
        "seconds": run.usage.seconds,
        "right": right,
        "no answer": run.status != "answered",
        "without the model": run.sql_source in ("stored", "adapted"),
        "supported": supported,
        "supported and right": supported and right,
        "tuning": is_tuning,
        "tuning and right": is_tuning and right,
        "first query right": is_right(workspace, first, outcome.gold.sql),
        "right once mended": is_right(workspace, mended, outcome.gold.sql),
        "warned and right": warned and right,
        "warned and wrong": warned and not right,
    }


def describe(answers: list[dict]) -> str:
    counts = {name: sum(answer[name] for answer in answers) for name in answers[0] if name != "seconds"}
    seconds = statistics.median(answer["seconds"] for answer in answers)
    right = share(counts.pop("right"), len(answers))
    return f"right {right}, median {seconds:.1f} s; " + ", ".join(f"{name} {n}" for name, n in counts.items())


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
            tuned_on = tuning_questions(folder, source)
            questions = tuned_on if tuning else read_jsonl(folder / "dev.jsonl")
            asked = root / "questions.jsonl"
            asked.write_text("".join(json.dumps(question) + "\n" for question in questions))
            with nl2sql.open(root, model=model) as workspace:
                report = workspace.evaluate(Plan(file=asked, metric="set", resume=True, baseline=False))
                answers = [
                    facts(workspace, outcome, is_tuning=question in tuned_on)
                    for question, outcome in zip(questions, report.contenders[0].outcomes, strict=True)
                ]
            by_source[source] += answers
            print(f"  {folder.name}: {describe(answers)}", flush=True)
        print(f"{source}: {describe(by_source[source])}", flush=True)
    print(f"all: {describe([answer for answers in by_source.values() for answer in answers])}")


if __name__ == "__main__":
    main()
