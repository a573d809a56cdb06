"""Workspaces for the routes that need no model.

A `Workspace` serves one thread at a time, so each request borrows its own. They share the files as
separate commands do, and none of them waits for the one that is answering a question.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from nl2sql.web.problems import busy
from nl2sql.workspace import Workspace

MAX_QUERIES = 8
_KEPT_OPEN = 4


class Pool:
    def __init__(self, open_workspace: Callable[[], Workspace]) -> None:
        self._open = open_workspace
        self._idle: list[Workspace] = []
        self._lock = threading.Lock()
        self._queries = threading.Semaphore(MAX_QUERIES)

    @contextmanager
    def borrow(self) -> Iterator[Workspace]:
        with self._lock:
            workspace = self._idle.pop() if self._idle else None
        workspace = workspace or self._open()
        try:
            yield workspace
        finally:
            with self._lock:
                if is_kept := len(self._idle) < _KEPT_OPEN:
                    self._idle.append(workspace)
            if not is_kept:
                workspace.close()

    @contextmanager
    def borrow_to_query(self) -> Iterator[Workspace]:
        """A query may be slow, and slow ones must not take every thread."""
        if not self._queries.acquire(blocking=False):
            raise busy("The database is busy with other people's queries.", 1)
        try:
            with self.borrow() as workspace:
                yield workspace
        finally:
            self._queries.release()

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().close()
