"""Where a question's time goes, beside others that are asked the same question in turn."""

import json
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import mean, median
from unittest import mock

import click

import nl2sql
from benchmark import benchmark_folders, data_files, read_jsonl, stocked_workspace
from conventional import Conventional
from nl2sql.answering import pipeline
from nl2sql.catalog.actions import Actions
from nl2sql.evaluation.rows import holds_rows, same_set
from nl2sql.models.decoding import Decoder
from nl2sql.sql.syntax import is_ordered
from rival import rival, timed_answer

OURS = "nl2sql"
STAGES = ("retrieval", "reading", "writing", "query", "the rest", "to the answer")


class Timed:
    """A workspace with a stopwatch on each of its stages."""

    def __init__(self, workspace: nl2sql.Workspace) -> None:
        self._workspace = workspace

    def ask(self, question: str) -> dict:
        spent, began = Counter(), time.perf_counter()
        build_prompt, query, evaluate = pipeline.build_prompt, Actions.query, Decoder._evaluate

        def timed_prompt(*arguments):
            spent["retrieval"] = time.perf_counter() - began
            return build_prompt(*arguments)

        def timed_query(*arguments, **options):
            start = time.perf_counter()
            try:
                return query(*arguments, **options)
            finally:
                spent["query"] += time.perf_counter() - start

        def timed_batch(decoder, parts):
            """A batch that holds the end of a prompt and the start of its reply is shared out by tokens."""
            start, places = time.perf_counter(), evaluate(decoder, parts)
            seconds = time.perf_counter() - start
            read, scored = (sum(len(part[n]) for part in parts.values()) for n in (0, 1))
            spent["reading"] += seconds * read / (read + scored)
            spent["writing"] += seconds * scored / (read + scored)
            return places

        with (
            mock.patch.object(pipeline, "build_prompt", timed_prompt),
            mock.patch.object(Actions, "query", timed_query),
            mock.patch.object(Decoder, "_evaluate", timed_batch),
        ):
            found = timed_answer(self._workspace, question)
        return {"the rest": found["to the answer"] - spent.total(), **spent, **found}


def holds_gold(workspace: nl2sql.Workspace, rows: list | None, record: dict, *, is_tolerant: bool) -> bool:
    for sql in [record["sql"], *record.get("sql_alternatives", [])] if rows is not None else []:
        gold = workspace._parts.database.query(workspace.schema().as_meant(sql), 100_000).rows
        if holds_rows(gold, rows, is_ordered(sql)) if is_tolerant else same_set(gold, rows):
            return True
    return False


def ask_all(
    folder: Path, model: str, rivals: list[tuple[Path, str]], count: int, every: int
) -> Iterator[dict[str, dict]]:
    examples = folder / "examples.jsonl"
    with stocked_workspace(folder, model=model) as workspace, ExitStack() as stack:
        workspace.search("Load the embedder.")
        others = {
            f"{checkout.resolve().name} {Path(name).stem}": stack.enter_context(
                rival(checkout, name, examples, data_files(folder))
            )
            for checkout, name in rivals
        } or {"conventional": Conventional(workspace)}
        for record in read_jsonl(folder / "dev.jsonl")[:count:every]:
            found = {OURS: Timed(workspace).ask(record["question"])}
            if "writing" in found[OURS]:
                found |= {name: other.ask(record["question"]) for name, other in others.items()}
            for figures in found.values():
                is_tolerant = folder.parent.name == "newsroom"
                figures["right"] = holds_gold(workspace, figures.pop("rows"), record, is_tolerant=is_tolerant)
            yield found


def report(asked: list[dict[str, dict]]) -> None:
    reached = [found for found in asked if len(found) > 1]
    stored = [found[OURS]["to the answer"] for found in asked if len(found) == 1]
    print(f"{len(reached)} of {len(asked)} reach the model; the others take {median(stored or [0]):.3f} s")
    for who in reached[0]:
        print(f"{who:20}{'median':>10}{'mean':>10}{'most':>10}")
        for figure in (*STAGES, "tokens read", "tokens written"):
            if values := [found[who][figure] for found in reached if figure in found[who]]:
                print(f"  {figure:18}{median(values):10.3f}{mean(values):10.3f}{max(values):10.3f}")
        pairs = Counter((found[OURS]["right"], found[who]["right"]) for found in reached)
        print(f"  right: {pairs[True, True] + pairs[False, True]}")
        if who != OURS:
            ours, theirs = ([found[name]["to the answer"] for found in reached] for name in (OURS, who))
            print(f"  against it, {OURS} wins {pairs[True, False]} answers and loses {pairs[False, True]},")
            print(
                f"  in {median(ours) / median(theirs):.2f} of the median time "
                f"and {sum(ours) / sum(theirs):.2f} of the mean"
            )


@click.command()
@click.argument("data", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--model", default="smol-1.7b")
@click.option(
    "--rival",
    "rivals",
    type=(click.Path(exists=True, path_type=Path), str),
    multiple=True,
    metavar="CHECKOUT MODEL",
    help="Compare with this, not with the conventional baseline.",
)
@click.option("--questions", "count", default=60, help="How many of each database's first questions to ask.")
@click.option("--every", default=1, help="Of those, ask only every so many.")
@click.option("--each", type=click.File("w"), help="Write each question's figures here, as JSON lines.")
def main(data: list[Path], each: click.File | None, **options) -> None:
    """DATA holds benchmark folders, or is one."""
    asked = []
    for folder in (folder for given in data for folder in benchmark_folders(given.absolute())):
        for found in ask_all(folder, **options):
            asked.append(found)
            if each:
                print(json.dumps(found), file=each, flush=True)
    report(asked)


if __name__ == "__main__":
    main()
