"""Which of a question's candidates is the best, going by their findings and the confidence in them."""

from collections.abc import Iterator, Sequence

from nl2sql.agent.transcript import Candidate
from nl2sql.answering.agreement import agree, is_echo, seconded
from nl2sql.answering.confidence import chance_of
from nl2sql.context import Context
from nl2sql.findings import Finding


def is_sound(candidate: Candidate) -> bool:
    return not (candidate.count("fatal") or candidate.count("error") or candidate.result.is_empty)


def is_convincing(candidate: Candidate | None) -> bool:
    return candidate is not None and is_sound(candidate) and not candidate.count("hint")


def best(candidates: Sequence[Candidate], context: Context) -> Candidate | None:
    """Of the least faulty, the result that most agree on; then the likeliest to be right; then the earliest.

    Votes come before the confidence, or one query that no hint speaks against would beat three that agree.
    """
    least = min(map(_faults, candidates), default=None)
    equals = [one for one in candidates if _faults(one) == least]
    if len(equals) < 2:
        return next(iter(equals), None)

    def standing(one: Candidate) -> tuple[int, float]:
        others = without(one, equals)
        return seconded(one, others) - is_echo(one), chance_of(one, others, context)

    return max(equals, key=standing)


def without(one: Candidate, candidates: Sequence[Candidate]) -> list[Candidate]:
    """A query that the model wrote twice is listed twice. It then stays once, and agrees with itself."""
    place = [other is one for other in candidates].index(True)
    return [*candidates[:place], *candidates[place + 1 :]]


def rivals(chosen: Candidate) -> list[Candidate]:
    """One for each other result of a query that was found no more faulty than the chosen one."""
    found: list[Candidate] = []
    for other in _equals(chosen):
        if not any(agree(other, one) for one in (chosen, *found)):
            found.append(other)
    return found


def disagreement(chosen: Candidate) -> Iterator[Finding]:
    equals = _equals(chosen)
    if count := sum(not agree(other, chosen) for other in equals):
        yield Finding.warning(
            "rival_result",
            f"The queries disagree: {count} of {len(equals) + 1} gave another result. "
            "Check which reading answers the question.",
        )


def _equals(chosen: Candidate) -> list[Candidate]:
    return [one for one in chosen.others if _faults(one) <= _faults(chosen) and not one.result.is_empty]


def first_empty(candidates: Sequence[Candidate]) -> Candidate | None:
    return next((one for one in candidates if one.result.is_empty or one.result.rows == [[0]]), None)


def _faults(candidate: Candidate) -> tuple[int, ...]:
    return candidate.count("fatal"), candidate.count("error"), candidate.result.is_empty
