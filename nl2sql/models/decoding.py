"""Having llama.cpp read tokens, and write one reply or several side by side."""

import ctypes
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from nl2sql.models.guessing import guess, worth_checking
from nl2sql.models.vocabulary import shared_length
from nl2sql.models.weights import BATCH_TOKENS, MOST_FORKS, Weights, latest_errors
from nl2sql.models.writing import Writing, log_total
from nl2sql.progress import can_be_cancelled, is_cancelled, stop_if_cancelled

# Each token that is scored takes memory for the whole vocabulary.
_SCORED_AT_ONCE = 64
_ROOM_FOR_GUESSES = 40
BLOCK = 16
"""Whole blocks of tokens are rounded alike, however they are cut into batches."""
_ABORT_IF_CANCELLED = llama_cpp.ggml_abort_callback(lambda _: is_cancelled())


class Decoder:
    """Sequence 0 lasts from call to call. The others are forks, and last only while they are written."""

    def __init__(self, weights: Weights, vocabulary_size: int) -> None:
        self._weights, self._context, self._vocabulary_size = weights, weights.context, vocabulary_size
        self._memory = llama_cpp.llama_get_memory(weights.context)
        self._batch = llama_cpp.llama_batch_init(BATCH_TOKENS, 0, 1)
        self.size: int = llama_cpp.llama_n_ctx(weights.context)
        self.window: int = llama_cpp.llama_model_n_swa(weights.model) or self.size
        """How far back every layer of the model sees."""
        self._sequences: list[list[int]] = [[] for _ in range(1 + MOST_FORKS)]

    @property
    def held(self) -> list[int]:
        """The tokens that the model has read."""
        return self._sequences[0]

    def keep(self, count: int, sequence: int = 0) -> int:
        """Forget all but the first tokens. Returns how many could be kept."""
        if not llama_cpp.llama_memory_seq_rm(self._memory, sequence, count, -1):
            llama_cpp.llama_memory_clear(self._memory, False)
            count = 0
        del self._sequences[sequence][count:]
        return count

    def read(self, tokens: list[int], sequence: int = 0) -> None:
        """Read the rest of `tokens`, which start with what is held."""
        for start in range(len(self._sequences[sequence]), len(tokens), BATCH_TOKENS):
            self._evaluate({sequence: (tokens[start : start + BATCH_TOKENS], [])})

    def state_size(self) -> int:
        return int(llama_cpp.llama_state_seq_get_size(self._context, 0))

    def save(self, path: Path) -> bool:
        no_tokens = (llama_cpp.llama_token * 0)()
        return bool(llama_cpp.llama_state_seq_save_file(self._context, os.fsencode(path), 0, no_tokens, 0))

    def restore(self, path: Path, tokens: list[int]) -> bool:
        """Take up the state that was saved after reading `tokens`."""
        no_tokens, count = (llama_cpp.llama_token * 0)(), ctypes.pointer(ctypes.c_size_t())
        if llama_cpp.llama_state_seq_load_file(self._context, os.fsencode(path), 0, no_tokens, 0, count):
            self.held[:] = tokens
            return True
        self.keep(0)
        return False

    def write(self, reply: Writing, earlier: list[int]) -> None:
        """Finish a reply whose tokens start with `held`. `earlier` holds more text to guess from."""
        self._write({0: reply}, earlier)

    def write_forks(self, forks: Sequence[Writing], earlier: list[int]) -> None:
        """Finish several at once, each from what it shares with `held`, which stays as it is.

        A batch reads all the weights from memory once, however many tokens it has.
        """
        numbered = dict(enumerate(forks, 1))
        try:
            for sequence, fork in numbered.items():
                shared = shared_length(self.held, fork.tokens[:-1])
                llama_cpp.llama_memory_seq_cp(self._memory, 0, sequence, 0, shared)
                self._sequences[sequence] = self.held[:shared]
            self._write(numbered, earlier)
        finally:
            for sequence in numbered:
                self.keep(0, sequence)

    def _write(self, replies: dict[int, Writing], earlier: list[int]) -> None:
        # The end of a prompt goes in one batch with the first guesses, which saves a pass over the weights.
        for sequence, reply in replies.items():
            unread = len(reply.tokens) - len(self._sequences[sequence])
            if unread > BATCH_TOKENS // len(replies) - _ROOM_FOR_GUESSES and not reply.is_over:
                self.read(reply.tokens[: -2 - (unread - 2) % BLOCK], sequence)
        while replies := {sequence: reply for sequence, reply in replies.items() if not reply.is_over}:
            unread_of = {n: reply.tokens[len(self._sequences[n]) :] for n, reply in replies.items()}
            guessed = self._guesses(list(replies.values()), earlier, sum(map(len, unread_of.values())))
            parts = {
                n: (unread_of[n][:-1], [unread_of[n][-1], *guesses])
                for n, guesses in zip(replies, guessed, strict=True)
            }
            for (sequence, reply), guesses, places in zip(
                replies.items(), guessed, self._evaluate(parts), strict=True
            ):
                for place, expected in zip(places, [*guesses, None], strict=True):
                    if reply.add(self._logits(place)) != expected or reply.is_over:
                        break
                self.keep(len(reply.tokens) - 1, sequence)

    def _guesses(self, replies: Sequence[Writing], earlier: list[int], needed: int) -> list[list[int]]:
        if not self._weights.can_rewind:
            return [[] for _ in replies]
        forked = sum(len(own) - shared_length(self.held, own) for own in self._sequences[1:] if own)
        room = min(self.size - len(self.held) - forked, BATCH_TOKENS) - needed
        return worth_checking([guess([*earlier, *reply.tokens]) for reply in replies], needed, room)

    def log_probabilities(self, tokens: list[int], start: int) -> list[float]:
        """Those of the tokens from `start` on. `tokens` start with `held`, which ends before `start`."""
        self.read(tokens[: start - 1])
        found = []
        for first in range(start, len(tokens), _SCORED_AT_ONCE):
            wanted = tokens[first : first + _SCORED_AT_ONCE]
            [places] = self._evaluate({0: ([], tokens[first - 1 : first - 1 + len(wanted)])})
            for place, token in zip(places, wanted, strict=True):
                logits = self._logits(place)
                found.append(float(logits[token]) - log_total(logits))
        return found

    def _evaluate(self, parts: dict[int, tuple[list[int], list[int]]]) -> list[range]:
        """One batch: for each sequence, tokens to read, and then tokens whose logits are wanted.

        Returns where in the batch the second kind lie.
        """
        stop_if_cancelled()
        batch, places, n = self._batch, [], 0
        for sequence, (read, scored) in parts.items():
            for offset, token in enumerate(read + scored):
                batch.token[n], batch.pos[n] = token, len(self._sequences[sequence]) + offset
                batch.n_seq_id[n], batch.seq_id[n][0], batch.logits[n] = 1, sequence, offset >= len(read)
                n += 1
            places.append(range(n - len(scored), n))
        batch.n_tokens = n
        with self._abortable():
            code = llama_cpp.llama_decode(self._context, batch)
        if code:
            self.keep(len(self.held))
            stop_if_cancelled()
            raise RuntimeError(latest_errors() or f"llama_decode returned {code}")
        for sequence, (read, scored) in parts.items():
            self._sequences[sequence] += read + scored
        return places

    @contextmanager
    def _abortable(self) -> Iterator[None]:
        """A batch of the prompt takes seconds, so llama.cpp is asked to look up in the middle of it."""
        if can_be_cancelled():  # Not otherwise: a callback from C would swallow Ctrl-C.
            llama_cpp.llama_set_abort_callback(self._context, _ABORT_IF_CANCELLED, ctypes.c_void_p())
        try:
            yield
        finally:
            no_callback = llama_cpp.ggml_abort_callback()
            llama_cpp.llama_set_abort_callback(self._context, no_callback, ctypes.c_void_p())

    def _logits(self, place: int) -> NDArray[np.float32]:
        pointer = llama_cpp.llama_get_logits_ith(self._context, place)
        return np.ctypeslib.as_array(pointer, shape=(self._vocabulary_size,))

    def close(self) -> None:
        if self._batch:
            llama_cpp.llama_batch_free(self._batch)
        self._batch = None
