"""Messages as the text that a local model reads."""

from collections.abc import Sequence
from typing import Any

import jinja2
from llama_cpp.llama_chat_format import Jinja2ChatFormatter

from nl2sql.errors import ModelError
from nl2sql.models.base import Message, turns
from nl2sql.models.reasoning import LEFT_OPEN
from nl2sql.models.vocabulary import Vocabulary


class _Undated(Jinja2ChatFormatter):
    """Many templates print today's date, so that no two days' prompts would start alike.

    A question that needs the date is told it.
    """

    @staticmethod
    def strftime_now(f: str) -> str:
        return ""


class Template:
    def __init__(self, source: str, vocabulary: Vocabulary) -> None:
        """With no `source`, the messages are plain text."""
        self.is_chat, self._vocabulary = bool(source), vocabulary
        self._formatter = _Undated(source, eos_token=vocabulary.end_text, bos_token=vocabulary.start_text)

    def render(self, messages: Sequence[Message]) -> str:
        """The text that the model reads before its turn. Only the template can put a control token in it."""
        return self.split_at_turn(messages)[0]

    def split_at_turn(self, messages: Sequence[Message]) -> tuple[str, str]:
        """A reasoning tag that the template opens is part of the reply, which cannot be read without it."""
        text = self._formatted(messages)
        tag = LEFT_OPEN.search(text) if self.is_chat else None
        return (text[: tag.start()], tag[0]) if tag else (text, "")

    def turn_end(self) -> str:
        """What follows a reply of the model's."""
        asked, said = Message(role="user", text="Question:"), Message(role="assistant", text="SELECT 1")
        return self._formatted([asked, said, asked]).partition(said.text)[2]

    def _formatted(self, messages: Sequence[Message]) -> str:
        safe = [Message(role=m.role, text=self._vocabulary.plain(m.text)) for m in messages]
        if not self.is_chat:
            return "".join(("\n" if m.text.startswith("Question:") else "") + m.text + "\n" for m in safe)
        try:
            return self._apply(safe)
        except (ValueError, jinja2.TemplateError):
            # Some templates have no system role.
            as_user = [Message(role="user", text=m.text) if m.role == "system" else m for m in safe]
        try:
            return self._apply(as_user)
        except (ValueError, jinja2.TemplateError) as error:
            raise ModelError(
                f'The chat template failed: {error}. Set prompt_format = "completion".'
            ) from error

    def _apply(self, messages: Sequence[Message]) -> str:
        chat: list[Any] = turns(messages)
        if "/system_override" in self._formatter.template:
            # Without these, SmolLM3 thinks aloud, and adds a heading of its own.
            chat[0]["content"] += " /no_think /system_override"
        return self._formatter(messages=chat, enable_thinking=False).prompt
