"""Calling the model for one question, within the limits on replies, time and context."""

import time

from nl2sql.agent.prompt import Part
from nl2sql.agent.replies import STOP
from nl2sql.agent.transcript import Transcript
from nl2sql.models.base import Limits, Model, Reply
from nl2sql.progress import stop_if_cancelled
from nl2sql.settings import Settings
from nl2sql.trace import labelled, lines

_MIN_REPLY_TOKENS = 32


class Chat:
    def __init__(self, model: Model, prompt: list[Part], settings: Settings, transcript: Transcript) -> None:
        self.model, self.transcript, self._settings = model, transcript, settings
        self.parts = transcript.parts = list(prompt)
        self._limits = Limits(STOP, settings.max_tokens, time.monotonic() + settings.max_seconds)

    @property
    def replies_left(self) -> int:
        return self._settings.max_steps - len(self.transcript.replies)

    @property
    def is_out_of_time(self) -> bool:
        return time.monotonic() > self._limits.deadline

    def limit_reached(self, spare_replies: int) -> str:
        if self.replies_left + spare_replies <= 0:
            return f"its limit of {self._settings.max_steps} steps (max_steps)"
        if self.is_out_of_time:
            return f"its limit of {self._settings.max_seconds:g} s (max_seconds)"
        if self.model.count_tokens(self.parts) + _MIN_REPLY_TOKENS > self.model.context_tokens:
            return f"the end of its context of {self.model.context_tokens:,} tokens (context_tokens)"
        return ""

    def reply(self, parts: list[Part], opening: str, variant: int = 0) -> Reply:
        stop_if_cancelled()
        reply = self.model.reply(parts, opening, self._limits, variant)
        self.transcript.replies.append(reply)
        return reply

    def add_turn(self, said: str, observation: str, prompting: str) -> None:
        shown = lines(labelled("Observation", observation), prompting)
        self.parts.append(Part(kind="reply", role="assistant", text=said))
        self.parts.append(Part(kind="observation", role="user", text=shown))
