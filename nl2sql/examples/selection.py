"""Choosing the examples for a question."""

from collections.abc import Sequence

from rapidfuzz import fuzz

from nl2sql.databases.values import Link, mask
from nl2sql.examples.example import Match, builtin_examples
from nl2sql.examples.index import Index
from nl2sql.examples.store import ExampleStore
from nl2sql.settings import Retrieval
from nl2sql.sqltext import display_name, normalise
from nl2sql.words import fold

# Below this, a stored question has little but its grammar in common with the one asked.
CLOSE = 0.4
VERY_CLOSE = 0.85
_ENOUGH = 0.9
# In similarity: what an example gains for being the user's own, and a starter for the question's columns.
_HEAD_START, _SAME_COLUMNS = 0.05, 0.15
_SPARE = 5


def select(
    store: ExampleStore, question: str, mode: Retrieval, k: int, tags: Sequence[str] = ()
) -> list[Match]:
    """The `k` best examples and the pinned ones, best first."""
    store.refresh_and_warn()
    if mode in ("static", "none") or k == 0:
        fixed = store.using(lambda index: index.examples(only_pinned=True))
        fixed += builtin_examples(store.dialect) if mode == "static" and k else []
        return store.shareable([Match(**dict(example), similarity=None) for example in fixed])

    links = store.links(question)
    [vector] = store.embedder.embed([mask(question, links) if mode == "masked" else question])

    def search(index: Index) -> tuple[list[Match], list[Match], list[Match]]:
        own = index.nearest(vector, mode, k + _SPARE, tags)
        return index.pinned(vector, mode), own, index.nearest(vector, mode, k + _SPARE, (), starters=True)

    pinned, own, starters = map(store.shareable, store.with_vectors(mode, search))
    own = _without_repeats(_ranked(own, question))[:k]
    taught = {normalise(match.sql or "") for match in pinned + own}
    starters = [match for match in _ranked(starters, question) if normalise(match.sql or "") not in taught]
    starters.sort(key=lambda match: -_similarity(match) - _SAME_COLUMNS * _share_of_values(match, links))
    return _ranked(pinned + _with_starters(own, starters, k), question)


def held_back(matches: Sequence[Match]) -> list[Match]:
    """Beside a very close example of the user's, the others are seldom worth the time to read them."""
    if matches and matches[0].is_own and _similarity(matches[0]) >= _ENOUGH:
        return [match for match in matches[1:] if not match.pinned]
    return []


def _with_starters(own: list[Match], starters: list[Match], k: int) -> list[Match]:
    """Starters fill the places that the user's examples leave empty, or hold with little right."""
    if own and _similarity(own[0]) >= VERY_CLOSE:
        return own
    # The user's best keeps its place, however far off: it may show a habit of this database.
    kept = own[:1] + [match for match in own[1:] if _similarity(match) >= CLOSE]
    if len(kept) == k > 1:
        kept.pop()
    spare, others = own[len(kept) :], list(starters)
    while len(kept) < k and (spare or others):
        starter_wins = others and (not spare or _similarity(others[0]) > _similarity(spare[0]) + _HEAD_START)
        kept.append((others if starter_wins else spare).pop(0))
    return kept


def _without_repeats(matches: list[Match]) -> list[Match]:
    """A query that is shown already teaches nothing new, so its other questions go after the close ones."""
    queries = [normalise(match.sql or match.id) for match in matches]
    is_new = [queries.index(query) == position for position, query in enumerate(queries)]
    first = [match for match, new in zip(matches, is_new, strict=True) if new and _similarity(match) >= CLOSE]
    return first + [match for match in matches if match not in first]


def _share_of_values(starter: Match, links: Sequence[Link]) -> float:
    """How many of the question's values live in a column that the starter filters on."""
    sql = starter.sql or ""
    found = (
        any(f"{display_name(value.column)} = '" in sql and value.table in sql for value in link.values)
        for link in links
    )
    return sum(found) / max(len(links), 1)


def _similarity(match: Match) -> float:
    return match.similarity or 0


def same_question(store: ExampleStore, question: str, tags: Sequence[str] = ()) -> list[Match]:
    """The user's examples that ask it word for word. This needs no embedder."""
    store.refresh_and_warn()
    found = store.using(lambda index: index.asking(question, tags))
    return store.shareable([Match(**dict(example), similarity=1) for example in found])


def nearest_own(
    store: ExampleStore, question: str, count: int, tags: Sequence[str] = (), form: str = "masked"
) -> list[Match]:
    """The user's examples that are closest in shape, however far off that is."""
    [vector] = store.embedder.embed([mask(question, store.links(question)) if form == "masked" else question])

    def search(index: Index) -> list[Match]:
        return index.nearest(vector, form, count, tags) + index.pinned(vector, form)

    return _ranked(store.shareable(store.with_vectors(form, search)), question)[:count]


def _ranked(matches: list[Match], question: str) -> list[Match]:
    # Questions of one shape tie, and then the one with the same values should win.
    return sorted(
        matches,
        key=lambda m: (-_similarity(m), not m.is_own, -fuzz.ratio(fold(m.question), fold(question)), m.id),
    )
