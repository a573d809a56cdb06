"""Choosing among the examples that are nearest to a question."""

from collections.abc import Callable, Sequence

from rapidfuzz import fuzz

from nl2sql.examples.example import Match
from nl2sql.sql.text import normalise
from nl2sql.words import fold

# Below this, a stored question has little but its grammar in common with the one asked.
CLOSE = 0.4
VERY_CLOSE = 0.85
_ENOUGH = 0.9
# From here on, an example of the user's may well be the same question in other words.
NEAR = 0.65


def choose(
    question: str, k: int, pinned: list[Match], own: list[Match], starters: Callable[[], list[Match]]
) -> list[Match]:
    """The `k` best of the user's examples and the starters, and the pinned ones, best first."""
    own = _without_repeats(ranked(own, question))[:k]
    if own and _similarity(own[0]) >= VERY_CLOSE:
        return ranked(pinned + own, question)
    # The user's best keeps its place, however far off: it may show a habit of this database.
    kept = own[:1] + [match for match in own[1:] if _similarity(match) >= CLOSE]
    if len(kept) == k > 1 and _similarity(kept[-1]) < NEAR:
        kept.pop()
    if len(kept) == k:
        return ranked(pinned + own, question)
    taught = {normalise(match.sql or "") for match in pinned + own}
    written = [match for match in starters() if normalise(match.sql or "") not in taught]
    spare = [match for match in own if match not in kept]
    return in_order(pinned + [*kept, *written, *spare][:k], question)


def with_lessons_first(chosen: list[Match], lessons: list[Match], k: int) -> list[Match]:
    """They take the places of the starters, and then of the least similar examples."""
    first = chosen[:1] if chosen and chosen[0].is_own and _similarity(chosen[0]) >= VERY_CLOSE else []
    by_id = {one.id: one for one in lessons}
    ordered = list({one.id: by_id.get(one.id, one) for one in (*first, *lessons, *chosen)}.values())
    kept = sorted((one for one in ordered if not one.pinned), key=lambda one: not _is_near_or_taught(one))[:k]
    return [one for one in ordered if one.pinned or one in kept] if lessons else chosen


def _is_near_or_taught(match: Match) -> bool:
    return bool(match.lesson) or (match.is_own and _similarity(match) >= NEAR)


def in_order(matches: list[Match], question: str) -> list[Match]:
    """The user's near examples, then the starters in the order that they came in, and then the rest."""
    own = ranked([match for match in matches if match.is_own], question)
    near = [match for match in own if _similarity(match) >= NEAR]
    return [*near, *(match for match in matches if not match.is_own), *own[len(near) :]]


def held_back(matches: Sequence[Match]) -> list[Match]:
    """Beside a very close example of the user's, the others are seldom worth the time to read them."""
    if matches and matches[0].is_own and _similarity(matches[0]) >= _ENOUGH:
        return [match for match in matches[1:] if not (match.pinned or match.lesson)]
    return []


def _without_repeats(matches: list[Match]) -> list[Match]:
    """A query that is shown already teaches nothing new, so its other questions go after the close ones."""
    queries = [normalise(match.sql or match.id) for match in matches]
    is_new = [queries.index(query) == position for position, query in enumerate(queries)]
    first = [match for match, new in zip(matches, is_new, strict=True) if new and _similarity(match) >= CLOSE]
    return first + [match for match in matches if match not in first]


def _similarity(match: Match) -> float:
    return match.similarity or 0


def ranked(matches: list[Match], question: str) -> list[Match]:
    # Questions of one shape tie, and then the one with the same values should win.
    return sorted(
        matches,
        key=lambda m: (-_similarity(m), not m.is_own, -fuzz.ratio(fold(m.question), fold(question)), m.id),
    )
