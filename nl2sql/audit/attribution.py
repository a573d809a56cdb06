"""Sharing out a score among examples, from the scores of prompts that hold only some of them."""

from collections.abc import Mapping, Sequence
from itertools import compress, product
from math import comb

import numpy as np
from numpy.typing import NDArray

# Each further example doubles the prompts that Shapley values need.
MAX_FOR_SHAPLEY = 4

Scores = NDArray[np.float64]


def subsets(examples: Sequence[str]) -> list[frozenset[str]]:
    """Those to score. Given examples in the prompt's order, each prompt starts much like the one before."""
    if len(examples) <= MAX_FOR_SHAPLEY:
        return [frozenset(compress(examples, kept)) for kept in product((1, 0), repeat=len(examples))]
    everything = frozenset(examples)
    return [everything, *(everything - {example} for example in reversed(examples)), frozenset()]


def share_of(example: str, scores: Mapping[frozenset[str], Scores]) -> Scores:
    """What the example adds: averaged over every order of adding them, or else when it is added last."""
    everything = max(scores, key=len)
    count = len(everything)
    if count > MAX_FOR_SHAPLEY:
        return scores[everything] - scores[everything - {example}]
    gains = [
        (scores[others | {example}] - scores[others]) / (count * comb(count - 1, len(others)))
        for others in scores
        if example not in others
    ]
    return np.asarray(np.sum(gains, axis=0))
