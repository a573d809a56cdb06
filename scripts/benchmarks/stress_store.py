"""Tries to make the example store lose something: kill -9, a full disk, and eight writers at once.

Each operation runs in a forked process, which tells its parent when nl2sql has acknowledged the work. After
each round the parent checks the store. POSIX only.
"""

import json
import os
import random
import re
import resource
import shutil
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import apsw
import click
from tqdm import tqdm

import nl2sql
from nl2sql import cli
from nl2sql.trace_file import read_trace, read_traces

# Forked processes would share tqdm's own lock, and one killed while holding it would block the rest.
tqdm.set_lock(threading.RLock())
tqdm.monitor_interval = 0

OPERATIONS = ("add", "edit", "import", "reindex")
WRITERS = 8
ACKNOWLEDGED, REFUSED = 0, 3

Pairs = dict[str, str]
Work = Callable[[nl2sql.Workspace], object]


def start(root: Path, work: Work, prepare: Callable[[], object] = lambda: None) -> int:
    if child := os.fork():
        return child
    status = 1
    try:
        prepare()
        work(nl2sql.open(root))
        status = ACKNOWLEDGED
    except nl2sql.Nl2sqlError:
        status = REFUSED
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)  # No orderly close: what was acknowledged must already be safe.


def acknowledged(child: int) -> bool:
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (ACKNOWLEDGED, REFUSED, -signal.SIGKILL), f"an operation crashed with status {status}"
    return status == ACKNOWLEDGED


def plan(operation: str, name: str, root: Path) -> tuple[Work, Pairs]:
    """Some work, and the examples that it would store."""
    sql = f"SELECT '{name}', count(*) FROM games"
    if operation == "add":
        return lambda workspace: workspace.add(f"Added {name}?", sql), {f"Added {name}?": sql}
    if operation == "import":
        pairs = {f"Imported {name}, number {number}?": sql for number in range(20)}
        file = root.parent / f"{name}.json"
        file.write_text(json.dumps([{"question": question, "sql": sql} for question in pairs]))
        return lambda workspace: workspace.import_examples(file), pairs
    if operation == "edit":
        question, file = "How many users are there?", root / "traces" / "count-users.txt"
        before, text = file.read_bytes(), f"Question: {question}\nAction: sql-query\nAction Input: {sql}\n"
        return lambda workspace: workspace.edit_example(file, before, text, "edit"), {question: sql}
    return lambda workspace: workspace.reindex(), {}


def contents(root: Path) -> Pairs:
    """What the next command finds, having checked that files, list and search all agree."""
    with nl2sql.open(root) as workspace:
        examples = workspace.examples()
        traces = [
            read_trace(file.read_text("utf-8"), str(file)).trace for file in (root / "traces").iterdir()
        ]
        found = {example.question: example.sql for example in examples}
        assert found == {trace.question: trace.sql for trace in traces}, "the index and the files differ"
        assert len(found) == len(traces), "an example is stored twice"
        newest = max(examples, key=lambda example: (root / "traces" / f"{example.id}.txt").stat().st_mtime_ns)
        assert workspace.search(newest.question)[0].similarity > 0.99, (
            "search does not find the newest example"
        )
    return found


def check(root: Path, before: Pairs, pairs: Pairs, was_acknowledged: bool, outcomes: Counter) -> None:
    allowed = [before | pairs] if was_acknowledged else [before | pairs, before]
    assert contents(root) in allowed, "an example was lost, or an operation was left half done"
    outcomes["acknowledged" if was_acknowledged else "cut short"] += 1


def fresh_store(root: Path) -> Pairs:
    shutil.rmtree(root, ignore_errors=True)
    nl2sql.init(root, demo=True).close()
    return contents(root)


