"""How long the commands that read the log take, as new processes, with 100,000 runs in it."""

import random
import statistics
import subprocess
import sys
import time

import click

from benchmark import scratch_workspace
from nl2sql.runlog.audit_results import Shown
from nl2sql.runlog.connection import connect
from nl2sql.runlog.log import RUNS_FILE, RunLog

REPEATS = 5


def seconds(root: object, *arguments: str) -> float:
    started = time.monotonic()
    subprocess.run([sys.executable, "-m", "nl2sql", "-C", root, *arguments], capture_output=True, check=True)
    return time.monotonic() - started


@click.command()
@click.option("--runs", default=100_000)
@click.option("--model", default="smol-135m", help="It answers one question, whose record is then copied.")
def main(runs: int, model: str) -> None:
    chance = random.Random(0)
    with scratch_workspace(model=model) as workspace:
        root = workspace.root
        run = workspace.audit(workspace.ask("How many games have a pass?", k=3).run_id)
        first, *others = (Shown(**dict(example), similarity=0.5) for example in workspace.examples())
        with connect(root / RUNS_FILE) as connection, connection:
            for number in range(1, runs):
                run.run_id, run.question = f"{chance.getrandbits(48):012x}", f"Question number {number}?"
                # The worst case for `usage`: one example is in every run.
                run.examples = [first, *chance.sample(others, 2)]
                run.mark = chance.choice(["right", "wrong"]) if number % 100 == 0 else None
                connection.execute(
                    """INSERT INTO runs (id, started, kind, status, question, sql, mark, record)
                       VALUES (?, ?, 'ask', 'answered', ?, ?, ?, ?)""",
                    (
                        run.run_id,
                        run.started.isoformat(),
                        run.question,
                        run.sql,
                        run.mark,
                        run.model_dump_json(),
                    ),
                )
        print(f"{runs:,} runs, {RunLog(root).path.stat().st_size / 1e9:.2f} GB")
        for command in (
            ["runs", "list"],
            ["runs", "list", "--containing", "no such text"],
            ["audit", run.run_id[:10]],
            ["examples", "usage", first.id],
            ["examples", "usage"],
        ):
            median = statistics.median(seconds(root, *command) for _ in range(REPEATS))
            print(f"{' '.join(command)}: {median:.2f} s")
        print(f"runs rm, timed once: {seconds(root, 'runs', 'rm', 'last'):.1f} s")


if __name__ == "__main__":
    main()
