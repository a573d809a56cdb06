"""From the settings to a loaded model."""

import logging
from contextlib import suppress
from pathlib import Path

from nl2sql.errors import ModelError, StorageError
from nl2sql.models.base import Model
from nl2sql.models.prompt_cache import PromptCache
from nl2sql.settings import Settings, is_server_model, write_settings

log = logging.getLogger(__name__)

AUTO = "auto"


def load_model(settings: Settings, root: Path | None) -> Model:
    if is_server_model(settings.model):
        return _connect(settings)
    # Imported late: llama.cpp and the hub's client are slow to load, and most commands need neither.
    from nl2sql.models import llama, presets

    name = settings.model
    if not name or name == AUTO:
        name = presets.choose_model()
        if root and not settings.model:
            # Written down, so that answers do not change when another model turns up on disk.
            with suppress(StorageError):
                write_settings(root, model=name)
    path = presets.model_file(name)
    log.info("Loading %s.", name)
    cache = PromptCache(root, settings.prompt_cache_mb) if root else None
    return llama.LlamaModel(name, path, settings, cache)


def check_model(settings: Settings) -> None:
    """Fail now, without loading any weights, if the model's name is wrong or its server is out of reach."""
    if is_server_model(settings.model):
        _connect(settings).close()
    elif settings.model and settings.model != AUTO:
        from nl2sql.models import presets

        presets.model_source(settings.model)


def _connect(settings: Settings) -> Model:
    from nl2sql.models import ollama, openai

    kind, _, name = (settings.model or "").partition(":")
    if not name.strip():
        raise ModelError(f"Name the model after the colon, as in {kind}:NAME.")
    if settings.prompt_format == "completion":
        raise ModelError('A server applies its own chat template. Remove prompt_format = "completion".')
    return (ollama.connect if kind.lower() == "ollama" else openai.connect)(name.strip(), settings)
