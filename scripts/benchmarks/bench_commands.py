"""The time and peak memory of commands, each as a new process, with the models on disk."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import click

import nl2sql
from benchmark import read_jsonl

COMMAND = Path(sys.executable).with_name("nl2sql")
REPEATS = 7


@dataclass
class Measured:
    seconds: float
    peak_gb: float
    output: bytes


def measure(*arguments: object) -> Measured:
    began = time.monotonic()
    with subprocess.Popen([COMMAND, *map(str, arguments)], stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status and not output:
        raise click.ClickException(f"nl2sql {arguments} failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return Measured(time.monotonic() - began, peak, output)


def show(name: str, runs: list[Measured]) -> None:
    seconds, peak = median(run.seconds for run in runs), max(run.peak_gb for run in runs)
    print(f"{name}: median {seconds:.2f} s of {len(runs)}, peak {peak:.2f} GB", flush=True)


@click.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.option("--model", default="smol-1.7b")
def main(folder: Path, model: str) -> None:
    """FOLDER holds a database, its examples and its questions."""
    records = read_jsonl(folder / "dev.jsonl")
    show("--help", [measure("--help") for _ in range(REPEATS)])
    with tempfile.TemporaryDirectory() as root:
        measure("-C", root, "init", next(folder.glob("*.sqlite")))
        measure("-C", root, "examples", "import", folder / "examples.jsonl")
        show("search", [measure("-C", root, "search", record["question"]) for record in records[:REPEATS]])

        asked: dict[str, Measured] = {}
        for question in (record["question"] for record in records):
            run = measure("-C", root, "ask", question, "--model", model, "--json")
            if json.loads(run.output)["usage"]["generated_tokens"]:
                asked[question] = run
            if len(asked) > REPEATS:
                break
        first, *later = asked
        show("the first ask, which fills the prompt cache", [asked[first]])
        show("ask", [asked[question] for question in later])

        # Copies of stored examples, so that no test question becomes one.
        stored = read_jsonl(folder / "examples.jsonl")[:REPEATS]
        added = [
            measure("-C", root, "add", "--question", f"Tell us: {e['question']}", "--sql", e["sql"], "--json")
            for e in stored
        ]
        show("add", added)
        measure("-C", root, "examples", "rm", *(json.loads(run.output)[0]["id"] for run in added))

        # Last, because a child's peak memory is counted from its parent's.
        with nl2sql.open(root, model=model) as workspace:
            workspace.ask(first)
            extra = [asked[question].seconds - workspace.ask(question).usage.seconds for question in later]
        print(f"ask adds to an open workspace's time: median {median(extra):.2f} s of {len(extra)}")


if __name__ == "__main__":
    main()
