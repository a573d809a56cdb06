"""From the settings to a loaded model."""

import logging
from contextlib import suppress
from pathlib import Path

from nl2sql.errors import StorageError
from nl2sql.models.base import Model
from nl2sql.settings import Settings, write_settings

log = logging.getLogger(__name__)

AUTO = "auto"


def load_model(settings: Settings, root: Path) -> Model:
    # Imported late: llama.cpp and the hub's client are slow to load, and most commands need neither.
    from nl2sql.models import llama, presets

    name = settings.model
    if not name or name == AUTO:
        name = presets.choose_model()
        if not settings.model:
            # Written down, so that answers do not change when another model turns up on disk.
            with suppress(StorageError):
                write_settings(root, model=name)
    path = presets.model_file(name)
    log.info("Loading %s.", name)
    return llama.LlamaModel(name, path, settings)
