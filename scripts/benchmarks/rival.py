"""nl2sql from another checkout, or with another model, asked in a process of its own.

Run as a script, this is that process. It uses only what the first release had.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import nl2sql


def timed_answer(workspace: nl2sql.Workspace, question: str, **options: object) -> dict:
    began = time.perf_counter()
    answer = workspace.ask(question, **options)
    return {
        "to the answer": time.perf_counter() - began,
        "rows": answer.rows if answer.status == "answered" else None,
        "tokens read": answer.usage.evaluated_tokens,
        "tokens written": answer.usage.generated_tokens,
    }


class Rival:
    def __init__(self, process: subprocess.Popen) -> None:
        self._process = process
        process.stdout.readline()  # So that its start is not timed against another's answer.

    def ask(self, question: str) -> dict:
        print(json.dumps(question), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())


@contextmanager
def rival(checkout: Path, model: str, examples: Path, files: list[Path]) -> Iterator[Rival]:
    with subprocess.Popen(
        [sys.executable, __file__, model, examples, *files],
        env=os.environ | {"PYTHONPATH": str(checkout.absolute())},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        yield Rival(process)


def serve(model: str, examples: str, *files: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        nl2sql.init(folder, list(files)).close()
        with nl2sql.open(folder, model=model) as workspace:
            if Path(examples).exists():
                workspace.import_examples(examples)
            workspace.search("Load the embedder.")
            print("ready", flush=True)
            for line in sys.stdin:
                print(json.dumps(timed_answer(workspace, json.loads(line))), flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
