"""A converted preset's file against transformers: the tokens, and the probabilities of the next token.

transformers runs in 32-bit floats, which takes 4 GB of memory for each billion parameters.
"""

from contextlib import closing
from pathlib import Path

import click
import llama_cpp
import torch
import transformers

from nl2sql.models.machine import available_cores
from nl2sql.models.presets import PRESETS, model_file

TEXTS = [
    "Question: Which 3 cities have the most people?\nSELECT name FROM city ORDER BY population DESC LIMIT 3;",
    "Où est Zürich? 東京 🙂 It's 2024's best.\n\n1. Parks |   12 | $1,204.50",
]


@click.command()
@click.argument("preset", type=click.Choice([name for name, source in PRESETS.items() if not source.file]))
def main(preset: str) -> None:
    path, repository = model_file(preset), PRESETS[preset].repository
    tokenizer = transformers.AutoTokenizer.from_pretrained(repository)
    reference = transformers.AutoModelForCausalLM.from_pretrained(repository, dtype=torch.float32)
    pages = [page.read_text("utf-8") for page in sorted((Path(__file__).parents[2] / "docs").glob("*.md"))]

    ours = llama_cpp.Llama(str(path), logits_all=True, n_threads_batch=available_cores(), verbose=False)
    with closing(ours), torch.no_grad():
        wanted = [tokenizer.encode(text) for text in TEXTS + pages]
        found = [ours.tokenize(text.encode(), special=True) for text in TEXTS + pages]
        same = sum(one == other for one, other in zip(wanted, found, strict=True))
        print(f"The same tokens for {same} of {len(wanted)} texts, {sum(map(len, wanted)):,} tokens in all")

        for tokens in wanted[: len(TEXTS)]:
            ours.reset()
            ours.eval(tokens)
            compare(torch.tensor(ours.scores[: len(tokens)]), reference(torch.tensor([tokens])).logits[0])


def compare(found: torch.Tensor, wanted: torch.Tensor) -> None:
    same = (found.argmax(1) == wanted.argmax(1)).sum()
    divergence = (wanted.softmax(1) * (wanted.log_softmax(1) - found.log_softmax(1))).sum(1).mean()
    gaps = (found - wanted).abs()
    print(
        f"The same likeliest token at {same} of {len(found)} places; mean KL divergence {divergence:.4f}; "
        f"logits differ by {gaps.mean():.3f} on average, and {gaps.max():.2f} at most"
    )


if __name__ == "__main__":
    main()
