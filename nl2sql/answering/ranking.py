"""Which of a question's candidates is the best, going by their findings and their rows."""

from collections.abc import Iterator, Sequence
from itertools import islice, product

from nl2sql.agent.transcript import Candidate
from nl2sql.answering.wording import rival_wording
from nl2sql.engines.base import Cell
from nl2sql.findings import Finding
from nl2sql.sql.text import tokens

_MAX_DECIMALS = 15
# Many columns that hold the same values can be paired in very many ways.
_MAX_PAIRINGS = 100


def is_sound(candidate: Candidate) -> bool:
    return not (candidate.count("fatal") or candidate.count("error") or candidate.result.is_empty)


def is_convincing(candidate: Candidate | None) -> bool:
    return candidate is not None and is_sound(candidate) and not candidate.count("hint")


def best(candidates: Sequence[Candidate]) -> Candidate | None:
    """Of the least faulty, the result that most agree on; then the fewest hints, and then the earliest.

    A query that the model wrote twice is listed twice, and has two votes.
    """

    def votes(one: Candidate) -> int:
        if any(finding.code == "echoed_value" for finding in one.findings):
            return 0  # Queries that give back the question's own value are bound to agree.
        return sum(_faults(other) == _faults(one) and agree(one, other) for other in candidates)

    return min(candidates, key=lambda one: (_faults(one), -votes(one), one.count("hint")), default=None)


def rival_results(chosen: Candidate, candidates: Sequence[Candidate]) -> Iterator[Finding]:
    """Each other result of a query that was found no more faulty than the chosen one."""
    sound = [one for one in candidates if _faults(one) <= _faults(chosen) and not one.result.is_empty]
    rivals = [one for one in sound if not agree(one, chosen)]
    while rivals:
        rival, others = rivals[0], [one for one in rivals[1:] if not agree(one, rivals[0])]
        figure = rival_wording(rival.result, chosen.result).rstrip(".")
        yield Finding.warning(
            "rival_result",
            f"The queries disagree. {len(rivals) - len(others)} of {len(sound)} gave another result: "
            f"{figure}. Check which one answers the question.",
        )
        rivals = others


def agree(first: Candidate, second: Candidate) -> bool:
    """Whether their results differ only in order, repeats, rounding or further columns."""
    if first.result.rows == second.result.rows:
        return True
    if not (first.result.rows and second.result.rows):
        return False
    decimals = min(_decimals(first), _decimals(second))
    narrow, wide = sorted((_columns(one, decimals) for one in (first, second)), key=len)
    choices = [[column for column in wide if set(column) == set(wanted)] for wanted in narrow]
    rows = set(zip(*narrow, strict=True))
    pairings = islice(product(*choices), _MAX_PAIRINGS)
    return any(set(zip(*columns, strict=True)) == rows for columns in pairings)


def first_empty(candidates: Sequence[Candidate]) -> Candidate | None:
    return next((one for one in candidates if one.result.is_empty or one.result.rows == [[0]]), None)


def _faults(candidate: Candidate) -> tuple[int, ...]:
    return candidate.count("fatal"), candidate.count("error"), candidate.result.is_empty


def _decimals(candidate: Candidate) -> int:
    """How many the query has kept, if it rounds."""
    if not any(token[0].upper() == "ROUND" for token in tokens(candidate.sql)):
        return _MAX_DECIMALS
    floats = [cell for row in candidate.result.rows for cell in row if isinstance(cell, float)]
    return next((n for n in range(_MAX_DECIMALS) if all(round(f, n) == f for f in floats)), _MAX_DECIMALS)


def _columns(candidate: Candidate, decimals: int) -> list[list[Cell]]:
    def rounded(cell: Cell) -> Cell:
        # Sums of floats differ in their last digits with the order of the rows.
        return round(float(f"{cell:.12g}"), decimals) if isinstance(cell, float) else cell

    return [list(map(rounded, column)) for column in zip(*candidate.result.rows, strict=True)]
