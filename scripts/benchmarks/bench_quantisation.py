"""What a smaller file of a model loses: its token probabilities on recorded replies, against a larger one's.

A few dozen questions cannot show a loss of three points in right answers, but their tokens are thousands.
"""

import time
from contextlib import closing
from pathlib import Path

import click
import numpy as np

import nl2sql
from nl2sql.audit.lineage import opening_prompt, with_only
from nl2sql.models.llama import LlamaModel
from nl2sql.models.presets import model_file
from nl2sql.models.vocabulary import shared_length
from nl2sql.models.writing import log_total
from nl2sql.settings import Settings

MOST_TOKENS = 64


def first_replies(work: Path, count: int) -> list[tuple[list, str]]:
    found = []
    for settings in sorted(work.glob("*/nl2sql.toml")):
        with nl2sql.open(settings.parent) as workspace:
            runs = [workspace.audit(run.run_id) for run in workspace.runs(count, evaluations=True)]
        found += [
            (with_only(opening_prompt(run), run.first_examples), run.replies[0].text)
            for run in runs
            if run.replies
        ]
    return found


def log_probabilities(model: LlamaModel, messages: list, reply: str) -> np.ndarray:
    """A row for each token of the reply, and for its end, over the whole vocabulary."""
    whole, decoder = model.tokenize(messages, reply), model._decoder
    start = shared_length(model.tokenize(messages), whole) - 1
    decoder.keep(shared_length(decoder.held, whole[:start]))
    decoder.read(whole[:start])
    [places] = decoder._evaluate({0: ([], whole[start : start + MOST_TOKENS])})
    return np.array([logits - log_total(logits) for logits in map(decoder._logits, places)])


@click.command()
@click.argument("work", type=click.Path(exists=True, path_type=Path))
@click.argument("reference")
@click.argument("others", nargs=-1, required=True)
@click.option("--replies", "count", default=8, help="How many of each workspace's last runs to take.")
def main(work: Path, reference: str, others: list[str], count: int) -> None:
    """WORK holds the workspaces of bench_accuracy.py. REFERENCE and OTHERS name files of one model."""
    replies, wanted = first_replies(work, count), []
    for name in (reference, *others):
        with closing(LlamaModel(name, model_file(name), Settings())) as model:
            began = time.process_time()
            found = [log_probabilities(model, *reply) for reply in replies]
            print(
                f"{Path(name).name}: read in {time.process_time() - began:.0f} s of processor time",
                flush=True,
            )
        if not wanted:
            wanted = found
            continue
        pairs = list(zip(wanted, found, strict=True))
        divergence = np.concatenate([(np.exp(p) * (p - q)).sum(axis=1) for p, q in pairs])
        changed = [p.argmax(axis=1) != q.argmax(axis=1) for p, q in pairs]
        print(
            f"  mean KL divergence {divergence.mean():.4f}; "
            f"another best token at {np.concatenate(changed).sum()} "
            f"of {len(divergence)} places, in {sum(one.any() for one in changed)} of {len(pairs)} replies"
        )


if __name__ == "__main__":
    main()
