"""The time to write four forks of a first reply in one batch, and to write the same four in turn."""

import math
import time
from pathlib import Path

import click

from benchmark import benchmark_folders, read_jsonl, stocked_workspace
from nl2sql.agent.reply_end import end_of_reply
from nl2sql.audit.lineage import opening_prompt
from nl2sql.models.base import Limits
from nl2sql.models.llama import LlamaModel
from nl2sql.models.writing import Writing

FORKS = 4
LIMITS = Limits([], 256, math.inf, end_of_reply)


def compare(model: LlamaModel, messages: list) -> tuple[float, float, list[float]]:
    """Seconds together and in turn. For each fork whose text differs, how near a tie it parted at."""
    turn = model._turn(messages, "", LIMITS)
    forks = model._forks[tuple(turn.prompt)]
    taken, earlier = forks.take(FORKS), [*model._common, *forks.earlier]
    together, in_turn = ([Writing(turn, fork.choices, 200) for fork in taken] for _ in range(2))

    began = time.perf_counter()
    model._decoder.write_forks(together, earlier)
    between = time.perf_counter()
    for fork in in_turn:
        model._decoder.write_forks([fork], earlier)
        earlier += fork.tokens[len(turn.prompt) :]  # It has the forks before it to guess from.
    ended = time.perf_counter()

    gaps = [
        next(
            a.runners_up[0][0] for a, b in zip(one.choices, other.choices, strict=False) if a.token != b.token
        )
        for one, other in zip(together, in_turn, strict=True)
        if one.text != other.text
    ]
    return between - began, ended - between, gaps


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--model", default="smol-1.7b")
@click.option("--questions", "count", default=8, help="How many of the first questions to ask.")
def main(data: Path, model: str, count: int) -> None:
    """DATA holds benchmark folders, or is one."""
    found = []
    for folder in benchmark_folders(data.absolute()):
        with stocked_workspace(folder, model=model, effort="low", max_steps=1) as workspace:
            for record in read_jsonl(folder / "dev.jsonl")[:count]:
                run = workspace.audit(workspace.ask(record["question"]).run_id)
                if len(run.replies) == 1:
                    found.append(compare(workspace._parts.model(), opening_prompt(run)))
    together, in_turn, gaps = zip(*found, strict=True)
    print(f"{len(found)} questions: a mean of {sum(together) / len(found):.2f} s in one batch, ", end="")
    print(f"and {sum(in_turn) / len(found):.2f} s in turn ({sum(together) / sum(in_turn):.0%})")
    parted = sorted(round(gap, 2) for own in gaps for gap in own)
    print(f"{len(parted)} of {FORKS * len(found)} forks differ. The best token led by: {parted}")


if __name__ == "__main__":
    main()
