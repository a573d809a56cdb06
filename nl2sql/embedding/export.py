"""Export a sentence-transformers model to ONNX, pooling included, and check the copy against it.

Run as `python -m nl2sql.embedding.export NAME FOLDER`, so that PyTorch's memory is given back afterwards.
"""

import json
import os
import sys
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import try_to_load_from_cache
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer

from nl2sql.embedding.copies import Record
from nl2sql.embedding.onnx_encoder import NETWORK_FILE, TEXT_FILE, TOKENIZER_FILE, OnnxEncoder
from nl2sql.embedding.original import load_original

_LEAST_COSINE = 0.9999
_SAMPLES = [
    "How many rivers are in [state_name]?",
    "WHICH Game has over 1,204 visits?",
    "Où est Zürich? 東京 🙂 It’s 2024's best.",
    "Why?",
    "a long question, " * 200 + "whose end is cut off",
]


class _Whole(torch.nn.Module):
    """From tokens to the vector, through every module that the model has."""

    def __init__(self, model: SentenceTransformer, names: list[str]) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, tensors: list[torch.Tensor]) -> torch.Tensor:
        vectors: torch.Tensor = self.model(dict(zip(self.names, tensors, strict=True)))["sentence_embedding"]
        return vectors


def export(model: SentenceTransformer, folder: Path) -> None:
    given = model.tokenizer
    tokenizer = Tokenizer.from_str(given.backend_tokenizer.to_str())
    tokenizer.enable_truncation(model.max_seq_length or given.model_max_length)
    tokenizer.enable_padding(
        direction=given.padding_side, pad_id=given.pad_token_id, pad_token=given.pad_token
    )
    tokenizer.save(str(folder / TOKENIZER_FILE))
    prompt = model.prompts.get(model.default_prompt_name or "", "")
    (folder / TEXT_FILE).write_text(json.dumps({"prompt": prompt}), "utf-8")

    inputs = dict(given(_SAMPLES[:3], padding=True, return_tensors="pt"))
    shape = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    torch.onnx.export(
        _Whole(model, list(inputs)).eval(),
        (list(inputs.values()),),
        folder / NETWORK_FILE,
        input_names=list(inputs),
        dynamic_shapes=([shape] * len(inputs),),
        verbose=False,
    )


def check(model: SentenceTransformer, folder: Path) -> None:
    copy, expected = OnnxEncoder(folder), model.encode(_SAMPLES, show_progress_bar=False)
    for found in (copy(_SAMPLES), np.concatenate([copy([text]) for text in _SAMPLES])):
        lengths = np.linalg.norm(found, axis=1) * np.linalg.norm(expected, axis=1)
        if not (cosine := ((found * expected).sum(axis=1) / lengths).min()) > _LEAST_COSINE:
            raise ValueError(f"The copy's vectors differ, with a cosine of {cosine:.5f}.")


def _source_files(name: str) -> list[Path]:
    """Those that change when the model behind the name does."""
    if Path(name).is_dir():
        return [file.absolute() for file in Path(name).rglob("*") if file.is_file()]
    cached = try_to_load_from_cache(name if "/" in name else f"sentence-transformers/{name}", "config.json")
    return list(Path(cached).parents[2].glob("refs/main")) if isinstance(cached, str) else []


def main(name: str, folder: Path) -> None:
    try:
        model, refusal = load_original(name), ""
    finally:
        # Standard error is for the download's progress. The caller explains a failure in its own words.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    try:
        export(model, folder)
        check(model, folder)
    except OSError:
        raise  # A full disk says nothing about the model.
    except Exception as error:  # The exporter raises many kinds.
        refusal = str(error).strip().partition("\n")[0] or type(error).__name__
        for file in folder.iterdir():
            file.unlink()
    Record.of(_source_files(name), refusal).save(folder)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
