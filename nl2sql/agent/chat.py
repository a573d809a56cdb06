"""Calling the model for one question, within the limits on replies, time and context."""

import time
from collections.abc import Iterator

from nl2sql.agent.prompt import Part
from nl2sql.agent.reply_end import end_of_reply
from nl2sql.agent.transcript import Transcript
from nl2sql.models.base import Limits, Model, Reply
from nl2sql.progress import stop_if_cancelled
from nl2sql.settings import Settings
from nl2sql.trace import labelled, lines

_MIN_REPLY_TOKENS = 32
# For a server, which cannot be given our parse.
STOP = ("Observation:", "\nQuestion:")


class Chat:
    def __init__(self, model: Model, prompt: list[Part], settings: Settings, transcript: Transcript) -> None:
        self.model, self.transcript, self._settings = model, transcript, settings
        self.parts = transcript.parts = list(prompt)
        deadline = time.monotonic() + settings.max_seconds
        self._limits = Limits(STOP, settings.max_tokens, deadline, end_of_reply)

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

    def reply(self, parts: list[Part], opening: str) -> Reply:
        stop_if_cancelled()
        reply = self.model.reply(parts, opening, self._limits)
        self.transcript.replies.append(reply)
        return reply

    def variants(self, parts: list[Part], opening: str, count: int) -> Iterator[Reply]:
        stop_if_cancelled()
        for reply in self.model.variants(parts, opening, self._limits, min(count, self.replies_left)):
            self.transcript.replies.append(reply)
            yield reply
            stop_if_cancelled()

    def add_turn(self, said: str, observation: str, prompting: str) -> None:
        shown = lines(labelled("Observation", observation), prompting)
        self.parts.append(Part(kind="reply", role="assistant", text=said))
        self.parts.append(Part(kind="observation", role="user", text=shown))