def killed(root: Path, rounds: int, seed: int) -> Counter:
    chance, outcomes, seconds = random.Random(seed), Counter(), {}
    fresh_store(root)
    for operation in OPERATIONS:  # Timed once, so that the kills fall all through each operation.
        began = time.monotonic()
        assert acknowledged(start(root, plan(operation, "timing", root)[0]))
        seconds[operation] = time.monotonic() - began
    for number in range(rounds):
        before = fresh_store(root) if number % 20 == 0 else contents(root)
        operation = OPERATIONS[number % len(OPERATIONS)]
        work, pairs = plan(operation, f"round {number}", root)
        child = start(root, work)
        if number % 11:  # Now and then one is left to finish, so that there is always something to lose.
            time.sleep(chance.uniform(0, 1.2 * seconds[operation]))
            os.kill(child, signal.SIGKILL)
        check(root, before, pairs, acknowledged(child), outcomes)
    return outcomes


def renaming_work(root: Path, number: int) -> tuple[Work, Callable[[], str]]:
    """Rename a column in the database. Then the work that follows it, and which name every file uses."""
    old, new = (f"visits_{n}" if n else "visits" for n in (number, number + 1))
    with closing(apsw.Connection(str(root / "demo.sqlite"))) as connection:
        connection.execute(f"ALTER TABLE games RENAME {old} TO {new}")

    def name_in_use() -> str:
        with nl2sql.open(root) as workspace:
            texts = [example.sql for example in workspace.examples()]
        texts += [(root / name).read_text("utf-8") for name in ("help.yaml", "checks.jsonl")]
        found = [
            name for text in texts for name in re.findall(r"(?:\(|^ +)(visits\w*)[,:]", text, re.MULTILINE)
        ]
        assert len(found) >= 4 and len(set(found)) == 1, f"a rename was left half done: {found}"
        return "new" if found[0] == new else "old"

    return lambda workspace: workspace.rename_column("games", old, new), name_in_use


def killed_renaming(root: Path, rounds: int, seed: int) -> Counter:
    """Most of a rename is reading, so half of the kills wait until it has begun to write."""
    chance, outcomes = random.Random(seed), Counter()
    fresh_store(root)
    check = {"question": "Any visits?", "sql": "SELECT MAX(REPLACE(visits, ',', '')) FROM games"}
    (root / "checks.jsonl").write_text(json.dumps(check) + "\n")
    seconds = 0.0
    for number in range(rounds + 1):
        work, name_in_use = renaming_work(root, number)
        began, child = time.monotonic(), start(root, work)
        if not number:
            assert acknowledged(child)
            seconds = time.monotonic() - began
            continue
        while number % 2 and time.monotonic() < began + 2 * seconds and not any(root.glob("traces/.writ*")):
            pass
        time.sleep(chance.uniform(0, 0.02 if number % 2 else 1.2 * seconds))
        os.kill(child, signal.SIGKILL)
        was_acknowledged, was_moving = acknowledged(child), (root / "traces" / ".written").exists()
        state = name_in_use()
        assert state == "new" or not (was_acknowledged or was_moving), "a rename was lost"
        outcomes["finished by the next command" if was_moving else f"{state} name everywhere"] += 1
        assert acknowledged(start(root, work)) and name_in_use() == "new"
    return outcomes


def killed_recording(root: Path, rounds: int, seed: int) -> Counter:
    """Each line whose result was shown must afterwards be in the stored example or in its draft."""
    chance, outcomes = random.Random(seed), Counter()
    fresh_store(root)
    for number in range(rounds):
        question, queries = (
            f"Recorded {number}?",
            [f"SELECT {n}, {number} FROM games LIMIT 1" for n in range(5)],
        )
        (typed, keyboard), (screen, shown) = os.pipe(), os.pipe()

        def record(
            _: nl2sql.Workspace, question: str = question, ends: tuple = (typed, shown, keyboard)
        ) -> None:
            os.close(ends[2])
            sys.stdin, sys.stdout = os.fdopen(ends[0]), os.fdopen(ends[1], "w")
            sys.stderr = sys.stdout
            cli.main(["-C", str(root), "add", "--record", question], standalone_mode=False)

        child, seen = start(root, record), []
        os.close(typed), os.close(shown)
        with os.fdopen(keyboard, "w", 1) as keys, os.fdopen(screen) as output:
            *answered, last = [*queries, "save"][: chance.choice([1, 2, 3, 4, 5, 6, 6, 6, 6, 6])]
            for line in answered:
                print(line, file=keys)
                assert output.readline().startswith("[{"), "a step was not run"
                seen.append(line)
            print(last, file=keys)
            time.sleep(10 ** chance.uniform(-3, 0 if last == "save" else -2))
            os.kill(child, signal.SIGKILL)
            was_acknowledged = acknowledged(child)

        stored = contents(root).get(question)
        drafts = [file.read_text("utf-8") for file in root.glob("drafts/*.txt")]
        drafts = [read_traces(text, "", unfinished=True)[0].trace for text in drafts if question in text]
        in_draft = [step.input for draft in drafts for step in draft.steps]
        assert stored in (None, queries[-1]) and (stored or not was_acknowledged), "half a trace was stored"
        assert stored or in_draft[: len(seen)] == seen, "a recorded step was lost"
        outcomes["stored" if stored else "in a draft"] += 1
    return outcomes


