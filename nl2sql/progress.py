"""Work that takes a while: its progress bar, on standard error, and cancelling it from another thread."""

import sys
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from tqdm import tqdm

from nl2sql.errors import Nl2sqlError

Item = TypeVar("Item")


def progress_bar(description: str, **options: Any) -> "tqdm[Any]":
    # A log file gets a line now and then, not ten a second.
    interval = 0.1 if sys.stderr.isatty() else 10
    return tqdm(desc=description, delay=1, mininterval=interval, leave=False, **options)


def track(items: Collection[Item], description: str) -> Iterable[Item]:
    return progress_bar(description, iterable=items)


class CancelledError(Nl2sqlError):
    """Someone stopped the work."""


class Cancellation:
    """What Ctrl-C is to the main thread. One thread works under `heeded`, and any other may `cancel`."""

    def __init__(self) -> None:
        self.asked = threading.Event()
        self.wake: Callable[[], None] | None = None

    def cancel(self) -> None:
        self.asked.set()
        if wake := self.wake:
            wake()

    @contextmanager
    def heeded(self) -> Iterator[None]:
        token = _cancellation.set(self)
        try:
            yield
        finally:
            _cancellation.reset(token)


_cancellation: ContextVar[Cancellation | None] = ContextVar("cancellation", default=None)


def can_be_cancelled() -> bool:
    return _cancellation.get() is not None


def is_cancelled() -> bool:
    cancellation = _cancellation.get()
    return cancellation is not None and cancellation.asked.is_set()


def stop_if_cancelled() -> None:
    if is_cancelled():
        raise CancelledError("Cancelled.")


@contextmanager
def woken_by(wake: Callable[[], None]) -> Iterator[None]:
    """Around a wait that cannot look up. The thread that cancels calls `wake`, which must end the wait."""
    cancellation = _cancellation.get() or Cancellation()
    cancellation.wake = wake
    try:
        stop_if_cancelled()
        yield
    except Exception:
        stop_if_cancelled()  # Whatever the broken wait raised is not the cause.
        raise
    finally:
        cancellation.wake = None


def pause(seconds: float) -> None:
    cancellation = _cancellation.get()
    (cancellation.asked.wait if cancellation else time.sleep)(seconds)
    stop_if_cancelled()
