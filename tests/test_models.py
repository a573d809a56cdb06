"""Choosing and fetching models, against a hub that these tests play themselves."""

import hashlib
import json
from types import SimpleNamespace

import huggingface_hub
import pytest

import nl2sql
from nl2sql.errors import ModelError
from nl2sql.models import convert, llama, presets
from nl2sql.models.cache import checksum
from nl2sql.models.loading import load_model

SMOL = {"architectures": ["LlamaForCausalLM"], "vocab_size": 49152, "hidden_size": 2048}
PARTS = ["q4/m-q4_k_m-00001-of-00002.gguf", "q4/m-q4_k_m-00002-of-00002.gguf"]


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Serves `hub.repositories`, refuses the rest, and lists what was asked for in `hub.calls`."""
    state = SimpleNamespace(calls=[], config=SMOL, repositories={}, is_reachable=True)
    for name in ("smol-1.7b", "smol-3b"):
        state.repositories[presets.PRESETS[name].repository] = ["config.json", "model.safetensors"]

    def list_files(repository):
        state.calls.append(repository)
        if not state.is_reachable:
            raise OSError("No route to host")
        if repository not in state.repositories:
            error = OSError("Forbidden")
            error.response = SimpleNamespace(status_code=403)
            raise error
        return state.repositories[repository]

    def download(repository, file, tqdm_class=None):
        folder = tmp_path / "hub" / f"models--{repository.replace('/', '--')}"
        path = folder / "snapshots" / ("a" * 40) / file
        for target, text in ((folder / "refs" / "main", "a" * 40), (path, json.dumps(state.config))):
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(text)
        return str(path)

    monkeypatch.setenv("NL2SQL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(huggingface_hub, "list_repo_files", list_files)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", lambda url: SimpleNamespace(size=12 * 10**8))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(convert, "write_gguf", lambda folder, target: target.write_text("full"))
    monkeypatch.setattr(convert, "quantise", lambda source, target, kind: target.write_text("whole"))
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
    def interrupted(source, target, kind):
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


@pytest.mark.parametrize("name", ["hf:some/model", f"hf:some/model:{PARTS[0]}", f"hf:some/model:{PARTS[1]}"])
def test_a_split_model_is_fetched_whole_and_its_size_is_told(hub, caplog, name):
    caplog.set_level("INFO", "nl2sql")
    hub.repositories["some/model"] = [*PARTS, "m-q8_0.gguf"]
    first = presets.model_file(name)
    assert first.match(PARTS[0]) and "(2.40GB)" in caplog.text
    assert presets.file_on_disk(name) == first

    (first.parents[1] / PARTS[1]).unlink()
    assert presets.file_on_disk(name) is None
    assert presets.model_file(name) == first and (first.parents[1] / PARTS[1]).exists()


def test_a_model_that_is_there_both_whole_and_split_is_fetched_whole(hub):
    hub.repositories["some/model"] = [*PARTS, "q4/m-q4_k_m.gguf"]
    assert presets.model_file("hf:some/model").name == "m-q4_k_m.gguf"


def test_every_part_of_a_local_model_counts(hub, tmp_path):
    first, second = (tmp_path / part for part in PARTS)
    first.parent.mkdir()
    first.write_text("one")
    with pytest.raises(ModelError, match=f"{second.name} does not exist. The model is split into 2"):
        presets.model_file(str(first))

    second.write_text("two")
    assert presets.model_file(str(second)) == first
    before = checksum(first)
    with second.open("ab") as file:
        file.write(b"more")
    assert checksum(first) != before
    assert checksum(first.rename(tmp_path / "whole.gguf")) == hashlib.sha256(b"one").hexdigest()


@pytest.mark.parametrize("setting", ["qwen-1.5b", "auto"])
def test_with_no_network_a_file_on_disk_is_offered_by_a_name_that_works(hub, workspace, setting):
    repository, file = presets.PRESETS["qwen-1.5b"].repository, "qwen2.5-coder-1.5b-instruct-q4_k_m.gguf"
    huggingface_hub.hf_hub_download(repository, file)
    hub.is_reachable = False
    reason = nl2sql.open(workspace.root, model=setting).ask("How many cities?").reason
    assert reason.endswith(f" hf:{repository}:{file}")
    assert presets.model_file(reason.split()[-1]).name == file


def test_before_a_download_another_file_of_that_model_is_offered(hub, caplog):
    caplog.set_level("INFO", "nl2sql")
    hub.repositories["some/model"] = ["old.gguf", "new.gguf"]
    presets.model_file("hf:some/model:old.gguf")
    assert "on disk already" not in caplog.text
    presets.model_file("hf:some/model:new.gguf")
    assert "setting to hf:some/model:old.gguf" in caplog.text


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("hf:some/gpt", "GPT2LMHeadModel that is not SmolLM"),
        ("hf:some/many", "Name one of these"),
        ("hf:some/many:c.gguf", "has no file c.gguf"),
        ("hf:some/half", "has no file q4/m-q4_k_m-00002-of-00002.gguf"),
        ("hf:nonsense", "not of the form"),
        ("gpt-9", "Use a preset"),
        ("missing.gguf", "does not exist"),
    ],
)
def test_a_model_that_cannot_be_used_is_refused_by_name(hub, name, message):
    hub.config = {"architectures": ["GPT2LMHeadModel"]}
    hub.repositories |= {"some/gpt": ["config.json", "model.safetensors"], "some/many": ["a.gguf", "b.gguf"]}
    hub.repositories["some/half"] = PARTS[:1]
    with pytest.raises(ModelError, match=message):
        presets.model_file(name)


def test_a_file_that_is_no_model_fails_the_run_clearly(workspace, tmp_path):
    (tmp_path / "bad.gguf").write_text("not a model")
    answer = nl2sql.open(workspace.root, model="bad.gguf").ask("How many cities?")
    assert answer.status == "failed"
    assert "expected 'GGUF'" in answer.reason
