"""The program that holds DuckDB. It runs the statements that it is sent, and knows nothing of nl2sql.

A request is a statement with its parameters, or is empty, for more of the last one's rows.
"""

import os
import pickle
import queue
import shutil
import signal
import sys
import threading
from contextlib import suppress
from typing import Any

import duckdb

BATCH_ROWS = 2048


def take_requests(requests: "queue.SimpleQueue[Any]", spill_folder: str) -> None:
    """In a thread of its own, so that even an endless query ends when nl2sql does."""
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    shutil.rmtree(spill_folder, ignore_errors=True)
    os._exit(0)


def main(spill_folder: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for nl2sql to act on.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever DuckDB prints must not get among the replies.
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=take_requests, args=(requests, spill_folder), daemon=True).start()
    connection = duckdb.connect()
    while True:
        request = requests.get()
        try:
            if request:
                connection.execute(*request)
            rows = connection.fetchmany(BATCH_ROWS)
            reply: tuple[str, Any] = "more" if len(rows) == BATCH_ROWS else "last", rows
        except Exception as error:  # Not all are DuckDB's own, as for a name that is not text.
            reply = type(error).__name__, str(error)
        pickle.dump(reply, replies)
        replies.flush()


if __name__ == "__main__":
    main(sys.argv[1])
