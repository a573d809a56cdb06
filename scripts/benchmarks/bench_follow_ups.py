"""Follow-up questions: after the gold query of the turn before, in whole conversations, and asked alone."""

import random
import statistics
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

import click

import nl2sql
from benchmark import TEACHING, benchmark_folders, gives_gold, rate, read_jsonl, workspace_named
from recording import recording_of, replaying

WAYS = ["gold", "whole", "alone", "unrelated"]


def conversations(data: Path, source: str) -> dict[str, list[list[dict]]]:
    """By the name of their data."""
    found: dict[str, list[list[dict]]] = {}
    paths = [TEACHING / "conversations.jsonl"] if source == "own" else (data / source).glob("*/conv*.jsonl")
    for path in sorted(paths):
        for one in read_jsonl(path):
            found.setdefault(one.get("data", path.parent.name), []).append(one["turns"])
    return found


def ask(workspace: nl2sql.Workspace, turn: dict, after: nl2sql.Run | None = None) -> nl2sql.Run:
    return workspace.run(turn["question"], tags=(), on_step=None, after=after)


def with_gold(workspace: nl2sql.Workspace, question: str, turn: dict) -> nl2sql.Run:
    run = workspace.audit(workspace.query(workspace.schema().as_meant(turn["sql"])).run_id)
    run.question = question
    return run


def ask_in_turn(workspace: nl2sql.Workspace, turns: list[dict], way: str) -> Iterator[nl2sql.Run]:
    """A run for each turn. Only in a whole conversation is the first one asked."""
    first, *later = turns
    yield (
        before := ask(workspace, first) if way == "whole" else with_gold(workspace, first["question"], first)
    )
    for turn in later:
        yield (run := ask(workspace, turn, None if way == "alone" else before))
        before = run if way == "whole" else with_gold(workspace, run.question, turn)


def talk(data: Path, work: Path, source: str, way: str, model: str, *, verbose: bool) -> None:
    verdicts, tolerant, runs = [], [], []
    for name, talks in conversations(data, source).items():
        with workspace_named(data, name, work, model=model) as workspace:
            for turns in talks:
                pairs = list(zip(turns, ask_in_turn(workspace, turns, way), strict=True))
                verdicts.append(
                    [gives_gold(workspace, run.sql, turn, source != "spider") for turn, run in pairs]
                )
                tolerant += [gives_gold(workspace, run.sql, turn) for turn, run in pairs[1:]]
                runs += [run for _, run in pairs if run.kind != "query"]
                for right, (_, run) in zip(verdicts[-1], pairs, strict=True) if verbose else []:
                    print(right, run.sql_source, run.question, run.sql or run.reason, sep="\t", flush=True)
    print(f"{source}, {way}: later turns {rate(right for own in verdicts for right in own[1:])}")
    print(f"  with further columns allowed: {sum(tolerant)}")
    if way == "whole":
        print(f"  every turn right: {rate(map(all, verdicts))}")
    kinds = {
        "whole questions": [run for run in runs if not run.follows],
        "follow-ups": [run for run in runs if run.follows],
        "follow-ups that needed the model": [run for run in runs if run.follows and run.model],
    }
    for kind, own in (item for item in kinds.items() if item[1]):
        print(
            f"  {len(own)} {kind}: median {statistics.median(run.usage.seconds for run in own):.2f} s",
            flush=True,
        )


def after_unrelated(data: Path, work: Path, model: str) -> None:
    """Each question after the gold query of another on the same file."""
    alone, after, followed = [], [], 0
    for folder in benchmark_folders(data / "newsroom"):
        questions = read_jsonl(folder / "dev.jsonl")
        random.Random(0).shuffle(questions)
        with workspace_named(data, folder.name, work, model=model) as workspace:
            for other, item in zip([questions[-1], *questions], questions, strict=False):
                run = ask(workspace, item, with_gold(workspace, other["question"], other))
                followed += run.follows is not None
                after.append(gives_gold(workspace, run.sql, item))
                alone.append(gives_gold(workspace, ask(workspace, item).sql, item))
    print(f"after an unrelated one: {rate(after)}; alone: {rate(alone)}; taken for a follow-up: {followed}")


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("work", type=click.Path(path_type=Path))
@click.option("--model", default="smol-1.7b")
@click.option("--source", "sources", multiple=True, type=click.Choice(["newsroom", "spider", "own"]))
@click.option("--way", "ways", multiple=True, type=click.Choice(WAYS), help="Default: all.")
@click.option("--replay", is_flag=True, help="Use recorded replies, and record new ones.")
@click.option("--verbose", is_flag=True, help="Print each turn.")
def main(data: Path, work: Path, model: str, sources: list[str], ways: list[str], **flags: bool) -> None:
    """DATA holds the benchmark folders. Workspaces, with every run, are kept in WORK."""
    data, work = data.absolute(), work.absolute()
    with replaying(recording_of(model)) if flags["replay"] else nullcontext():
        for way in ways or WAYS:
            if way == "unrelated":
                after_unrelated(data, work, model)
            for source in [] if way == "unrelated" else sources or ["newsroom", "spider", "own"]:
                talk(data, work, source, way, model, verbose=flags["verbose"])


if __name__ == "__main__":
    main()
