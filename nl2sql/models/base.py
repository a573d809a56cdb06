"""What the agent needs from a language model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, Protocol, runtime_checkable

from pydantic import BaseModel, Field

from nl2sql.models.reasoning import blank_reasoning


class Message(BaseModel):
    role: Literal["system", "user", "assistant"]
    text: str
    is_fixed: bool = False
    """It starts the prompt whatever the question, so a back end may keep what it made of it."""


def turns(messages: Sequence[Message]) -> list[dict[str, str]]:
    """Messages as a chat template takes them: many templates insist that the roles alternate."""
    return [
        {"role": role, "content": "\n\n".join(message.text for message in run)}
        for role, run in groupby(messages, lambda message: message.role)
    ]


@dataclass(frozen=True)
class Limits:
    """What ends a reply, unless the model ends it first."""

    stop: Sequence[str]
    max_tokens: int
    deadline: float
    """On the clock of `time.monotonic`."""
    parsed_end: Callable[[str], int | None] | None = None
    """Where a text is complete, if it is. A server is still sent `stop`, as it cannot be sent this."""

    def end_in(self, text: str) -> int | None:
        return (self.parsed_end or self._stop_word_in)(text)

    def _stop_word_in(self, text: str) -> int | None:
        """Where the first stop word begins, if there is one outside the model's reasoning."""
        text = blank_reasoning(text)
        return min((text.index(word) for word in self.stop if word in text), default=None)


class Reply(BaseModel):
    text: str
    """The whole turn as the model wrote it, its opening included."""
    opening: str = ""
    cut_off: bool = False
    """A limit on tokens or time ended the reply, not the model."""
    prompt_tokens: int = 0
    evaluated_tokens: int = 0
    """The prompt's tokens that had to be read, because they were not left from the call before."""
    generated_tokens: int = 0
    prompt_may_be_cut: bool = False
    """A server reported fewer tokens than the prompt can have."""
    log_probabilities: list[tuple[int, float]] = Field(default_factory=list, exclude=True)
    """Where each token ends in `text`, and its log-probability. A server gives none, and runs store none."""


class ModelIdentity(BaseModel):
    name: str
    path: str = ""
    """A file, or a server's address."""
    sha256: str = ""
    prompt_format: str = ""


class Model(Protocol):
    identity: ModelIdentity
    context_tokens: int
    can_fork: bool
    """Whether its variants are written together, and cost only the tokens in which they differ."""

    def count_tokens(self, messages: Sequence[Message]) -> int: ...

    def reply(self, messages: Sequence[Message], opening: str, limits: Limits) -> Reply:
        """Write the next turn. A back end that can begin the turn with `opening` does so."""

    def variants(
        self, messages: Sequence[Message], opening: str, limits: Limits, count: int
    ) -> Iterator[Reply]:
        """Up to `count` other replies to a prompt that has had its `reply`."""

    def close(self) -> None: ...


@runtime_checkable
class Scorer(Protocol):
    """A model that can say how likely a given reply is. Chat servers cannot."""

    def score(self, messages: Sequence[Message], opening: str, text: str) -> list[tuple[int, float]]:
        """Where each token of `text` ends, and its log-probability in a turn begun with `opening`."""


@runtime_checkable
class Rater(Protocol):
    """A model that can rate a whole reply that it did not write. Chat servers cannot."""

    def likelihood(self, messages: Sequence[Message], text: str) -> float:
        """The log-probability that the next turn is `text`, and ends there."""
