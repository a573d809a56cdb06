"""Questions as vectors. The libraries are imported late: they are slow, and most commands embed nothing."""

import hashlib
import logging
import os
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Protocol

from nl2sql.embedding.copies import exported_copy
from nl2sql.embedding.original import load_original
from nl2sql.errors import ModelError
from nl2sql.progress import track

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

log = logging.getLogger(__name__)

Encoder = Callable[[list[str]], "NDArray[np.float32]"]
_BATCH = 32
_PROBE = "Which 3 cities in Ohio had the most schools in 2024?"


class Embedder(Protocol):
    name: str
    fingerprint: str | None
    """Tells apart the models that have gone by the name. It is known once something has been embedded."""

    def embed(self, texts: Sequence[str]) -> list[bytes]:
        """A vector of 32-bit floats for each text."""


class SentenceEmbedder:
    def __init__(self, name: str) -> None:
        self.name = name
        self.fingerprint: str | None = None

    def embed(self, texts: Sequence[str]) -> list[bytes]:
        encode = _load(self.name)
        self.fingerprint = self.fingerprint or _fingerprint(encode)
        vectors: list[bytes] = []
        for start in track(range(0, len(texts), _BATCH), "Embedding questions"):
            batch = encode(list(texts[start : start + _BATCH]))
            vectors += [vector.astype("float32").tobytes() for vector in batch]
        return vectors


def _fingerprint(encode: Encoder) -> str:
    """From one text's vector, rounded so that two machines seldom disagree about the same model."""
    rounded = (encode([_PROBE]) * 1000).round().astype("int32")
    return hashlib.sha256(rounded.tobytes()).hexdigest()[:16]


@cache
def _load(name: str) -> Encoder:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    folder = exported_copy(name)
    try:
        if folder:
            from nl2sql.embedding.onnx_encoder import OnnxEncoder

            return OnnxEncoder(folder)
        log.info("Loading the embedder.")
        model = load_original(name)
    except Exception as error:  # The loaders raise many kinds, their HTTP library's among them.
        reason = str(error).strip().partition("\n")[0]
        advice = f"Remove {folder} to have it made again." if folder else "Check its name and the network."
        raise ModelError(f"Cannot load the embedder {name}: {reason} {advice}") from error
    return lambda texts: model.encode(texts, show_progress_bar=False)
