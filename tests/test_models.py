"""Choosing and fetching models, against a hub that these tests play themselves."""

import json
from types import SimpleNamespace

import huggingface_hub
import pytest

import nl2sql
from nl2sql.errors import ModelError
from nl2sql.models import convert, llama, presets
from nl2sql.models.loading import load_model

SMOL = {"architectures": ["LlamaForCausalLM"], "vocab_size": 49152, "hidden_size": 2048}


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Serves `hub.repositories`, refuses the rest, and lists what was asked for in `hub.calls`."""
    state = SimpleNamespace(calls=[], config=SMOL, repositories={})
    for name in ("smol-1.7b", "smol-3b"):
        state.repositories[presets.PRESETS[name].repository] = ["config.json", "model.safetensors"]

    def list_files(repository):
        state.calls.append(repository)
        if repository not in state.repositories:
            error = OSError("Forbidden")
            error.response = SimpleNamespace(status_code=403)
            raise error
        return state.repositories[repository]

    def download(repository, file):
        (tmp_path / file).write_text(json.dumps(state.config))
        return str(tmp_path / file)

    def cached(repository, file):
        return str(tmp_path / file) if (tmp_path / file).exists() else None

    monkeypatch.setenv("NL2SQL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(huggingface_hub, "list_repo_files", list_files)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", cached)
    monkeypatch.setattr(convert, "write_gguf", lambda folder, target: target.write_text("full"))
    monkeypatch.setattr(convert, "quantise", lambda source, target: target.write_text("whole"))
    monkeypatch.setattr(presets, "suits_a_large_model", lambda: False)
    return state


@pytest.mark.parametrize(("large", "fallback"), [(False, "smol-1.7b"), (True, "smol-3b")])
def test_a_refused_default_falls_back_in_one_line_and_then_stays_offline(
    hub, monkeypatch, caplog, large, fallback
):
    monkeypatch.setattr(presets, "suits_a_large_model", lambda: large)
    assert presets.choose_model() == fallback
    assert sum("refused" in message for message in caplog.messages) == 1
    hub.calls.clear()
    assert presets.model_file(presets.choose_model()).read_text() == "whole"
    assert hub.calls == []


def test_a_named_model_is_never_swapped(hub):
    with pytest.raises(ModelError, match="refused Qwen"):
        presets.model_file("qwen-1.5b")
    assert len(hub.calls) == 1


@pytest.mark.parametrize(("setting", "kept"), [(None, "smol-1.7b"), ("auto", None), ("smol-3b", None)])
def test_only_a_first_choice_is_written_down(hub, workspace, monkeypatch, setting, kept):
    monkeypatch.setattr(llama, "LlamaModel", lambda *_: None)
    load_model(nl2sql.open(workspace.root, model=setting).settings, workspace.root)
    assert nl2sql.open(workspace.root).settings.model == kept


def test_an_interrupted_conversion_leaves_no_model(hub, monkeypatch, tmp_path):
    def interrupted(source, target):
        target.write_text("ha")
        assert presets.PRESETS["smol-1.7b"].on_disk() is None
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(convert, "quantise", interrupted)
        presets.model_file("smol-1.7b")
    assert not [file for file in (tmp_path / "cache").rglob("*") if file.is_file() and file.stat().st_size]
    assert presets.model_file("smol-1.7b").read_text() == "whole"


def test_a_gguf_repository_gives_its_usual_file_or_the_named_one(hub):
    hub.repositories["some/model"] = ["m-Q8_0.gguf", "m-Q4_K_M.gguf"]
    assert presets.model_file("hf:some/model:m-Q8_0.gguf").name == "m-Q8_0.gguf"
    assert presets.model_file("hf:some/model").name == "m-Q4_K_M.gguf"
    hub.repositories.clear()
    assert presets.model_file("hf:some/model").name == "m-Q4_K_M.gguf"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("hf:some/gpt", "GPT2LMHeadModel that is not SmolLM"),
        ("hf:some/many", "Name one of these"),
        ("hf:some/many:c.gguf", "has no file c.gguf"),
        ("hf:nonsense", "not of the form"),
        ("gpt-9", "Use a preset"),
        ("missing.gguf", "does not exist"),
    ],
)
def test_a_model_that_cannot_be_used_is_refused_by_name(hub, name, message):
    hub.config = {"architectures": ["GPT2LMHeadModel"]}
    hub.repositories |= {"some/gpt": ["config.json", "model.safetensors"], "some/many": ["a.gguf", "b.gguf"]}
    with pytest.raises(ModelError, match=message):
        presets.model_file(name)


def test_a_file_that_is_no_model_fails_the_run_clearly(workspace, tmp_path):
    (tmp_path / "bad.gguf").write_text("not a model")
    answer = nl2sql.open(workspace.root, model="bad.gguf").ask("How many cities?")
    assert answer.status == "failed"
    assert "not a GGUF model" in answer.reason
