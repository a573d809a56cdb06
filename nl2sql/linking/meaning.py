"""How near two words are in meaning."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rapidfuzz.distance import OSA

from nl2sql.embedding.embedder import Embedder
from nl2sql.words import singular

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_REMEMBERED = 20_000


class Meanings:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._vectors: dict[str, bytes] = {}

    def cosines(self, first: Sequence[str], second: Sequence[str]) -> list[list[float]]:
        """A row for each of the first."""
        if not (first and second):
            return [[] for _ in first]
        found: list[list[float]] = (self._unit_vectors(first) @ self._unit_vectors(second).T).tolist()
        return found

    def _unit_vectors(self, texts: Sequence[str]) -> "NDArray[np.float32]":
        import numpy as np  # Late, as most commands embed nothing.

        known = self._vectors if len(self._vectors) < _REMEMBERED else {}
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            known.update(zip(new, self._embedder.embed(new), strict=True))
        self._vectors = known
        found = np.array([np.frombuffer(known[text], np.float32) for text in texts])
        return np.asarray(found / np.linalg.norm(found, axis=1, keepdims=True).clip(1e-9))


def likeness(word: str, name: str) -> float:
    """By spelling alone: 1 for the same word, and less for "graduate" and `grad`, or a slip of one letter."""
    word, name = singular(word), singular(name)
    if word == name:
        return 1
    if min(len(word), len(name)) < 4 or not word.isalpha():
        return 0
    if word.startswith(name) or (len(word) > 4 and word in name):
        return 0.8
    return 0.7 if word[:6] == name[:6] or (len(word) > 5 and OSA.distance(word, name) == 1) else 0
