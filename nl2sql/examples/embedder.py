"""Questions as vectors."""

import logging
import os
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Protocol

from nl2sql.errors import ModelError
from nl2sql.progress import track

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

log = logging.getLogger(__name__)

_BATCH = 128


class Embedder(Protocol):
    name: str

    def embed(self, texts: Sequence[str]) -> list[bytes]:
        """A vector of 32-bit floats for each text."""


class SentenceEmbedder:
    def __init__(self, name: str) -> None:
        self.name = name

    def embed(self, texts: Sequence[str]) -> list[bytes]:
        model = _load(self.name)
        vectors: list[bytes] = []
        for start in track(range(0, len(texts), _BATCH), "Embedding questions"):
            batch = model.encode(list(texts[start : start + _BATCH]), show_progress_bar=False)
            vectors += [vector.astype("float32").tobytes() for vector in batch]
        return vectors


@cache
def _load(name: str) -> "SentenceTransformer":
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    log.info("Loading the embedder.")
    # Imported late: it takes seconds, and most commands embed nothing.
    import transformers
    from huggingface_hub.utils.tqdm import enable_progress_bars
    from sentence_transformers import SentenceTransformer

    # transformers draws a bar even for loading a few megabytes from disk. Downloads should keep theirs.
    transformers.utils.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    enable_progress_bars()
    try:
        try:
            # Otherwise the hub is asked for news on every start.
            return SentenceTransformer(name, device="cpu", local_files_only=True)
        except (OSError, ValueError):
            log.info("Downloading the embedder %s. This happens once.", name)
            return SentenceTransformer(name, device="cpu")
    except Exception as error:  # Its loaders raise many kinds, their HTTP library's among them.
        reason = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"Cannot load the embedder {name}: {reason} Check its name and the network."
        ) from error
