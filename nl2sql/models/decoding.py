"""Writing tokens with llama.cpp, several at a time where they can be guessed.

Most of a query is copied from an example or the question. Checking guessed tokens together costs less than
writing them one by one, and a wrong guess is thrown away, so the model still chooses every token.
"""

import ctypes
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from nl2sql.progress import can_be_cancelled, is_cancelled, stop_if_cancelled

_SHORT_DRAFT, _LONG_DRAFT = 3, 7
_SHORT_MATCH, _LONG_MATCH = 2, 8
_RUNNERS_UP = 2
# Each token that is scored takes memory for the whole vocabulary.
_SCORED_AT_ONCE = 64
_ABORT_IF_CANCELLED = llama_cpp.ggml_abort_callback(lambda _: is_cancelled())


@dataclass
class Choice:
    token: int
    log_probability: float
    runners_up: list[tuple[float, int, float]]
    """The next likeliest: how far each falls short of the best, the token, and its log-probability."""


def draft(known: Sequence[int]) -> list[int]:
    """What followed the last tokens when they came before. The longest match wins, and then the latest."""
    best_length, best_end = 0, 0
    for end in range(len(known) - 1, 0, -1):
        length, most = 0, min(end, _LONG_MATCH)
        while length < most and known[end - 1 - length] == known[-1 - length]:
            length += 1
        if length > best_length:
            best_length, best_end = length, end
        if length == _LONG_MATCH:
            return list(known[end : end + _LONG_DRAFT])
    return list(known[best_end : best_end + _SHORT_DRAFT]) if best_length >= _SHORT_MATCH else []


