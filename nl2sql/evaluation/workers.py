"""Several requests to a model server at once.

Threads take turns: only one runs at a time, and it steps aside only while it waits for the model. So the
database, the index and the embedder need not be safe for threads.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import TypeVar

from nl2sql.models.base import Limits, Message, Model, Reply
from nl2sql.progress import track

Item = TypeVar("Item")
Done = TypeVar("Done")


class Workers:
    def __init__(self, jobs: int) -> None:
        self._jobs = jobs
        self.turn = threading.Lock()
        self.stopping = False

    def sharing(self, model: Model) -> Model:
        """The model as the work must call it."""
        return model if self._jobs == 1 else _SharedModel(model, self)

    def each(self, work: Callable[[Item], Done], items: Sequence[Item], description: str) -> list[Done]:
        if self._jobs == 1:
            return [work(item) for item in track(items, description)]

        def in_turn(item: Item) -> Done:
            with self.turn:
                return work(item)

        pool = ThreadPoolExecutor(self._jobs)
        try:
            futures = [pool.submit(in_turn, item) for item in items]
            return [future.result() for future in track(futures, description)]
        except BaseException:
            self.stopping = True
            raise
        finally:
            pool.shutdown(cancel_futures=True)


class _SharedModel:
    def __init__(self, model: Model, workers: Workers) -> None:
        self.identity, self.context_tokens = model.identity, model.context_tokens
        self.can_fork = model.can_fork
        self._model, self._workers = model, workers

    def count_tokens(self, messages: Sequence[Message]) -> int:
        return self._model.count_tokens(messages)

    def reply(self, messages: Sequence[Message], opening: str, limits: Limits) -> Reply:
        return self._waiting_for(lambda: self._model.reply(messages, opening, limits))

    def variants(
        self, messages: Sequence[Message], opening: str, limits: Limits, count: int
    ) -> Iterator[Reply]:
        replies = self._model.variants(messages, opening, limits, count)
        while reply := self._waiting_for(lambda: next(replies, None)):
            yield reply

    def _waiting_for(self, request: Callable[[], Done]) -> Done:
        if self._workers.stopping:
            raise CancelledError("Interrupted.")
        self._workers.turn.release()
        try:
            return request()
        finally:
            self._workers.turn.acquire()

    def close(self) -> None:
        self._model.close()
