"""Where a question's time goes, beside a conventional baseline that is asked in turn with it."""

import json
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from statistics import median

import click

import nl2sql
from benchmark import is_right, read_jsonl, stocked_workspace
from conventional import Conventional
from nl2sql.answering import pipeline
from nl2sql.catalog.actions import Actions
from nl2sql.models.decoding import Decoder

STAGES = ("retrieval", "reading", "generation", "query", "the rest", "to the result", "to the answer")


class Timed:
    """A workspace with a stopwatch on each of its stages."""

    def __init__(self, workspace: nl2sql.Workspace) -> None:
        self._workspace = workspace
        self._spent: Counter[str] = Counter()
        self._first_called: dict[str, float] = {}
        self._watch(pipeline, "build_prompt", "prompt")
        self._watch(Decoder, "read", "reading")
        self._watch(Decoder, "_evaluate", "model")
        self._watch(Actions, "query", "query")

    def _watch(self, owner: object, name: str, stage: str) -> None:
        function = getattr(owner, name)

        def timed(*arguments: object, **options: object) -> object:
            began = time.perf_counter()
            self._first_called.setdefault(stage, began)
            try:
                return function(*arguments, **options)
            finally:
                self._spent[stage] += time.perf_counter() - began

        setattr(owner, name, timed)

    def ask(self, question: str) -> dict:
        self._spent.clear()
        self._first_called.clear()
        began, steps = time.perf_counter(), []
        answer = self._workspace.ask(question, on_step=lambda _: steps.append(time.perf_counter()))
        ended, spent = time.perf_counter(), self._spent
        retrieval = self._first_called.get("prompt", began) - began
        return {
            "sql": answer.sql if answer.status == "answered" else None,
            "reached the model": "model" in spent,
            "retrieval": retrieval,
            "reading": spent["reading"],
            "generation": spent["model"] - spent["reading"],
            "query": spent["query"],
            "the rest": ended - began - retrieval - spent["model"] - spent["query"],
            "to the result": (steps[-1] if steps else ended) - began,
            "to the answer": ended - began,
            "outside the model": 1 - spent["model"] / (ended - began),
            "tokens": answer.usage.evaluated_tokens + answer.usage.generated_tokens,
        }


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def report(pairs: list[dict[str, dict]]) -> None:
    reached = [pair for pair in pairs if pair["nl2sql"]["reached the model"]]
    others = [pair["nl2sql"]["to the answer"] for pair in pairs if pair not in reached]

    def middle(who: str, figure: str) -> float:
        return median(pair[who][figure] for pair in reached)

    print(f"{len(reached)} of {len(pairs)} reach the model; the others take {median(others or [0]):.3f} s")
    print(f"{'median':20}{'nl2sql':>10}{'baseline':>10}")
    for figure in (*STAGES, "outside the model", "tokens"):
        cells = (f"{middle(who, figure):10.3f}" for who, found in reached[0].items() if figure in found)
        print(f"{figure:20}{''.join(cells)}")
    print(f"{'right':20}" + "".join(f"{sum(p[who]['right'] for p in reached):10}" for who in reached[0]))
    print(f"{'right, of all':20}{sum(pair['nl2sql']['right'] for pair in pairs):10}")
    for figure in ("to the result", "to the answer"):
        lead = middle("baseline", "to the result") / middle("nl2sql", figure)
        print(f"{figure}: 1/{lead:.1f} of the baseline")


@click.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.option("--model", default="smol-1.7b")
@click.option("--questions", "count", default=60, help="How many of the first questions to ask.")
@click.option("--each", type=click.File("w"), help="Write each question's figures here, as JSON lines.")
def main(folder: Path, model: str, count: int, each: click.File | None) -> None:
    """FOLDER holds a database, its examples and its questions."""
    with stocked_workspace(folder, model=model) as workspace:
        print(f"start-up: the model loads in {seconds(workspace._parts.model):.2f} s")
        workspace._parts.retriever.embed_new("plain")
        ours, baseline = Timed(workspace), Conventional(workspace)
        pairs = []
        for record in read_jsonl(folder / "dev.jsonl")[:count]:
            pair = {"nl2sql": ours.ask(record["question"])}
            if pair["nl2sql"]["reached the model"]:
                pair["baseline"] = baseline.ask(record["question"])
            for figures in pair.values():
                figures["right"] = is_right(workspace, figures["sql"], record["sql"])
            pairs.append(pair)
            if each:
                print(json.dumps(pair), file=each, flush=True)
    report(pairs)


if __name__ == "__main__":
    main()
