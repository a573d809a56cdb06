"""Guessing a reply's next tokens from the text that came before, and how many guesses are worth checking.

Most of a query is copied from an example or the question. Checking guessed tokens together costs less than
writing them one by one, and a wrong guess is thrown away, so the model still chooses every token.
"""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

# To guess from where the prompt has none of them.
COMMON_SQL = (
    "SELECT DISTINCT COUNT(DISTINCT a), AVG(a), MIN(a), MAX(a), SUM(CASE WHEN a THEN 1 ELSE 0 END) FROM a"
    " WHERE a IS NOT NULL AND a LIKE '%a%' AND a BETWEEN strftime('%Y', a) AND (SELECT COUNT(*) FROM a)"
    " GROUP BY a HAVING a ORDER BY a DESC LIMIT 1"
)
_MOST_GUESSES = 32
# An earlier place's vote grows so much for each token that it has in common with the end of the text.
_WEIGHT, _LONGEST_MATCH = 2.5, 5
_DOUBT = 4.0  # The vote for a token that no earlier place suggests.
_HOPELESS = 0.03
# What a batch of each size costs, in units of the time for one token alone. llama.cpp's kernels work on
# tiles, so a size between these is little quicker than the next. The figures are for two cores. They are not
# measured as we go, since the size of a batch changes its rounding, and so could change an answer.
_COSTS = {1: 1.0, 2: 1.6, 4: 2.2} | {size: 2.2 + 0.15 * size for size in range(16, 257, 16)}
_TOKEN_WORTH = 0.65

Guess = tuple[int, float]
"""A token, and the chance that it and all the guesses before it are right."""


def guess(known: Sequence[int]) -> list[Guess]:
    """Each earlier place that ends as `known` does votes for the token that followed it."""
    text = np.array(known)
    following = text[1:]
    matched = np.zeros(len(following), dtype=int)
    for token in known[-_LONGEST_MATCH:]:
        matched = _extended(matched, text, token)
    recency = np.linspace(0.5, 1, len(following))
    guesses, chance = list[Guess](), 1.0
    while len(guesses) < _MOST_GUESSES and chance > _HOPELESS and len(places := np.flatnonzero(matched)):
        weights = _WEIGHT ** np.minimum(matched[places], _LONGEST_MATCH) * recency[places]
        tokens, which = np.unique(following[places], return_inverse=True)
        votes = np.bincount(which, weights)
        chance *= float(votes.max() / (votes.sum() + _DOUBT))
        guesses.append((int(tokens[votes.argmax()]), chance))
        matched = _extended(matched, text, guesses[-1][0])
    return guesses


def _extended(matched: NDArray[np.int_], text: NDArray[np.int_], token: int) -> NDArray[np.int_]:
    """For each place, how many tokens up to it are those that end the text, once `token` is added."""
    return np.where(text[:-1] == token, np.concatenate([[0], matched[:-1]]) + 1, 0)


def worth_checking(guesses: Sequence[Sequence[Guess]], needed: int, room: int) -> list[list[int]]:
    """How to fill a batch that has `needed` tokens and `room` for more: the guesses to add to each reply."""
    ranked = sorted(((chance, n) for n, own in enumerate(guesses) for _, chance in own), reverse=True)
    kept = [0, *accumulate(chance for chance, _ in ranked)]

    gains = {
        size - needed: _TOKEN_WORTH * kept[min(size - needed, len(ranked))] - cost
        for size, cost in _COSTS.items()
        if 0 <= size - needed <= room
    }
    count = max(gains, key=gains.__getitem__, default=0)
    owners = [n for _, n in ranked[:count]]
    chosen = [[token for token, _ in own[: owners.count(n)]] for n, own in enumerate(guesses)]
    chosen[0] += [0] * (count - len(owners))  # Any token will do to fill a tile.
    return chosen
