"""From a model's name to its file."""

import logging
from pathlib import Path

from nl2sql.errors import ModelError
from nl2sql.models.download import HubModel, HubRefusedError
from nl2sql.models.machine import suits_a_large_model
from nl2sql.models.split_files import part_files
from nl2sql.settings import is_model_path

log = logging.getLogger(__name__)

PRESETS = {
    "qwen-7b": HubModel("Qwen/Qwen2.5-Coder-7B-Instruct-GGUF", "qwen2.5-coder-7b-instruct-q4_k_m.gguf"),
    "qwen-1.5b": HubModel("Qwen/Qwen2.5-Coder-1.5B-Instruct-GGUF", "qwen2.5-coder-1.5b-instruct-q8_0.gguf"),
    "granite-2b": HubModel("ibm-granite/granite-3.3-2b-instruct"),
    "smol-3b": HubModel("HuggingFaceTB/SmolLM3-3B"),
    "smol-1.7b": HubModel("HuggingFaceTB/SmolLM2-1.7B-Instruct"),
    "smol-360m": HubModel("HuggingFaceTB/SmolLM2-360M-Instruct"),
    "smol-135m": HubModel("HuggingFaceTB/SmolLM2-135M-Instruct"),
}
# Each pair is a default and its fallback.
_LARGE = ("qwen-7b", "smol-3b")
_SMALL = ("qwen-1.5b", "smol-1.7b")


def model_source(name: str) -> HubModel | Path:
    """Where the named model comes from. Nothing is fetched."""
    if name.lower() in PRESETS:
        return PRESETS[name.lower()]
    if name.startswith("hf:"):
        return HubModel.parse(name)
    if not is_model_path(name):
        raise ModelError(
            f"There is no model called {name!r}. Use a preset ({', '.join(PRESETS)}), "
            "the path of a .gguf file, hf:OWNER/REPO[:FILE], ollama:NAME or openai:NAME."
        )
    return part_files(Path(name))[0]


def model_file(name: str) -> Path:
    """The named model's file, fetched if need be. A named model is never swapped for another."""
    source = model_source(name)
    return source if isinstance(source, Path) else source.fetch()


def file_on_disk(name: str) -> Path | None:
    """The named model's file, if it is here already."""
    if is_model_path(name):
        return Path(name)
    is_known = name.lower() in PRESETS or name.startswith("hf:")
    source = model_source(name) if is_known else None
    return source.on_disk() if isinstance(source, HubModel) else None


def choose_model() -> str:
    """A preset that suits this machine: one already on disk, or else the best that can be fetched."""
    preferred, fallback = _LARGE if suits_a_large_model() else _SMALL
    for name in (preferred, fallback, *_SMALL):
        if PRESETS[name].on_disk():
            return name
    try:
        PRESETS[preferred].fetch()
    except HubRefusedError:
        log.warning("The Hugging Face hub refused %s, so nl2sql uses %s.", preferred, fallback)
        PRESETS[fallback].fetch()
        return fallback
    return preferred
