"""Learning that nothing in a folder has changed, without looking at each of its files."""

import sys
from contextlib import suppress
from pathlib import Path


class FolderWatch:
    """Linux queues an event before the call that changed a file returns, so its silence can be trusted.

    Elsewhere, or when the system has no watch to spare, the folder never counts as unchanged.
    """

    def __init__(self, folder: Path) -> None:
        self._folder, self._events = folder, None
        self._began_as = self._state()
        if sys.platform == "linux":
            from inotify_simple import INotify, flags

            changes = (
                flags.MODIFY | flags.ATTRIB | flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
            )
            with suppress(OSError):
                events = INotify()
                events.add_watch(folder, changes)
                self._events = events

    def _state(self) -> tuple[int, int]:
        # No event comes if the folder is swapped for another, or another machine adds a file to it.
        status = self._folder.stat()
        return status.st_ino, status.st_mtime_ns

    def is_unchanged(self) -> bool:
        if self._events and (self._events.read(timeout=0) or self._state() != self._began_as):
            self.close()
        return self._events is not None

    def close(self) -> None:
        if self._events:
            self._events.close()
        self._events = None
