"""One reply of a local model while it is written: each token's choice, and when to stop."""

import time
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nl2sql.models.base import Limits, Reply
from nl2sql.models.vocabulary import Vocabulary

_RUNNERS_UP = 2
# A query may well say a thing twice, or nest a few calls of one function.
_LOOP_REPEATS, _LOOP_TOKENS = 3, 24


@dataclass
class Choice:
    token: int
    log_probability: float
    runners_up: list[tuple[float, int, float]]
    """The next likeliest: how far each falls short of the best, the token, and its log-probability."""


@dataclass
class Turn:
    """What all the replies to one prompt have in common."""

    prompt: list[int]
    opening: str
    """The end of the prompt, which is also the start of each reply."""
    limits: Limits
    vocabulary: Vocabulary
    temperature: float
    seed: int


class Writing:
    def __init__(self, turn: Turn, given: list[Choice], most: int) -> None:
        """It goes on from the choices that it is `given`, and may add `most` tokens to them."""
        self._turn, self.given = turn, len(given)
        self._limit = min(turn.limits.max_tokens, len(given) + most)
        self._chance = np.random.default_rng(turn.seed + len(turn.prompt))
        self.tokens, self.choices = list(turn.prompt), list[Choice]()
        self.text, self.is_over, self._cut_off = turn.opening, False, False
        self._ends: list[int] = []
        """Where each choice ends in the text."""
        for choice in given:
            self._append(choice)
        if given:
            self._see_if_over()

    def add(self, logits: NDArray[np.float32]) -> int:
        self._append(_choose(logits, self._turn.temperature, self._chance))
        self._see_if_over()
        return self.tokens[-1]

    def _append(self, choice: Choice) -> None:
        turn = self._turn
        self.choices.append(choice)
        self.tokens.append(choice.token)
        if not turn.vocabulary.is_end(choice.token):
            self.text = turn.opening + turn.vocabulary.text_of(self.tokens[len(turn.prompt) :])
        self._ends.append(len(self.text))

    def _see_if_over(self) -> None:
        limits = self._turn.limits
        if self._turn.vocabulary.is_end(self.tokens[-1]):
            end = len(self.text)
        elif (found := limits.end_in(self.text)) is not None:
            end = max(found, len(self._turn.opening))
        elif repeated := _repeated([choice.token for choice in self.choices]):
            end, self._cut_off = self._ends[-1 - repeated], True
        elif len(self.choices) >= self._limit or time.monotonic() > limits.deadline:
            end, self._cut_off = len(self.text), True
        else:
            return
        self.text, self.is_over = self.text[:end], True

    @property
    def used(self) -> list[tuple[str, Choice]]:
        """The choices that made the text and the one that ended it, each with the text before it."""
        starts = zip([len(self._turn.opening), *self._ends], self.choices[: self._limit - 1], strict=False)
        return [(self.text[:start], choice) for start, choice in starts if start <= len(self.text)]

    def reply(self, evaluated: int) -> Reply:
        turn, start = self._turn, len(self._turn.prompt)
        opening = turn.opening + turn.vocabulary.text_of(self.tokens[start : start + self.given])
        # The tokens that ended a reply are no part of its text, so they end where it does.
        ends = (min(end, len(self.text)) for end in self._ends)
        return Reply(
            text=self.text,
            opening=opening[: len(self.text)],
            cut_off=self._cut_off,
            prompt_tokens=start + self.given,
            evaluated_tokens=evaluated,
            generated_tokens=sum(not turn.vocabulary.is_end(one.token) for one in self.choices[self.given :]),
            log_probabilities=[
                (end, one.log_probability) for end, one in zip(ends, self.choices, strict=True)
            ],
        )


def _repeated(tokens: list[int]) -> int:
    """How many of the last tokens only go round a loop, which the model would keep up until its limit."""
    for length in range(1, len(tokens) // _LOOP_REPEATS + 1):
        span = max(length * _LOOP_REPEATS, _LOOP_TOKENS)
        if span <= len(tokens) and tokens[-span:-length] == tokens[length - span :]:
            return span - length
    return 0


def log_total(logits: NDArray[np.float32]) -> float:
    """What to take from a logit to make it a log-probability."""
    top = logits.max()
    return float(top + np.log(np.exp(logits - top).sum()))


def _choose(logits: NDArray[np.float32], temperature: float, chance: np.random.Generator) -> Choice:
    likely = np.argpartition(logits, -40)[-40:]
    likely = likely[np.argsort(-logits[likely], kind="stable")]
    gaps = logits[likely[0]] - logits[likely]
    token = likely[0]
    if temperature:
        weights = np.exp(-gaps.astype(float) / temperature)
        token = chance.choice(likely, p=weights / weights.sum())
    total = log_total(logits)
    others = [(gap, other) for gap, other in zip(gaps, likely, strict=True) if other != token][:_RUNNERS_UP]
    runners_up = [(float(gap), int(other), float(logits[other]) - total) for gap, other in others]
    return Choice(int(token), float(logits[token]) - total, runners_up)
