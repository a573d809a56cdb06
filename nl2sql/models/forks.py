"""Other replies to one prompt, the likeliest first.

Sampling a small model mostly gives the same reply again. Taking the runner-up where it was least sure always
gives another, costs only the tokens after that place, and is the same on every run.
"""

import heapq
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from nl2sql.models.decoding import Choice


@dataclass(order=True)
class Fork:
    cost: float
    """The log-probability given up to get here."""
    tokens: list[int]
    log_probabilities: list[float]


@dataclass
class Forks:
    prompt: list[int]
    earlier: list[int] = field(default_factory=list)
    """The replies so far, end to end."""
    _waiting: list[Fork] = field(default_factory=list)

    def take(self) -> Fork:
        return heapq.heappop(self._waiting) if self._waiting else Fork(0, [], [])

    def note(self, fork: Fork, choices: Sequence[Choice], text_of: Callable[[list[int]], str]) -> None:
        """Remember the ways not taken by the reply that went on from `fork`."""
        written, scores = list(fork.tokens), list(fork.log_probabilities)
        for choice in choices:
            taken = _gist(text_of([choice.token]))
            for gap, other, score in choice.runners_up:
                offered = _gist(text_of([other]))
                same_word = taken and offered and (taken.startswith(offered) or offered.startswith(taken))
                if offered != taken and not same_word:
                    heapq.heappush(self._waiting, Fork(fork.cost + gap, [*written, other], [*scores, score]))
            written.append(choice.token)
            scores.append(choice.log_probability)
        self.earlier += written


def _gist(text: str) -> str:
    """Tokens that differ only in spacing, case or a closing semicolon lead to the same query."""
    return text.strip().rstrip(";").lower()
