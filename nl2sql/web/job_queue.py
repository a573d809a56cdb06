"""The queue for the model. Jobs start in order of arrival, each in a thread with a workspace of its own."""

import logging
import math
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable
from typing import Any

from nl2sql.errors import InputError, Nl2sqlError
from nl2sql.progress import CancelledError, watching
from nl2sql.web.jobs import Job, JobState, Notices
from nl2sql.web.problems import busy
from nl2sql.workspace import Workspace

log = logging.getLogger(__name__)

_ENDED_KEPT = 100


class JobQueue:
    def __init__(self, open_workspace: Callable[[], Workspace], max_waiting: int, at_once: int = 1) -> None:
        self._open, self._max_waiting, self._at_once = open_workspace, max_waiting, at_once
        self._own = threading.local()
        self._jobs: list[Job] = []
        """Those being done, whose place is 0, and then those that wait."""
        self._untaken: deque[Job] = deque()
        """Those whose turn has come, until a thread takes them."""
        self._ended: deque[Job] = deque(maxlen=_ENDED_KEPT)
        """Those that no connection was waiting for."""
        self._changed = threading.Condition()
        self._is_stopping = False
        self._usual_seconds = 5.0
        self._threads = [
            threading.Thread(target=self._serve, name="model", daemon=True) for _ in range(at_once)
        ]
        for thread in self._threads:
            thread.start()

    def __len__(self) -> int:
        return len(self._jobs)

    def workspace(self) -> Workspace:
        """For a job's work alone. It is opened late, as the first job may be the one that makes it."""
        self._own.workspace = self._own.workspace or self._open()
        return self._own.workspace  # type: ignore[no-any-return]

    def states(self) -> list[JobState]:
        with self._changed:
            return [job.state() for job in (*self._ended, *self._jobs)]

    def find(self, job_id: str) -> Job:
        with self._changed:
            if job := next((job for job in (*self._jobs, *self._ended) if job.id == job_id), None):
                return job
        raise InputError("There is no such job. It may have finished.")

    def submit(self, job: Job) -> None:
        with self._changed:
            if self._is_stopping:
                raise Nl2sqlError("The server is stopping.")
            waiting = sum(bool(other.place) for other in self._jobs)
            if waiting >= self._max_waiting and not self._may_start(job, self._jobs):
                seconds = math.ceil(self._usual_seconds / self._at_once)
                raise busy("The model is busy, and its queue is full.", seconds)
            self._jobs.append(job)
            self._move_up(new=job)

    def cancel(self, job: Job) -> None:
        with self._changed:
            job.cancellation.cancel()
            if job.place and not job.is_over:
                self._end(job, CancelledError("Cancelled before it started."))

    def stop(self) -> None:
        with self._changed:
            self._is_stopping = True
            for job in reversed(list(self._jobs)):
                self.cancel(job)
            self._changed.notify_all()

    def close(self) -> None:
        """Waits until each job in hand has left its record."""
        self.stop()
        for thread in self._threads:
            thread.join()

    def _end(self, job: Job, outcome: Any) -> None:
        self._jobs.remove(job)
        job.end(outcome)
        if not job.listener:
            self._ended.append(job)
        self._move_up()

    def _may_start(self, job: Job, ahead: list[Job]) -> bool:
        kinds = [one.kind for one in (*ahead, job)]
        # Data is loaded alone, so that no answer reads half of it before a change and half after. The audit
        # of an earlier run may load that run's local model, and two might not fit in memory.
        return not ahead or (
            len(kinds) <= self._at_once and "load" not in kinds and kinds.count("influence") < 2
        )

    def _move_up(self, new: Job | None = None) -> None:
        place = 0
        for position, job in enumerate(self._jobs):
            if job.place or job is new:
                place += bool(place) or not self._may_start(job, self._jobs[:position])
                if place != job.place or job is new:
                    job.move_to(place)
                if not place:
                    self._untaken.append(job)
                    self._changed.notify()

    def _serve(self) -> None:
        self._own.workspace = None
        while job := self._next():
            started = time.monotonic()
            outcome = self._do(job)
            with self._changed:
                self._usual_seconds += (time.monotonic() - started - self._usual_seconds) / 4
                self._end(job, outcome)
        if self._own.workspace:
            self._own.workspace.close()

    def _next(self) -> Job | None:
        with self._changed:
            self._changed.wait_for(lambda: self._untaken or self._is_stopping)
            return self._untaken.popleft() if self._untaken else None

    def _do(self, job: Job) -> Any:
        logger, notices = logging.getLogger("nl2sql"), Notices(job)
        logger.addHandler(notices)
        try:
            with job.cancellation.heeded(), watching(job.bars):
                return job.work(job)
        except Nl2sqlError as error:
            return error
        except Exception as error:  # One job's fault must not stop the queue.
            log.error("A job failed. %s", traceback.format_exc())
            return error
        finally:
            logger.removeHandler(notices)