class Decoder:
    def __init__(self, llama: llama_cpp.Llama) -> None:
        self._llama = llama
        self._memory = llama_cpp.llama_get_memory(llama.ctx)
        self._batch = llama_cpp.llama_batch_init(llama.n_batch, 0, 1)
        self.held: list[int] = []
        """The tokens that the model has read."""
        # A recurrent model cannot take back a token that it has read.
        self._can_draft = not (
            llama_cpp.llama_model_is_recurrent(llama.model) or llama_cpp.llama_model_is_hybrid(llama.model)
        )

    def keep(self, count: int) -> int:
        """Forget all but the first tokens. Returns how many could be kept."""
        if not llama_cpp.llama_memory_seq_rm(self._memory, 0, count, -1):
            llama_cpp.llama_memory_clear(self._memory, False)
            count = 0
        del self.held[count:]
        return count

    def read(self, tokens: list[int]) -> None:
        """Read the rest of `tokens`, which start with `held`."""
        for start in range(len(self.held), len(tokens), self._llama.n_batch):
            with self._abortable():
                self._evaluate(tokens[start : start + self._llama.n_batch], with_logits=False)

    @contextmanager
    def _abortable(self) -> Iterator[None]:
        """A batch of the prompt takes seconds, so llama.cpp is asked to look up in the middle of it."""
        llama_log = logging.getLogger("llama-cpp-python")
        level = llama_log.level
        if can_be_cancelled():  # Not otherwise: a callback from C would swallow Ctrl-C.
            llama_cpp.llama_set_abort_callback(self._llama.ctx, _ABORT_IF_CANCELLED, ctypes.c_void_p())
            llama_log.setLevel(logging.CRITICAL)  # It would print an abort as a fault. Real ones are raised.
        try:
            yield
        except RuntimeError:
            self.keep(len(self.held))
            stop_if_cancelled()
            raise
        finally:
            llama_log.setLevel(level)
            no_callback = llama_cpp.ggml_abort_callback()
            llama_cpp.llama_set_abort_callback(self._llama.ctx, no_callback, ctypes.c_void_p())

    def state_size(self) -> int:
        return int(llama_cpp.llama_state_seq_get_size(self._llama.ctx, 0))

    def save(self, path: Path) -> bool:
        no_tokens = (llama_cpp.llama_token * 0)()
        return bool(llama_cpp.llama_state_seq_save_file(self._llama.ctx, os.fsencode(path), 0, no_tokens, 0))

    def restore(self, path: Path, tokens: list[int]) -> bool:
        """Take up the state that was saved after reading `tokens`."""
        no_tokens, count = (llama_cpp.llama_token * 0)(), ctypes.pointer(ctypes.c_size_t())
        if llama_cpp.llama_state_seq_load_file(self._llama.ctx, os.fsencode(path), 0, no_tokens, 0, count):
            self.held = list(tokens)
            return True
        self.keep(0)
        return False

    def write(self, prompt: list[int], earlier: list[int], temperature: float, seed: int) -> Iterator[Choice]:
        """Go on from `prompt`, which starts with `held`. `earlier` holds more text to guess from."""
        self.read(prompt[:-1])
        chance, text = np.random.default_rng(seed), list(prompt)
        while True:
            room = self._llama.n_ctx() - len(text)
            guesses = draft([*earlier, *text])[:room] if self._can_draft else []
            guesses = list(takewhile(lambda token: not self.is_end(token), guesses))
            self._evaluate([text[-1], *guesses], with_logits=True)
            for position, guess in enumerate([*guesses, None]):
                choice = _choose(self._logits(position), temperature, chance)
                text.append(choice.token)
                yield choice
                if choice.token != guess:
                    break
            self.keep(len(text) - 1)

    def log_probabilities(self, tokens: list[int], start: int) -> list[float]:
        """Those of the tokens from `start` on. `tokens` start with `held`, which ends before `start`."""
        self.read(tokens[: start - 1])
        found = []
        for first in range(start, len(tokens), _SCORED_AT_ONCE):
            wanted = tokens[first : first + _SCORED_AT_ONCE]
            self._evaluate(tokens[first - 1 : first - 1 + len(wanted)], with_logits=True)
            for position, token in enumerate(wanted):
                logits = self._logits(position)
                found.append(float(logits[token]) - _log_total(logits))
        return found

    def is_end(self, token: int) -> bool:
        return bool(llama_cpp.llama_vocab_is_eog(llama_cpp.llama_model_get_vocab(self._llama.model), token))

    def _evaluate(self, tokens: list[int], *, with_logits: bool) -> None:
        stop_if_cancelled()
        batch = self._batch
        batch.n_tokens = len(tokens)
        for n, token in enumerate(tokens):
            batch.token[n], batch.pos[n], batch.logits[n] = token, len(self.held) + n, with_logits
            batch.n_seq_id[n], batch.seq_id[n][0] = 1, 0
        if code := llama_cpp.llama_decode(self._llama.ctx, batch):
            raise RuntimeError(f"llama_decode returned {code}")
        self.held += tokens

    def _logits(self, position: int) -> NDArray[np.float32]:
        pointer = llama_cpp.llama_get_logits_ith(self._llama.ctx, position)
        return np.ctypeslib.as_array(pointer, shape=(self._llama.n_vocab(),))

    def close(self) -> None:
        if self._batch:
            llama_cpp.llama_batch_free(self._batch)
        self._batch = None


def _log_total(logits: NDArray[np.float32]) -> float:
    """What to take from a logit to make it a log-probability."""
    top = logits.max()
    return float(top + np.log(np.exp(logits - top).sum()))


def _choose(logits: NDArray[np.float32], temperature: float, chance: np.random.Generator) -> Choice:
    likely = np.argpartition(logits, -40)[-40:]
    likely = likely[np.argsort(-logits[likely], kind="stable")]
    gaps = logits[likely[0]] - logits[likely]
    token = likely[0]
    if temperature:
        weights = np.exp(-gaps.astype(float) / temperature)
        token = chance.choice(likely, p=weights / weights.sum())
    total = _log_total(logits)
    others = [(gap, other) for gap, other in zip(gaps, likely, strict=True) if other != token][:_RUNNERS_UP]
    runners_up = [(float(gap), int(other), float(logits[other]) - total) for gap, other in others]
    return Choice(int(token), float(logits[token]) - total, runners_up)
