"""Work that takes the model or loads files, and all that can be seen of it while it lasts."""

import logging
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel

from nl2sql.errors import EncodingError
from nl2sql.progress import Bar, Cancellation
from nl2sql.reports.plain_text import without_commands
from nl2sql.runlog.record import new_run_id
from nl2sql.trace import Step
from nl2sql.web.problems import describe
from nl2sql.web.wording import WordedStep, word_step

Event = dict[str, Any]
Kind = Literal["ask", "correct", "influence", "alternatives", "load"]
Stage = Literal["waiting", "running", "done", "failed"]


class Progress(BaseModel):
    label: str
    done: float
    total: float | None
    unit: str


class JobState(BaseModel):
    key: str
    kind: Kind
    title: str
    about: str | None
    state: Stage
    place: int
    seconds: int
    steps: list[WordedStep]
    notices: list[str]
    progress: Progress | None
    error: str | None
    needs_encoding: bool


@dataclass(eq=False)
class Job:
    kind: Kind
    work: Callable[["Job"], Any]
    title: str = ""
    about: str | None = None
    """The run that it builds on or looks into."""
    key: str = field(default_factory=new_run_id)
    """What everybody knows it by. If it makes a run, this is that run's id."""
    # Only the client that made a job learns its id, so no one can cancel another's.
    id: str = field(default_factory=lambda: secrets.token_hex(16))
    listener: Callable[[Event | Exception], None] | None = None
    """Called from any thread, and must not wait. The last thing told is the result or a failure."""
    cancellation: Cancellation = field(default_factory=Cancellation)
    place: int = 0
    is_over: bool = False
    result: Any = None
    error: str | None = None
    needs_encoding: bool = False
    bars: dict[int, Bar] = field(default_factory=dict)
    _steps: list[WordedStep] = field(default_factory=list)
    _notices: list[str] = field(default_factory=list)
    _since: float = field(default_factory=time.monotonic)

    @property
    def run_id(self) -> str | None:
        return self.key if self.kind in ("ask", "correct") else None

    def _tell(self, event: Event | Exception) -> None:
        if self.listener:
            self.listener(event)

    def move_to(self, place: int) -> None:
        self.place, self._since = place, time.monotonic()
        event = "queued" if place else "started"
        self._tell({"event": event, "job_id": self.id, "place": place, "run_id": self.run_id})

    def on_step(self, step: Step) -> None:
        self._steps.append(word_step(step))
        self._tell({"event": "step", "step": step.model_copy()})

    def on_notice(self, text: str) -> None:
        self._notices.append(without_commands(text))
        self._tell({"event": "notice", "text": text})

    def end(self, outcome: Any) -> None:
        if isinstance(outcome, Exception):
            self.error, self.needs_encoding = describe(outcome)[1].error, isinstance(outcome, EncodingError)
            self._tell(outcome)
        else:
            self._tell({"event": "done", "result": outcome})
            self.result = outcome if self.kind == "load" else None
        # The rest is in the run, where it can be removed or withheld.
        self.is_over, self.title, self._steps = True, "", []

    def _stage(self) -> Stage:
        if self.error:
            return "failed"
        if self.is_over:
            return "done"
        return "waiting" if self.place else "running"

    def state(self) -> JobState:
        bars = sorted(self.bars.copy().values(), key=lambda bar: not bar.total)
        shown = [
            Progress(label=b.desc.strip(": "), done=b.n, total=b.total, unit=b.unit.strip()) for b in bars
        ]
        return JobState(
            key=self.key,
            kind=self.kind,
            title=self.title,
            about=self.about,
            state=self._stage(),
            place=self.place,
            seconds=round(time.monotonic() - self._since),
            steps=self._steps,
            notices=self._notices,
            progress=next(iter(shown), None),
            error=self.error,
            needs_encoding=self.needs_encoding,
        )


class Notices(logging.Handler):
    """Passes on what this thread would say in a terminal, such as that it is loading the model."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self._job, self._thread = job, threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread and record.levelno < logging.ERROR:
            self._job.on_notice(record.getMessage())
