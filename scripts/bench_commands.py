"""The start-up time of `nl2sql --help`, and the time and peak memory of `nl2sql ask` on the demo."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

COMMAND = Path(sys.executable).with_name("nl2sql")


def measure(*arguments: str) -> tuple[float, float]:
    """Seconds, and peak resident memory in GB, of one command in a new process."""
    began = time.monotonic()
    process = subprocess.Popen([COMMAND, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException(f"nl2sql {' '.join(arguments)} failed.")
    return time.monotonic() - began, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


@click.command()
@click.option("--model", required=True)
def main(model: str) -> None:
    print(f"--help: median {statistics.median(measure('--help')[0] for _ in range(20)):.2f} s of 20")
    with tempfile.TemporaryDirectory() as folder:
        measure("-C", folder, "init", "--demo")
        seconds, peak = measure(
            "-C", folder, "ask", "--model", model, "Which team has the most job experiences?"
        )
    print(f"ask: {seconds:.0f} s, peak {peak:.2f} GB")


if __name__ == "__main__":
    main()
