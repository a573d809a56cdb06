"""How well the confidence in answers matches their being right."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from typing import get_args

from pydantic import BaseModel

from nl2sql.evaluation.figures import Score, score
from nl2sql.findings import Band

BANDS: tuple[Band, ...] = get_args(Band)
_BINS = 10


class Calibration(BaseModel):
    bands: dict[Band, Score]
    auroc: float | None
    """How often a right answer has more confidence than a wrong one. `None` unless there are both."""
    error: float | None
    """The gap between confidence and the share of right answers, averaged over ten bins by their size."""


def calibration(answers: Sequence[tuple[Band, float | None, bool]]) -> Calibration:
    """Each has its band, its confidence if there is one, and whether it is right."""
    verdicts = {band: [right for own, _, right in answers if own == band] for band in BANDS}
    rated = [(chance, right) for _, chance, right in answers if chance is not None]
    gaps: dict[int, float] = defaultdict(float)
    for chance, right in rated:
        gaps[min(int(chance * _BINS), _BINS - 1)] += chance - right
    return Calibration(
        bands={band: score(own) for band, own in verdicts.items() if own},
        auroc=_auroc(rated),
        error=round(sum(map(abs, gaps.values())) / len(rated), 4) if rated else None,
    )


def _auroc(rated: Sequence[tuple[float, bool]]) -> float | None:
    wrong = sorted(chance for chance, right in rated if not right)
    # A tie counts half.
    beaten = [
        (bisect_left(wrong, chance) + bisect_right(wrong, chance)) / 2 for chance, right in rated if right
    ]
    return round(sum(beaten) / len(beaten) / len(wrong), 4) if beaten and wrong else None
