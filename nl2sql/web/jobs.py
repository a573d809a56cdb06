"""The one model, and the queue for it. A single thread does all of its work, in order of arrival."""

import logging
import math
import secrets
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from nl2sql.errors import InputError, Nl2sqlError
from nl2sql.progress import Cancellation, CancelledError
from nl2sql.web.problems import busy
from nl2sql.workspace import Workspace

log = logging.getLogger(__name__)

Event = dict[str, Any]
Tell = Callable[[Event | Exception], None]
Work = Callable[[Workspace, Tell], Event]


@dataclass(eq=False)
class Job:
    work: Work
    """It returns the last event."""
    tell: Tell
    """Called from any thread, and must not wait. The last thing told is `work`'s event or a failure."""
    # Only the client that made a job learns its id, so no one can cancel another's.
    id: str = field(default_factory=lambda: secrets.token_hex(16))
    cancellation: Cancellation = field(default_factory=Cancellation)


class ModelQueue:
    def __init__(self, open_workspace: Callable[[], Workspace], max_waiting: int) -> None:
        self._workspace, self._max_waiting = open_workspace(), max_waiting
        self._jobs: deque[Job] = deque()
        """The first is the one being done."""
        self._changed = threading.Condition()
        self._is_stopping = False
        self._usual_seconds = 5.0
        self._thread = threading.Thread(target=self._serve, name="model", daemon=True)
        self._thread.start()

    def __len__(self) -> int:
        return len(self._jobs)

    def submit(self, job: Job) -> None:
        with self._changed:
            if self._is_stopping:
                raise Nl2sqlError("The server is stopping.")
            if len(self._jobs) > self._max_waiting:
                raise busy("The model is busy, and its queue is full.", math.ceil(self._usual_seconds))
            self._jobs.append(job)
            self._tell_places(len(self._jobs) - 1)
            self._changed.notify()

    def cancel(self, job_id: str) -> None:
        with self._changed:
            place = next((place for place, job in enumerate(self._jobs) if job.id == job_id), None)
            if place is None:
                raise InputError("There is no such job. It may have finished.")
            job = self._jobs[place]
            job.cancellation.cancel()
            if place:
                del self._jobs[place]
                job.tell(CancelledError("Cancelled before it started."))
                self._tell_places(place)

    def stop(self) -> None:
        with self._changed:
            self._is_stopping = True
            for job in reversed(list(self._jobs)):
                self.cancel(job.id)
            self._changed.notify()

    def close(self) -> None:
        """Waits until the job in hand has left its record."""
        self.stop()
        self._thread.join()

    def _tell_places(self, first: int) -> None:
        for place in range(first, len(self._jobs)):
            job = self._jobs[place]
            job.tell({"event": "queued" if place else "started", "job_id": job.id, "place": place})

    def _serve(self) -> None:
        with self._workspace:
            while job := self._next():
                started = time.monotonic()
                outcome = self._do(job)
                with self._changed:
                    self._usual_seconds += (time.monotonic() - started - self._usual_seconds) / 4
                    self._jobs.popleft()
                    job.tell(outcome)
                    self._tell_places(0)

    def _next(self) -> Job | None:
        with self._changed:
            self._changed.wait_for(lambda: self._jobs or self._is_stopping)
            return self._jobs[0] if self._jobs else None

    def _do(self, job: Job) -> Event | Exception:
        logger, notices = logging.getLogger("nl2sql"), _Notices(job.tell)
        logger.addHandler(notices)
        try:
            with job.cancellation.heeded():
                return job.work(self._workspace, job.tell)
        except Nl2sqlError as error:
            return error
        except Exception as error:  # One job's fault must not stop the queue.
            log.error("A job failed. %s", traceback.format_exc())
            return error
        finally:
            logger.removeHandler(notices)


class _Notices(logging.Handler):
    """Passes on what this thread would say in a terminal, such as that it is loading the model."""

    def __init__(self, tell: Tell) -> None:
        super().__init__()
        self._tell, self._thread = tell, threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread and record.levelno < logging.ERROR:
            self._tell({"event": "notice", "text": record.getMessage()})
