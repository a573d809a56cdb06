"""The example store at scale: import, search and one add, with the real embedder on the demo database."""

import json
import resource
import statistics
import sys
import time
from collections.abc import Callable
from unittest import mock

import click

from benchmark import scratch_workspace

TOPICS = ["max_players", "min_age", "creator_id", "id"]


def example(number: int) -> dict[str, str]:
    """Each has a masked question of its own, so that none shares a vector with another."""
    column = TOPICS[number % len(TOPICS)]
    return {
        "question": f"How many Racing games have a {column.replace('_', ' ')} below {number}?",
        "sql": f"SELECT COUNT(*) FROM games WHERE genre = 'Racing' AND {column} < {number}",
    }


def seconds(work: Callable[..., object], *arguments: object, **options: object) -> float:
    began = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - began


@click.command()
@click.argument("sizes", type=int, nargs=-1)
def main(sizes: tuple[int, ...]) -> None:
    for size in sizes or (1000, 10_000):
        with scratch_workspace() as workspace:
            workspace.search("Load the embedder before anything is timed.")
            file = workspace.root / "many.jsonl"
            file.write_text("".join(json.dumps(example(number)) + "\n" for number in range(size)))
            importing = seconds(workspace.import_examples, file)
            questions = [f"Count the Horror games with fewer than {number} players" for number in range(100)]
            searches = sorted(1000 * seconds(workspace.search, question) for question in questions)
            embedder = workspace._parts.retriever.embedder
            with mock.patch.object(embedder, "embed", wraps=embedder.embed) as embed:
                adding = seconds(workspace.add, **example(size))
        embedded = sum(len(call.args[0]) for call in embed.call_args_list)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        print(
            f"{size:,} examples: import {importing:.1f} s ({1000 * importing / size:.1f} ms each); "
            f"search median {statistics.median(searches):.0f} ms, 95th percentile {searches[94]:.0f} ms; "
            f"add {adding:.2f} s, embedding {embedded}; peak {peak / 1e9:.2f} GB"
        )


if __name__ == "__main__":
    main()
