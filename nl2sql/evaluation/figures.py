"""Accuracy with its interval, and how well a verdict agrees with a label."""

import math
from collections import Counter
from collections.abc import Iterable
from statistics import NormalDist

from pydantic import BaseModel

_Z = NormalDist().inv_cdf(0.975)


class Score(BaseModel):
    right: int
    total: int
    unreadable: int
    """A judge's verdicts that could not be read. They are in `total`, and not in `right`."""
    accuracy: float
    interval: tuple[float, float]
    """Wilson's 95% interval."""


class Agreement(BaseModel):
    """A right answer is the positive class. Unreadable verdicts are left out."""

    metric: str
    against: str
    total: int
    unreadable: int
    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int
    precision: float | None
    recall: float | None
    f1: float | None
    kappa: float | None
    better_than_chance: bool | None
    """By Fisher's exact test, one-sided, at 5%. `None` if every label is the same."""


def score(verdicts: Iterable[bool | None]) -> Score:
    counts = Counter(verdicts)
    right, total = counts[True], counts.total()
    centre = (right + _Z**2 / 2) / (total + _Z**2)
    spread = _Z * math.sqrt(right * (total - right) / total + _Z**2 / 4) / (total + _Z**2)
    return Score(
        right=right,
        total=total,
        unreadable=counts[None],
        accuracy=right / total,
        interval=(round(abs(centre - spread), 4), round(centre + spread, 4)),
    )


def agreement(metric: str, against: str, pairs: Iterable[tuple[bool | None, bool]]) -> Agreement:
    """Each pair is a verdict and its label."""
    counts = Counter(pairs)
    hits, false_alarms = counts[True, True], counts[True, False]
    misses, rejections = counts[False, True], counts[False, False]
    passed, failed = hits + false_alarms, misses + rejections
    right, wrong = hits + misses, false_alarms + rejections
    as_many_by_chance = sum(
        math.comb(right, n) * math.comb(wrong, passed - n) for n in range(hits, min(right, passed) + 1)
    ) / math.comb(right + wrong, passed)
    one_label = len({label for _, label in counts}) == 1
    return Agreement(
        metric=metric,
        against=against,
        total=counts.total(),
        unreadable=counts.total() - right - wrong,
        true_positives=hits,
        false_positives=false_alarms,
        false_negatives=misses,
        true_negatives=rejections,
        precision=_ratio(hits, passed),
        recall=_ratio(hits, right),
        f1=_ratio(2 * hits, passed + right),
        kappa=_ratio(2 * (hits * rejections - misses * false_alarms), passed * wrong + right * failed),
        better_than_chance=None if one_label else as_many_by_chance < 0.05,
    )


def _ratio(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None
