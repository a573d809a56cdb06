"""A model's replies, kept so that a change to checks, mending or ranking can be measured without the model.

A recording holds hashes of prompts, never a prompt or a question, so it can be committed.
"""

import gzip
import hashlib
import json
import random
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock

import apsw
import click
import time_machine

from nl2sql.files import write_atomically
from nl2sql.models.base import Limits, Message, Model, ModelIdentity, Reply
from nl2sql.models.loading import load_model
from nl2sql.settings import Settings

RECORDINGS = Path(__file__).with_name("recordings")
# Noon, so that it is the same day in nearly every time zone.
FROZEN_DATE = datetime(2026, 1, 15, 12, tzinfo=UTC)
# Raise this when a back end would write another reply to the same request, as under a new stop rule.
DECODING_VERSION = 2
_SHAPE_A_REPLY = {"model", "context_tokens", "prompt_format", "temperature", "seed"}


class NotRecordedError(Exception):
    """A prompt is new, and the model may not be asked."""


class Recording:
    """One model's file. Each new reply is saved at once, so a benchmark that is stopped loses none."""

    def __init__(self, path: Path, *, may_ask: bool = True) -> None:
        self.path, self.may_ask = path, may_ask
        self.replayed = self.asked = 0
        kept = json.loads(gzip.decompress(path.read_bytes())) if path.exists() else {}
        self.sha256: str | None = kept.get("sha256")
        self.entries: dict = kept.get("entries", {})

    def save(self) -> None:
        text = json.dumps({"sha256": self.sha256, "entries": self.entries}, sort_keys=True)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(self.path, gzip.compress(text.encode(), mtime=0))

    def __str__(self) -> str:
        return f"{self.replayed} replies were replayed, and {self.asked} came from the model."


class ReplayedModel:
    """Answers from a recording. The real model is loaded only for a prompt that the recording lacks."""

    def __init__(self, recording: Recording, settings: Settings, root: Path | None) -> None:
        self._recording, self._settings, self._root = recording, settings, root
        self._loaded: Model | None = None
        self._last_written: tuple[list[Message], str] | None = None
        about = self._kept(self._key("about"), self._about)
        self.identity = ModelIdentity(name=settings.model, sha256=recording.sha256)
        self.context_tokens, self.can_fork = about["context_tokens"], about["can_fork"]

    def count_tokens(self, messages: Sequence[Message]) -> int:
        return self._kept(self._key("count", messages), lambda: self._model().count_tokens(messages))

    def reply(self, messages: Sequence[Message], opening: str, limits: Limits) -> Reply:
        [reply] = self._replies(messages, opening, limits, lambda: [self._write(messages, opening, limits)])
        return reply

    def variants(
        self, messages: Sequence[Message], opening: str, limits: Limits, count: int
    ) -> Iterator[Reply]:
        def write() -> list[Reply]:
            # They fork from the first reply, so the model must have written that.
            if self._last_written != (list(messages), opening):
                self._write(messages, opening, limits)
            self._last_written = None
            return list(self._model().variants(messages, opening, limits, count))

        return iter(self._replies(messages, opening, limits, write, variants=count) if count else [])

    def likelihood(self, messages: Sequence[Message], text: str) -> float:
        key = self._key("likelihood", messages, text=text)
        return self._kept(key, lambda: round(self._model().likelihood(messages, text), 3))

    def _write(self, messages: Sequence[Message], opening: str, limits: Limits) -> Reply:
        self._last_written = list(messages), opening
        return self._model().reply(messages, opening, limits)

    def _replies(
        self, messages: Sequence[Message], opening: str, limits: Limits, write, **asked
    ) -> list[Reply]:
        request = asdict(limits) | {"opening": opening, "parsed_end": bool(limits.parsed_end)} | asked
        deadline = request.pop("deadline")  # Every other limit is in the key.
        recording, key = self._recording, self._key("reply", messages, **request)
        if (kept := recording.entries.get(key)) is not None:
            recording.replayed += len(kept)
            return [_with_questions(one, messages) for one in kept]
        replies = write()
        recording.asked += len(replies)
        if time.monotonic() <= deadline:  # Otherwise this machine's speed shaped the reply.
            recording.entries[key] = [_without_questions(reply, messages) for reply in replies]
            recording.save()
        return replies

    def close(self) -> None:
        if self._loaded:
            self._loaded.close()
            self._recording.save()

    def _key(self, kind: str, messages: Sequence[Message] = (), **request) -> str:
        settings = self._settings.model_dump(include=_SHAPE_A_REPLY)
        prompt = [(message.role, message.text) for message in messages]
        facts = json.dumps([kind, DECODING_VERSION, settings, prompt, request], sort_keys=True)
        return hashlib.sha256(facts.encode()).hexdigest()[:20]

    def _kept(self, key: str, find):
        if key not in self._recording.entries:
            self._recording.entries[key] = find()
        return self._recording.entries[key]

    def _about(self) -> dict:
        return {"context_tokens": self._model().context_tokens, "can_fork": self._model().can_fork}

    def _model(self) -> Model:
        recording = self._recording
        if not recording.may_ask:
            raise NotRecordedError(
                f"{recording.path.name} has no reply to a prompt, so the prompt has changed."
            )
        self._loaded = self._loaded or load_model(self._settings, self._root)
        if recording.sha256 not in (None, self._loaded.identity.sha256):
            raise click.ClickException(
                f"{recording.path} is of another file of {self._settings.model}. Remove it to record anew."
            )
        recording.sha256 = self._loaded.identity.sha256
        return self._loaded


