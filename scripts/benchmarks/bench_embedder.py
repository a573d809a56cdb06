"""Exported embedders against sentence-transformers, on the questions of every benchmark."""

import os
import tempfile
import time
from pathlib import Path

import click
import numpy as np

from benchmark import benchmark_folders, read_jsonl
from nl2sql.embedding.copies import exported_copy
from nl2sql.embedding.embedder import SentenceEmbedder
from nl2sql.embedding.original import load_original
from nl2sql.settings import DEFAULT_EMBEDDER


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("others", metavar="[EMBEDDER]...", nargs=-1)
def main(data: Path, others: tuple[str, ...]) -> None:
    texts = [
        item["question"] for folder in benchmark_folders(data) for item in read_jsonl(folder / "dev.jsonl")
    ]
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NL2SQL_CACHE"] = cache
        for name in (DEFAULT_EMBEDDER, *others):
            expected = load_original(name).encode(texts, normalize_embeddings=True)
            began = time.monotonic()
            if not exported_copy(name):
                raise click.ClickException(f"{name} could not be exported.")
            seconds = time.monotonic() - began
            found = np.array([np.frombuffer(one, np.float32) for one in SentenceEmbedder(name).embed(texts)])
            cosines = (found * expected).sum(axis=1) / np.linalg.norm(found, axis=1)
            print(f"{name}: exported in {seconds:.0f} s; least cosine of {len(texts)}: {cosines.min():.7f}")


if __name__ == "__main__":
    main()
