"""Two builds of llama-cpp-python, each in its own Python, reading and writing in turn."""

import json
import subprocess
from statistics import median

import click

from nl2sql.models.machine import available_cores
from nl2sql.models.presets import model_file

# Prints the tokens a second that it reads and writes. Which tokens they are does not alter the work.
TRIAL = """
import json, sys, time
from llama_cpp import Llama

threads = int(sys.argv[2])
model = Llama(sys.argv[1], n_batch=256, n_threads=threads, n_threads_batch=threads, verbose=False)

def speed(batches):
    began = time.perf_counter()
    for batch in batches:
        model.eval(batch)
    return sum(map(len, batches)) / (time.perf_counter() - began)

model.eval([1000])  # The first call brings the weights into memory.
print(json.dumps([speed([list(range(1000, 1256))]), speed([[token] for token in range(2000, 2024)])]))
"""


@click.command()
@click.argument("pythons", metavar="PYTHON PYTHON", nargs=2, type=click.Path(exists=True))
@click.option("--model", default="smol-1.7b", show_default=True)
@click.option("--rounds", default=3, show_default=True)
def main(pythons: tuple[str, str], model: str, rounds: int) -> None:
    arguments = ["-c", TRIAL, str(model_file(model)), str(available_cores())]
    speeds = [
        [json.loads(subprocess.check_output([python, *arguments])) for python in pythons]
        for _ in range(rounds)
    ]
    for stage, name in enumerate(("Reading", "Writing")):
        pairs = [(first[stage], second[stage]) for first, second in speeds]
        print(f"{name}, in tokens a second: " + ", ".join(f"{a:.1f} and {b:.1f}" for a, b in pairs))
        print(f"  The second is {median(b / a for a, b in pairs):.2f} times as fast as the first.")


if __name__ == "__main__":
    main()
