"""The one model, and the queue for it. A single thread does every job, in order of arrival."""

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
    def __init__(self, open_workspace: Callable[[], Workspace], max_waiting: int) -> None:
        self._open, self._max_waiting = open_workspace, max_waiting
        self._workspace: Workspace | None = None
        self._jobs: deque[Job] = deque()
        """The first is the one being done."""
        self._ended: deque[Job] = deque(maxlen=_ENDED_KEPT)
        """Those that no connection was waiting for."""
        self._changed = threading.Condition()
        self._is_stopping = False
        self._usual_seconds = 5.0
        self._thread = threading.Thread(target=self._serve, name="model", daemon=True)
        self._thread.start()

    def __len__(self) -> int:
        return len(self._jobs)

    def workspace(self) -> Workspace:
        """For a job's work alone. It is opened late, as the first job may be the one that makes it."""
        self._workspace = self._workspace or self._open()
        return self._workspace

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
            if len(self._jobs) > self._max_waiting:
                raise busy("The model is busy, and its queue is full.", math.ceil(self._usual_seconds))
            self._jobs.append(job)
            self._tell_places(len(self._jobs) - 1)
            self._changed.notify()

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
            self._changed.notify()

    def close(self) -> None:
        """Waits until the job in hand has left its record."""
        self.stop()
        self._thread.join()

    def _end(self, job: Job, outcome: Any) -> None:
        self._jobs.remove(job)
        job.end(outcome)
        if not job.listener:
            self._ended.append(job)
        self._tell_places(job.place)

    def _tell_places(self, first: int) -> None:
        for place in range(first, len(self._jobs)):
            self._jobs[place].move_to(place)

    def _serve(self) -> None:
        while job := self._next():
            started = time.monotonic()
            outcome = self._do(job)
            with self._changed:
                self._usual_seconds += (time.monotonic() - started - self._usual_seconds) / 4
                self._end(job, outcome)
        if self._workspace:
            self._workspace.close()

    def _next(self) -> Job | None:
        with self._changed:
            self._changed.wait_for(lambda: self._jobs or self._is_stopping)
            return self._jobs[0] if self._jobs else None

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
