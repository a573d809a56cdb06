"""A GGUF file, loaded through llama.cpp's own interface. The `Llama` class would allow only one sequence."""

import ctypes
import os
import weakref
from pathlib import Path

import llama_cpp

from nl2sql.errors import ModelError
from nl2sql.models.machine import available_cores
from nl2sql.progress import is_watched, progress_bar
from nl2sql.settings import Settings

BATCH_TOKENS = 256  # Ctrl-C is only heard between batches.
MOST_FORKS = 4
_ERROR = 4  # In ggml's levels. llama-cpp-python takes this one for DEBUG, and hides it.
_errors: list[str] = []


def _note(level: int, text: bytes, _: object) -> None:
    if level == _ERROR:
        _errors.append(text.decode(errors="replace").strip())


_NOTE_ERRORS = llama_cpp.llama_log_callback(_note)


def latest_errors() -> str:
    """What llama.cpp has said of its failures since this was last asked."""
    text = "; ".join(_errors[:2])  # The first name the cause, and the rest pass it on.
    _errors.clear()
    return text


class Weights:
    """The model, and the context that holds what it has read."""

    def __init__(self, path: Path, settings: Settings) -> None:
        llama_cpp.llama_log_set(_NOTE_ERRORS, ctypes.c_void_p())
        llama_cpp.llama_backend_init()
        _errors.clear()
        placing = llama_cpp.llama_model_default_params()
        placing.n_gpu_layers = settings.gpu_layers
        with progress_bar("Loading the model", total=100, disable=not is_watched()) as bar:

            def advance(share: float, _: object) -> bool:
                bar.update(round(100 * share) - bar.n)
                return True

            if is_watched():  # In a terminal, Ctrl-C would be lost in the callback.
                placing.progress_callback = llama_cpp.llama_progress_callback(advance)
            model = llama_cpp.llama_model_load_from_file(os.fsencode(path), placing)
        if not model:
            raise ModelError(
                f"llama.cpp could not load {path}: {latest_errors()}. If memory is short, set gpu_layers = 0."
            )
        # A recurrent model keeps one state for all that it has read, so it cannot take a token back.
        self.can_rewind = not (
            llama_cpp.llama_model_is_recurrent(model) or llama_cpp.llama_model_is_hybrid(model)
        )
        context = llama_cpp.llama_init_from_model(model, self._parameters(settings))
        if not context:
            llama_cpp.llama_model_free(model)
            raise ModelError(
                f"llama.cpp could not start {path}: {latest_errors()}. If memory is short, lower "
                "context_tokens, or set gpu_layers = 0."
            )
        self.model, self.context = model, context
        self.close = weakref.finalize(self, _free, model, context)
        self.close.atexit = False  # Another thread may still be writing.

    def _parameters(self, settings: Settings) -> llama_cpp.llama_context_params:
        wanted: llama_cpp.llama_context_params = llama_cpp.llama_context_default_params()
        wanted.n_ctx, wanted.n_batch, wanted.n_ubatch = settings.context_tokens, BATCH_TOKENS, BATCH_TOKENS
        wanted.n_threads = wanted.n_threads_batch = settings.threads or available_cores()
        wanted.flash_attn_type = llama_cpp.LLAMA_FLASH_ATTN_TYPE_DISABLED
        wanted.n_seq_max = 1 + MOST_FORKS if self.can_rewind else 1
        wanted.kv_unified = True  # Forks share the prompt, rather than each taking a part of the context.
        wanted.swa_full = True  # What has left a sliding window is kept, so that it can be gone back to.
        return wanted


def _free(model: llama_cpp.llama_model_p, context: llama_cpp.llama_context_p) -> None:
    llama_cpp.llama_free(context)
    llama_cpp.llama_model_free(model)
