"""Questions as vectors. The libraries are imported late: they are slow, and most commands embed nothing."""

import logging
import os
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Protocol

from nl2sql.errors import ModelError
from nl2sql.progress import track
from nl2sql.settings import DEFAULT_EMBEDDER

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

log = logging.getLogger(__name__)

Encoder = Callable[[list[str]], "NDArray[np.float32]"]
_BATCH = 32


class Embedder(Protocol):
    name: str

    def embed(self, texts: Sequence[str]) -> list[bytes]:
        """A vector of 32-bit floats for each text."""


class SentenceEmbedder:
    def __init__(self, name: str) -> None:
        self.name = name

    def embed(self, texts: Sequence[str]) -> list[bytes]:
        encode = _load(self.name)
        vectors: list[bytes] = []
        for start in track(range(0, len(texts), _BATCH), "Embedding questions"):
            batch = encode(list(texts[start : start + _BATCH]))
            vectors += [vector.astype("float32").tobytes() for vector in batch]
        return vectors


@cache
def _load(name: str) -> Encoder:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        if name != DEFAULT_EMBEDDER:
            return sentence_transformer(name)
        from nl2sql.examples.onnx_encoder import OnnxEncoder

        return OnnxEncoder()
    except Exception as error:  # The loaders raise many kinds, their HTTP library's among them.
        reason = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"Cannot load the embedder {name}: {reason} Check its name and the network."
        ) from error


def sentence_transformer(name: str) -> Encoder:
    log.info("Loading the embedder.")
    import transformers
    from huggingface_hub.utils.tqdm import enable_progress_bars
    from sentence_transformers import SentenceTransformer

    # transformers draws a bar even for loading a few megabytes from disk. Downloads should keep theirs.
    transformers.utils.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    enable_progress_bars()
    try:
        # Otherwise the hub is asked for news on every start.
        model = SentenceTransformer(name, device="cpu", local_files_only=True)
    except (OSError, ValueError):
        log.info("Downloading the embedder %s. This happens once.", name)
        model = SentenceTransformer(name, device="cpu")
    return lambda texts: model.encode(texts, show_progress_bar=False)
