"""DuckDB in a process of its own, which is killed when a query goes too far.

DuckDB's own limits cannot do that: a single call, such as `repeat` on many rows, runs past them all. A
process also keeps our settings and locks apart from those of a program that uses both nl2sql and DuckDB.
"""

import pickle
import re
import shutil
import subprocess
import sys
import tempfile
import time
import weakref
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from nl2sql.errors import DatabaseError, Nl2sqlError, TimeLimitError
from nl2sql.files import MEGABYTE
from nl2sql.progress import stop_if_cancelled
from nl2sql.sql.text import quote_string

MAX_MEMORY_BYTES = 1000 * MEGABYTE
MAX_SPILL_BYTES = 4000 * MEGABYTE
# Past this share of the memory, DuckDB spills to disk. The rest is for what it does not count.
_SHARE_BEFORE_SPILLING = 0.65
_WATCH_SECONDS = 0.01
_TIDY_SECONDS = 1
_SETTINGS = {
    "autoinstall_known_extensions": "false",
    "autoload_known_extensions": "false",
    "allow_persistent_secrets": "false",
    "python_enable_replacements": "false",
    "enable_progress_bar": "false",
    # With more, the order of groups, the winner of a tie and a sum's last digits change from run to run.
    "threads": "1",
    # Otherwise x / 0 is infinity, which would top every ranking. With these it is NULL.
    "ieee_floating_point_ops": "false",
    "error_on_division_by_zero": "false",
}


class RefusalError(Exception):
    """DuckDB's own error. `kind` is the name of its class."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind
        first_line = re.sub(r"^[\w ]+ Error: ", "", message.partition("\n")[0])
        self.reason = re.sub(r" You might need.*| In order to.*", "", first_line).rstrip(".!") + "."
        """Without the suggestions and the copy of the query that follow it."""


def listing(texts: Sequence[str]) -> str:
    return f"[{', '.join(map(quote_string, texts))}]"


class Process:
    """It runs one statement at a time, and none past `deadline`."""

    def __init__(self, deadline: float) -> None:
        self.deadline = deadline
        self._spill_folder = tempfile.mkdtemp(prefix="nl2sql-")
        # With -P, no file in the current folder can pass for a module.
        command = [sys.executable, "-P", str(Path(__file__).with_name("worker.py")), self._spill_folder]
        self._child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._watched = psutil.Process(self._child.pid)
        self._listener = ThreadPoolExecutor(1, "duckdb")
        self.stop = weakref.finalize(self, _stop, self._child, self._listener, self._spill_folder)

    @property
    def is_running(self) -> bool:
        return self._child.poll() is None

    def confine(self, paths: Sequence[str]) -> None:
        """From now on it can open no other file, load no extension, and change no setting."""
        settings = _SETTINGS | {
            "memory_limit": f"'{int(MAX_MEMORY_BYTES * _SHARE_BEFORE_SPILLING)} B'",
            "temp_directory": quote_string(self._spill_folder),
            "max_temp_directory_size": f"'{MAX_SPILL_BYTES} B'",
            "allowed_paths": listing(paths),
            "enable_external_access": "false",
            "lock_configuration": "true",
        }
        self.run("; ".join(f"SET {name} = {value}" for name, value in settings.items()))

    def run(self, sql: str, *parameters: str) -> list[tuple[Any, ...]]:
        return list(self.stream(sql, *parameters))

    def tidy(self, sql: str) -> None:
        """Put it back as it was, whatever time the query has left. If that fails, it is stopped."""
        deadline, self.deadline = self.deadline, time.monotonic() + _TIDY_SECONDS
        try:
            if self.is_running:
                self.run(sql)
        except (RefusalError, Nl2sqlError):
            self.stop()
        self.deadline = deadline

    def stream(self, sql: str, *parameters: str) -> Iterator[tuple[Any, ...]]:
        request: tuple[object, ...] = (sql, parameters)
        state = "more"
        while state == "more":
            state, content = self._exchange(request)
            if state not in ("more", "last"):
                raise RefusalError(state, content)
            yield from content
            request = ()

    def _exchange(self, request: object) -> tuple[str, Any]:
        assert self._child.stdin and self._child.stdout
        self._check_time()
        try:
            pickle.dump(request, self._child.stdin)
            self._child.stdin.flush()
            reply = self._listener.submit(pickle.load, self._child.stdout)
            while not wait([reply], _WATCH_SECONDS).done:
                self._check_time()
                if self._memory() > MAX_MEMORY_BYTES:
                    raise RefusalError("OutOfMemoryException", "")
            return reply.result()  # type: ignore[no-any-return]
        except (OSError, EOFError, pickle.UnpicklingError, psutil.Error) as error:
            self.stop()
            raise DatabaseError("DuckDB stopped without an answer. It may have run out of memory.") from error
        except BaseException:
            self.stop()
            raise

    def _check_time(self) -> None:
        stop_if_cancelled()
        if time.monotonic() > self.deadline:
            raise TimeLimitError

    def _memory(self) -> int:
        # In a virtual environment on Windows, the child only launches the real Python.
        launched = self._watched.children() if sys.platform == "win32" else []
        return sum(one.memory_info().rss for one in (self._watched, *launched))


def _stop(child: "subprocess.Popen[bytes]", listener: ThreadPoolExecutor, spill_folder: str) -> None:
    child.kill()
    with suppress(OSError), child:  # This closes its pipes, and waits for it.
        listener.shutdown(wait=False)
    shutil.rmtree(spill_folder, ignore_errors=True)
