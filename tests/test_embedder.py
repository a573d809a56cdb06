"""The exported copy of an embedder, against sentence-transformers."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import nl2sql
from nl2sql.embedding.copies import exported_copy, folder_of
from nl2sql.embedding.embedder import SentenceEmbedder, _load
from nl2sql.embedding.original import load_original
from nl2sql.errors import ModelError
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


def vectors(texts, name=DEFAULT_EMBEDDER):
    return np.array([np.frombuffer(one, np.float32) for one in SentenceEmbedder(name).embed(texts)])


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NL2SQL_CACHE", str(tmp_path / "cache"))
    _load.cache_clear()
    yield
    _load.cache_clear()


def test_it_agrees_with_sentence_transformers_in_a_batch_or_alone():
    expected = load_original(DEFAULT_EMBEDDER).encode(TEXTS)
    assert np.abs(vectors(TEXTS) - expected).max() < 1e-5
    assert np.abs(np.concatenate([vectors([text]) for text in TEXTS]) - expected).max() < 1e-5
    assert exported_copy(DEFAULT_EMBEDDER)


def test_another_pooling_and_a_prompt_are_exported_too_and_a_changed_model_anew(tmp_path, own_cache):
    folder = tmp_path / "mine"
    model = load_original(DEFAULT_EMBEDDER)
    model.prompts, model.default_prompt_name = {"query": "query: "}, "query"
    model[1] = type(model[1])(384, pooling_mode="cls")
    model.save(str(folder))
    assert np.abs(vectors(TEXTS, str(folder)) - model.encode(TEXTS)).max() < 1e-5
    record = exported_copy(str(folder)) / "record.json"
    assert str(folder / "modules.json") in json.loads(record.read_text())["sources"]

    (folder / "modules.json").write_text("broken")
    assert exported_copy(str(folder)) is None


def test_a_model_that_cannot_be_exported_is_run_by_sentence_transformers(tmp_path, own_cache, caplog):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.models import BoW

    name = str(tmp_path / "bag")
    SentenceTransformer(modules=[BoW(vocab=["rivers", "cities"])], device="cpu").save(name)
    assert vectors(["rivers and rivers"], name).tolist() == [[2, 0]]
    assert "cannot be exported" in caplog.text
    caplog.clear()
    assert (exported_copy(name), caplog.text) == (None, "")  # It is not tried again.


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


def test_another_model_behind_the_same_name_rebuilds_the_stored_vectors(tmp_path, atlas, monkeypatch):
    encode, question, seen = _load(DEFAULT_EMBEDDER), "How long is the longest river?", []
    with nl2sql.init(tmp_path / "workspace", atlas) as workspace:
        workspace.add(question, "SELECT max(length) FROM river")

    def reversed_vectors(texts):
        seen.extend(texts)
        return encode(texts)[:, ::-1]

    monkeypatch.setattr("nl2sql.embedding.embedder._load", lambda name: reversed_vectors)
    for embeddings in (2, 1):  # The example is embedded anew only once.
        seen.clear()
        with nl2sql.open(tmp_path / "workspace") as workspace:
            best = workspace.search(question)[0]
        assert (best.question, best.similarity) == (question, pytest.approx(1, abs=1e-3))
        assert seen.count(question) == embeddings


def test_a_damaged_copy_is_named(own_cache):
    folder = folder_of(DEFAULT_EMBEDDER)
    folder.mkdir(parents=True)
    (folder / "record.json").write_text('{"sources": {}, "refusal": ""}')
    (folder / "model.onnx").write_text("damaged")
    with pytest.raises(ModelError, match=f"Remove {folder} to have it made again"):
        vectors(["Anything"])