def _questions(messages: Sequence[Message]) -> list[str]:
    return [
        found
        for message in messages
        for found in re.findall(r"(?m)^(?:Question|Follow-up): (.+)", message.text)
    ]


def _without_questions(reply: Reply, messages: Sequence[Message]) -> dict:
    """A model sometimes repeats a question of its prompt. That is kept as the question's number."""
    kept = reply.model_dump(exclude_defaults=True)
    for name in kept.keys() & {"text", "opening"}:
        for number, question in enumerate(_questions(messages)):
            kept[name] = kept[name].replace(question, f"\0{number}\0")
    return kept | {"log_probabilities": [(end, round(score, 3)) for end, score in reply.log_probabilities]}


def _with_questions(kept: dict, messages: Sequence[Message]) -> Reply:
    reply, questions = Reply(**kept), _questions(messages)
    reply.text, reply.opening = (
        re.sub(r"\0(\d+)\0", lambda mark: questions[int(mark[1])], text)
        for text in (reply.text, reply.opening)
    )
    return reply


class _FrozenClock(apsw.VFS):
    """SQLite reads the time for `date('now')` through its file system layer, not through Python."""

    def xCurrentTimeInt64(self) -> int:
        return int((FROZEN_DATE.timestamp() + 2440587.5 * 86400) * 1000)  # Julian days, in milliseconds.


@contextmanager
def replaying(path: Path, *, may_ask: bool = True) -> Iterator[Recording]:
    """Meanwhile every workspace's model answers from this file, and the date and new ids repeat."""
    recording = Recording(path, may_ask=may_ask)
    usual, clock = apsw.vfs_names()[0], _FrozenClock("frozen", "", makedefault=True)
    chance = random.Random(0)
    try:
        with (
            # A new example's id ends in random digits.
            mock.patch("nl2sql.examples.folder.secrets", token_hex=lambda size: chance.randbytes(size).hex()),
            time_machine.travel(FROZEN_DATE),
            mock.patch("nl2sql.parts.load_model", lambda *given: ReplayedModel(recording, *given)),
        ):
            yield recording
    finally:
        apsw.set_default_vfs(usual)
        clock.unregister()


def recording_of(model: str) -> Path:
    return RECORDINGS / (re.sub(r"[^\w.-]+", "-", Path(model).name) + ".json.gz")