def starved(root: Path, rounds: int, seed: int, fill: bool = False) -> Counter:
    """Writes fail past a random size: by a limit on file size, or with `fill` on a truly full disk."""
    chance, outcomes = random.Random(seed), Counter()
    ballast = root.parent / "ballast"
    for number in range(rounds):
        before = fresh_store(root) if number % 20 == 0 else contents(root)
        work, pairs = plan(OPERATIONS[number % len(OPERATIONS)], f"round {number}", root)
        room = int(10 ** chance.uniform(3.5 if fill else 1, 7))

        def starve(room: int = room) -> None:
            if fill:
                ballast.write_bytes(bytes(max(shutil.disk_usage(root).free - room, 0)))
            else:
                resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

        was_acknowledged = acknowledged(start(root, work, starve))
        ballast.unlink(missing_ok=True)
        check(root, before, pairs, was_acknowledged, outcomes)
    return outcomes


def crowded(root: Path, rounds: int, seed: int) -> Counter:
    """Each writer does its own work, adds one example that all the others add too, and records a run."""
    chance, outcomes = random.Random(seed), Counter()
    for number in range(rounds):
        expected = fresh_store(root) if number % 5 == 0 else contents(root)
        shared, pairs = plan("add", f"by all in round {number}", root)
        expected |= pairs
        children = []
        for writer in range(WRITERS):
            operation = chance.choice(["add", "import", "reindex"]) if writer else "edit"
            work, pairs = plan(operation, f"round {number} writer {writer}", root)
            expected |= pairs

            def write(workspace: nl2sql.Workspace, shared: Work = shared, work: Work = work) -> None:
                assert workspace.query("SELECT count(*) FROM games").warnings == [], "a run was not recorded"
                shared(workspace)
                work(workspace)

            children.append(start(root, write))
        finished = [acknowledged(child) for child in children]
        assert all(finished), "a writer was refused"
        assert contents(root) == expected, "an example was lost"
        outcomes["acknowledged"] += WRITERS
    return outcomes


@click.command()
@click.option("--rounds", default=200, show_default=True, help="Operations in each trial.")
@click.option("--seed", default=0, show_default=True)
@click.option(
    "--small-disk",
    type=click.Path(exists=True, path_type=Path),
    help="A file system of some tens of MB, to be filled. Without it, a limit on file size stands in.",
)
def main(rounds: int, seed: int, small_disk: Path | None) -> None:
    # Thread pools do not survive a fork.
    os.environ.update(OMP_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
    if small_disk and shutil.disk_usage(small_disk).total > 200_000_000:
        raise click.UsageError(f"{small_disk} is larger than 200 MB, so it is probably not one to fill.")
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory(dir=small_disk) as small:
        print("kill -9:", dict(killed(Path(folder, "store"), rounds, seed)), flush=True)
        print("kill -9 in rename:", dict(killed_renaming(Path(folder, "store"), rounds, seed)), flush=True)
        print("kill -9 in --record:", dict(killed_recording(Path(folder, "store"), rounds, seed)), flush=True)
        print("full disk:", dict(starved(Path(small, "store"), rounds, seed, bool(small_disk))), flush=True)
        print("eight writers:", dict(crowded(Path(folder, "store"), rounds // WRITERS, seed)), flush=True)
    print("Nothing acknowledged was lost, no file was left half written, and every next command worked.")


if __name__ == "__main__":
    main()
