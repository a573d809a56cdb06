"""Other replies to one prompt, the likeliest first.

Sampling a small model mostly gives the same reply again. Taking the runner-up where it was least sure always
gives another, costs only the tokens after that place, and is the same on every run.
"""

import heapq
import re
from dataclasses import dataclass, field

from nl2sql.models.vocabulary import Vocabulary
from nl2sql.models.writing import Choice, Writing

_IN_AN_ALIAS = re.compile(r"""\bAS\s+(?:\w+|"[^"]*|'[^']*)\Z""", re.IGNORECASE)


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
        for place, (before, choice) in enumerate(reply.used):
            if place < reply.given or not _may_change_rows(before, self._vocabulary.text_of([choice.token])):
                continue
            seen = [self._gist(choice.token)]
            for gap, other, score in choice.runners_up:
                offered = self._gist(other)
                if offered != "as" and not any(_may_be_one_word(offered, one) for one in seen):
                    choices = [*reply.choices[:place], Choice(other, score, [])]
                    heapq.heappush(self._waiting, Fork(cost + gap, choices))
                seen.append(offered)
        self.earlier += [choice.token for choice in reply.choices]

    def _gist(self, token: int) -> str:
        """Tokens that differ only in spacing, case or a closing semicolon lead to the same query."""
        return self._vocabulary.text_of([token]).strip().rstrip(";").lower()


def _may_change_rows(before: str, token: str) -> bool:
    """The very first token only chooses between a query and words."""
    return bool(before) and not before.rstrip().endswith(";") and not _IN_AN_ALIAS.search(before + token)


def _may_be_one_word(first: str, second: str) -> bool:
    return first == second or bool(
        first and second and (first.startswith(second) or second.startswith(first))
    )
