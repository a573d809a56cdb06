"""Whether someone who sees no SQL can tell a right answer from a wrong one by its explanation."""

import json
import random
from pathlib import Path

import click

import nl2sql
from bench_accuracy import VERDICTS
from benchmark import benchmark_folders, data_files, share
from nl2sql.catalog.glossary import Glossary
from nl2sql.explaining.explanation import explain_sql

EACH, FIRST_LINES = 20, 6
SHEET, KEY, JUDGED = "sheet.md", "key.json", "judged.json"


def answers_in(work: Path, folder: Path) -> list[dict]:
    verdicts = json.loads((work / VERDICTS).read_text())
    with nl2sql.open(work / folder.name) as workspace:
        parts = workspace._parts
        glossary = Glossary(parts.linker.schema(), parts.copy.sheets())
        runs = [
            workspace.audit(one.run_id) for one in workspace.runs(1000, evaluations=True, status="answered")
        ]
        return [
            {"folder": folder.name, "question": run.question, "right": verdicts[run.question]}
            | {"explanation": explain_sql(run.written_sql, glossary).text}
            for run in sorted(runs, key=lambda run: run.question)
        ]


@click.group()
def main() -> None:
    """Write a sheet, have a reader who has seen nothing else fill in judged.json, and score that."""


@main.command()
@click.argument("newsroom", type=click.Path(exists=True, path_type=Path))
@click.argument("output", type=click.Path(file_okay=False, path_type=Path))
@click.argument("works", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--seed", default=0)
def write(newsroom: Path, output: Path, works: list[Path], seed: int) -> None:
    """Each of WORKS is where `bench_accuracy.py` kept one model's runs."""
    folders = benchmark_folders(newsroom)
    answers = [one for work in works for folder in folders for one in answers_in(work, folder)]
    (chance := random.Random(seed)).shuffle(answers)
    once = list({one["question"]: one for one in answers}.values())
    chosen = [one for right in (True, False) for one in [a for a in once if a["right"] == right][:EACH]]
    chance.shuffle(chosen)
    lines, key = [], {}
    for folder in folders:
        for file in data_files(folder):
            first = file.read_text("utf-8", errors="replace").splitlines()[:FIRST_LINES]
            lines += [f"## {file.name}", "```", *first, "```"]
        for one in (one for one in chosen if one["folder"] == folder.name):
            key[len(key) + 1] = one["right"]
            lines += [f"### {len(key)}. {one['question']}", one["explanation"], ""]
    output.mkdir(parents=True, exist_ok=True)
    (output / SHEET).write_text("\n".join(lines), "utf-8")
    (output / KEY).write_text(json.dumps(key))


@main.command()
@click.argument("output", type=click.Path(exists=True, path_type=Path))
def score(output: Path) -> None:
    """judged.json has true or false for each answer's number."""
    key, judged = (json.loads((output / name).read_text()) for name in (KEY, JUDGED))
    missed = [number for number, right in key.items() if judged[number] != right]
    print(f"Judged correctly: {share(len(key) - len(missed), len(key))}")
    print(f"Wrong, but judged right: {[number for number in missed if not key[number]]}")
    print(f"Right, but judged wrong: {[number for number in missed if key[number]]}")


if __name__ == "__main__":
    main()
