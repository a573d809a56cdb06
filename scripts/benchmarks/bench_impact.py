"""`examples impact` after one edit among 200 examples and 50 checks: a planted break, and its fix."""

import json
import random
import subprocess
import time
from pathlib import Path

import click

import nl2sql
from benchmark import data_files, read_jsonl, scratch_workspace
from nl2sql.evaluation.impact import Impact
from nl2sql.evaluation.plan import Plan
from recording import recording_of, replaying

EXAMPLES, CHECKS = 200, 50
# One edit each: another threshold, and two wrong columns. Other examples may make up for an edit.
PLANTS = [
    ("population > 150000", "population > 500000"),
    ("SELECT area FROM", "SELECT density FROM"),
    ("SELECT capital FROM", "SELECT state_name FROM"),
]


def commit(root: Path) -> None:
    identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
    for arguments in (
        ["init"],
        ["add", "."],
        [*identity, "commit", "--allow-empty", "--message", "Examples"],
    ):
        subprocess.run(["git", *arguments], cwd=root, check=True, capture_output=True)


def verdicts(workspace: nl2sql.Workspace) -> dict:
    """Every check, asked in full, to hold `impact` against."""
    report = workspace.evaluate(Plan(file=workspace.root / "checks.jsonl", baseline=False))
    return {outcome.question: outcome for outcome in report.contenders[0].outcomes}


def show(name: str, workspace: nl2sql.Workspace, planted: str, before: dict) -> dict:
    began = time.monotonic()
    impact: Impact = workspace.impact()
    seconds, after = time.monotonic() - began, verdicts(workspace)
    asked = [*impact.fixed, *impact.broken, *impact.unchanged]
    flipped = {question for question in before if before[question].right != after[question].right}
    found = {one.question for one in impact.fixed + impact.broken}
    print(
        f"{name}: asked {len(asked)} of {impact.questions} in {seconds:.1f} s. {len(impact.broken)} broken, "
        f"{len(impact.fixed)} fixed, {sum(one.example == planted for one in asked)} laid to the edit. "
        f"Asking all finds {len(flipped)} changed, of which it missed {len(flipped - found)}.",
        flush=True,
    )
    return after


@click.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.option("--model", default="smol-1.7b")
def main(folder: Path, model: str) -> None:
    """FOLDER is GeoQuery's. Each plant goes into the example that leads most of the right answers."""
    chance = random.Random(0)
    examples = chance.sample(read_jsonl(folder / "examples.jsonl"), EXAMPLES)
    checks = chance.sample(read_jsonl(folder / "dev.jsonl"), CHECKS)
    with (
        replaying(recording_of(model)),
        scratch_workspace(data_files(folder.absolute()), model=model, max_seconds=3600) as workspace,
    ):
        for name, records in (("examples.jsonl", examples), ("checks.jsonl", checks)):
            (workspace.root / name).write_text("".join(json.dumps(record) + "\n" for record in records))
        workspace.import_examples(workspace.root / "examples.jsonl")
        before = verdicts(workspace)
        print(f"{sum(outcome.right for outcome in before.values())} of {CHECKS} checks pass.", flush=True)
        for right, wrong in PLANTS:
            leaders = [o.examples[0] for o in before.values() if o.right and o.examples]
            ids = [one.id for one in leaders if right in (one.sql or "") and ":" not in one.id]
            planted = max(ids, key=ids.count)
            file = workspace.example_file(planted)
            text = file.read_text("utf-8")

            commit(workspace.root)
            file.write_text(text.replace(right, wrong), "utf-8")
            broken = show(f"Planted {wrong!r}", workspace, planted, before)
            commit(workspace.root)
            file.write_text(text, "utf-8")
            show("Mended it", workspace, planted, broken)


if __name__ == "__main__":
    main()
