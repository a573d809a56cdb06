"""Choosing the examples for a question."""

from collections.abc import Sequence

from rapidfuzz import fuzz

from nl2sql.databases.values import mask
from nl2sql.examples.example import Match, builtin_examples
from nl2sql.examples.index import Index
from nl2sql.examples.store import ExampleStore
from nl2sql.settings import Retrieval
from nl2sql.words import fold

# Below this, a stored question has little but its grammar in common with the one asked.
CLOSE = 0.4


def select(
    store: ExampleStore, question: str, mode: Retrieval, k: int, tags: Sequence[str] = ()
) -> list[Match]:
    """The `k` best examples and the pinned ones, best first."""
    store.refresh_and_warn()
    if mode in ("static", "none") or k == 0:
        fixed = store.using(lambda index: index.examples(only_pinned=True))
        fixed += builtin_examples() if mode == "static" and k else []
        return [Match(**dict(example), similarity=None) for example in fixed]

    [vector] = store.embedder.embed([mask(question, store.links(question)) if mode == "masked" else question])

    def search(index: Index) -> list[Match]:
        pinned = index.compare(vector, mode, builtin=False)
        chosen = _ranked(index.nearest(vector, mode, k, tags), question)[:k]
        if all((match.similarity or 0) < CLOSE for match in chosen + pinned):
            # The user's best keeps a chance of a place: it shows this database's own names.
            chosen = _ranked(chosen[:1] + index.compare(vector, mode, builtin=True), question)[:k]
        return _ranked(pinned + chosen, question)

    return store.with_vectors(mode, search)


def nearest_own(store: ExampleStore, question: str, tags: Sequence[str] = ()) -> Match | None:
    """The user's example that is closest in shape, however far off that is."""
    [vector] = store.embedder.embed([mask(question, store.links(question))])

    def search(index: Index) -> list[Match]:
        return index.nearest(vector, "masked", 1, tags) + index.compare(vector, "masked", builtin=False)

    return next(iter(_ranked(store.with_vectors("masked", search), question)), None)


def _ranked(matches: list[Match], question: str) -> list[Match]:
    # Questions of one shape tie, and then the one with the same values should win.
    return sorted(
        matches, key=lambda m: (-(m.similarity or 0), -fuzz.ratio(fold(m.question), fold(question)), m.id)
    )
