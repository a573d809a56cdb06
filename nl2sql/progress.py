"""Work that takes a while: its progress bar, and cancelling it from another thread."""

import io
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


class Bar(tqdm):  # type: ignore[type-arg]  # It is generic only in its stubs.
    """While it is open, it is on the list of whoever is `watching` the thread that made it."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._open_bars = _watched.get()
        if self._open_bars is not None:
            # The watcher reads `n`, which a bar that is switched off, or that seldom prints, does not keep.
            options |= {"disable": False, "mininterval": 0.1, "delay": 0, "file": io.StringIO()}
        super().__init__(*arguments, **options)
        if self._open_bars is not None:
            self._open_bars[id(self)] = self

    def close(self) -> None:
        if self._open_bars is not None:
            self._open_bars.pop(id(self), None)
        super().close()


_watched: ContextVar[dict[int, Bar] | None] = ContextVar("watched", default=None)


@contextmanager
def watching(bars: dict[int, Bar]) -> Iterator[None]:
    """This thread's bars are kept there, for another thread to show, and are not printed."""
    token = _watched.set(bars)
    try:
        yield
    finally:
        _watched.reset(token)


def is_watched() -> bool:
    return _watched.get() is not None


def progress_bar(description: str, **options: Any) -> "tqdm[Any]":
    # A log file gets a line now and then, not ten a second.
    interval = 0.1 if sys.stderr.isatty() else 10
    return Bar(desc=description, delay=1, mininterval=interval, leave=False, **options)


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
