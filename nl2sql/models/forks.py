"""Other replies to one prompt, the likeliest first.

Sampling a small model mostly gives the same reply again. Taking the runner-up where it was least sure always
gives another, costs only the tokens after that place, and is the same on every run.
"""

import heapq
from dataclasses import dataclass, field

from nl2sql.models.vocabulary import Vocabulary
from nl2sql.models.writing import Choice, Writing


@dataclass(order=True)
class Fork:
    cost: float
    """The log-probability given up to get here."""
    choices: list[Choice] = field(compare=False)


class Forks:
    def __init__(self, first: Writing, vocabulary: Vocabulary) -> None:
        self.first, self._vocabulary = first, vocabulary
        self.earlier: list[int] = []
        """The replies so far, end to end."""
        self._waiting: list[Fork] = []
        self.note(first, 0)

    def take(self, count: int) -> list[Fork]:
        return [heapq.heappop(self._waiting) for _ in range(min(count, len(self._waiting)))]

    def note(self, reply: Writing, cost: float) -> None:
        """Remember the ways that a reply did not take."""
        for place, choice in enumerate(reply.used[reply.given :], reply.given):
            taken = self._gist(choice.token)
            for gap, other, score in choice.runners_up:
                offered = self._gist(other)
                same_word = taken and offered and (taken.startswith(offered) or offered.startswith(taken))
                if offered != taken and not same_word:
                    choices = [*reply.choices[:place], Choice(other, score, [])]
                    heapq.heappush(self._waiting, Fork(cost + gap, choices))
        self.earlier += [choice.token for choice in reply.choices]

    def _gist(self, token: int) -> str:
        """Tokens that differ only in spacing, case or a closing semicolon lead to the same query."""
        return self._vocabulary.text_of([token]).strip().rstrip(";").lower()
