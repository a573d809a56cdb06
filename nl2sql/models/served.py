"""What all models behind a server have in common: we see neither their tokenizer nor their template."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pydantic

from nl2sql.errors import ReplyError
from nl2sql.models.base import Limits, Message, ModelIdentity, Reply, turns
from nl2sql.models.reasoning import blank_reasoning, may_be_reasoning
from nl2sql.models.server import Server, TooLongError
from nl2sql.settings import Settings
from nl2sql.words import as_text

MAX_STOPS = 4
_VARIANT_TEMPERATURE = 0.8
_TOKENS_AROUND_A_TURN = 6
# The first character of what common tokenizers read as a control token.
_CONTROL = re.compile(
    r"<(?=[|｜]|/?[^\W\d][\w:.]*[|｜]?>|<SYS>>|</SYS>>)|\[(?=/?(INST|SYSTEM_PROMPT|\w*TOOL\w+|[gs]MASK)\])"
)


@dataclass
class Sampling:
    stop: list[str]
    max_tokens: int
    temperature: float
    seed: int

    def within(self, room: int) -> "Sampling":
        return replace(self, max_tokens=min(self.max_tokens, max(room, 1)))


class ServedModel(ABC):
    can_fork = False

    def __init__(self, server: Server, identity: ModelIdentity, context: Any, settings: Settings) -> None:
        """`context` is the most tokens that the server says it can take, if it says."""
        self.identity = identity
        # The setting bounds the prompt. The reply comes on top, or a model would have no room to reason.
        self._whole_context = settings.context_tokens + settings.max_tokens
        if isinstance(context, int) and 0 < context < self._whole_context:
            self._whole_context = context
        self.context_tokens = min(settings.context_tokens, self._whole_context)
        self._server, self._settings = server, settings
        self._reasons: bool | None = None
        """Whether the model thinks aloud, once that is known."""

    @abstractmethod
    def _chat(self, chat: list[dict[str, str]], asked: Sampling, deadline: float) -> Reply:
        """One request."""

    def count_tokens(self, messages: Sequence[Message]) -> int:
        """An estimate on the high side: four letters, or any other character, make a token."""
        pieces = (piece for m in messages for piece in re.findall(r"[A-Za-z]+|[^ ]", m.text))
        return sum(math.ceil(len(piece) / 4) for piece in pieces) + _TOKENS_AROUND_A_TURN * len(messages)

    def reply(self, messages: Sequence[Message], opening: str, limits: Limits, variant: int = 0) -> Reply:
        """`opening` is not sent: some servers would continue it, and others start a new turn after it."""
        safe = [Message(role=m.role, text=_CONTROL.sub(r"\g<0> ", m.text)) for m in messages]
        temperature = max(self._settings.temperature, _VARIANT_TEMPERATURE if variant else 0)
        stop, seed = [] if self._reasons else list(limits.stop[:MAX_STOPS]), self._settings.seed + variant
        prompt_tokens = self.count_tokens(messages)
        asked = Sampling(stop, limits.max_tokens, temperature, seed).within(
            self._whole_context - prompt_tokens
        )
        try:
            reply = self._ask(turns(safe), asked, limits.deadline)
        except TooLongError:
            # A server that does not give its context may refuse for the reply's sake alone.
            if (shorter := asked.within(self.context_tokens - prompt_tokens)) == asked:
                raise
            asked, reply = shorter, self._ask(turns(safe), shorter, limits.deadline)
        # A server stops inside the reasoning too, and would leave us a draft.
        is_stopped = stop and not reply.cut_off and (reply.text or reply.generated_tokens)
        if is_stopped and self._reasons is None and may_be_reasoning(reply.text):
            stopped, reply = reply, self._ask(turns(safe), replace(asked, stop=[]), limits.deadline)
            self._reasons = blank_reasoning(reply.text) != reply.text or not stopped.text.strip()
        elif blank_reasoning(reply.text) != reply.text:
            self._reasons = True

        reply.text = blank_reasoning(reply.text).lstrip()
        if not reply.text.strip():
            advice = _how_to_make_room(reply, asked, limits) if reply.cut_off else ""
            raise ReplyError(f"{self.identity.name} gave an empty reply. {advice}".strip())
        if (end := limits.end_in(reply.text)) is not None:
            reply.text, reply.cut_off = reply.text[:end], False
        # Every word is at least one token.
        reply.prompt_may_be_cut = 0 < reply.prompt_tokens < sum(len(m.text.split()) for m in messages)
        return reply

    def variants(
        self, messages: Sequence[Message], opening: str, limits: Limits, count: int
    ) -> Iterator[Reply]:
        """Each is a request, made only when it is wanted."""
        return (self.reply(messages, opening, limits, number) for number in range(1, count + 1))

    def _ask(self, chat: list[dict[str, str]], asked: Sampling, deadline: float) -> Reply:
        try:
            reply = self._chat(chat, asked, deadline)
        except (KeyError, IndexError, TypeError, AttributeError, pydantic.ValidationError):
            raise self._server.unreadable() from None
        reply.text = as_text(reply.text)
        return reply

    def close(self) -> None:
        self._server.close()


def _how_to_make_room(reply: Reply, asked: Sampling, limits: Limits) -> str:
    if asked.max_tokens < limits.max_tokens or 0 < reply.generated_tokens < asked.max_tokens:
        return "It may think before it writes, and the server's context ran out. It needs a larger one."
    return "It may think before it writes, so raise max_tokens."
