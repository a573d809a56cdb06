"""Choosing among the examples that are nearest to a question."""

from collections.abc import Sequence

from rapidfuzz import fuzz

from nl2sql.examples.example import Match
from nl2sql.linking.values import Link
from nl2sql.sql.text import display_name, normalise
from nl2sql.words import fold

# Below this, a stored question has little but its grammar in common with the one asked.
CLOSE = 0.4
VERY_CLOSE = 0.85
_ENOUGH = 0.9
# In similarity: what an example gains for being the user's own, and a starter for the question's columns.
_HEAD_START, _SAME_COLUMNS = 0.05, 0.15


def choose(
    question: str, links: Sequence[Link], k: int, pinned: list[Match], own: list[Match], starters: list[Match]
) -> list[Match]:
    """The `k` best of the user's examples and the starters, and the pinned ones, best first."""
    own = _without_repeats(ranked(own, question))[:k]
    taught = {normalise(match.sql or "") for match in pinned + own}
    starters = [match for match in ranked(starters, question) if normalise(match.sql or "") not in taught]
    starters.sort(key=lambda match: -_similarity(match) - _SAME_COLUMNS * _share_of_values(match, links))
    return ranked(pinned + _with_starters(own, starters, k), question)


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


def ranked(matches: list[Match], question: str) -> list[Match]:
    # Questions of one shape tie, and then the one with the same values should win.
    return sorted(
        matches,
        key=lambda m: (-_similarity(m), not m.is_own, -fuzz.ratio(fold(m.question), fold(question)), m.id),
    )
