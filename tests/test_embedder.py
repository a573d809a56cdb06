"""The default embedder, run by ONNX Runtime, against sentence-transformers."""

import os
import subprocess
import sys

import numpy as np
import pytest

from nl2sql.errors import ModelError
from nl2sql.examples.embedder import SentenceEmbedder, _load, sentence_transformer
from nl2sql.models.cache import cache_folder
from nl2sql.settings import DEFAULT_EMBEDDER

TEXTS = [
    "How many rivers are in [state_name]?",
    "WHICH Game has over 1,204 visits?",
    "Où est Zürich? 東京 🙂 It’s 2024's best.",
    "  [SEP] and [MASK]\tin a question\n",
    "",
    "a long question, " * 200 + "whose end is cut off",
]


def vectors(texts):
    return np.array(
        [np.frombuffer(one, np.float32) for one in SentenceEmbedder(DEFAULT_EMBEDDER).embed(texts)]
    )


def test_it_agrees_with_sentence_transformers_in_a_batch_or_alone():
    expected = sentence_transformer(DEFAULT_EMBEDDER)(TEXTS)
    assert np.abs(vectors(TEXTS) - expected).max() < 1e-5
    assert np.abs(np.concatenate([vectors([text]) for text in TEXTS]) - expected).max() < 1e-5


def test_searching_loads_no_large_library_and_leaves_nothing_in_the_home_folder(tmp_path):
    vectors(["On disk from here on."])
    home = tmp_path / "home"
    home.mkdir()
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "ORT_"))}
    program = "import sys, nl2sql; nl2sql.init('demo', demo=True).search('Who hires?'); print(*sys.modules)"
    loaded = subprocess.check_output(
        [sys.executable, "-c", program],
        env=environment | {"HOME": str(home), "NL2SQL_CACHE": str(cache_folder())},
        text=True,
    ).split()
    assert "onnxruntime" in loaded
    assert not {"torch", "transformers", "llama_cpp", "huggingface_hub", "httpx", "openpyxl"} & set(loaded)
    assert list(home.iterdir()) == []


def test_a_damaged_file_is_named(tmp_path, monkeypatch):
    weights = tmp_path / "embedders" / "Xenova--all-MiniLM-L6-v2" / "onnx" / "model.onnx"
    weights.parent.mkdir(parents=True)
    weights.write_text("half a download")
    monkeypatch.setenv("NL2SQL_CACHE", str(tmp_path))
    _load.cache_clear()
    with pytest.raises(ModelError, match=r"model\.onnx"):
        vectors(["Anything"])
