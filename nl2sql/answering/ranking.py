"""Which of a question's candidates is the best, going by their findings and their rows."""

from collections import Counter
from collections.abc import Sequence

from nl2sql.agent.transcript import Candidate


def is_sound(candidate: Candidate) -> bool:
    return not (candidate.count("fatal") or candidate.count("error") or candidate.result.is_empty)


def is_convincing(candidate: Candidate | None) -> bool:
    return candidate is not None and is_sound(candidate) and not candidate.count("hint")


def best(candidates: Sequence[Candidate]) -> Candidate | None:
    """The one with the mildest findings, then the result that most agree on, and then the earliest."""
    votes = Counter(map(_row_set, candidates))

    def faults(one: Candidate) -> tuple[int, ...]:
        is_empty = one.result.is_empty
        return one.count("fatal"), one.count("error"), is_empty, one.count("hint"), -votes[_row_set(one)]

    return min(candidates, key=faults, default=None)


def first_empty(candidates: Sequence[Candidate]) -> Candidate | None:
    return next((one for one in candidates if one.result.is_empty or one.result.rows == [[0]]), None)


def _row_set(candidate: Candidate) -> frozenset[frozenset[object]]:
    """Equal for results that differ only in order and repeats."""
    return frozenset(frozenset(row) for row in candidate.result.rows)
