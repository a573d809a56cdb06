"""The default embedder's weights run by ONNX Runtime, which starts many times sooner than PyTorch."""

import logging
import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from nl2sql.models.cache import cache_folder

# ONNX Runtime reports on its use unless it finds this when it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

log = logging.getLogger(__name__)

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_MAX_TOKENS = 256  # Where sentence-transformers cuts a text for this model.


class OnnxEncoder:
    def __init__(self) -> None:
        onnxruntime.disable_telemetry_events()  # In case the user's program imported it first.
        options = onnxruntime.SessionOptions()
        # Memory and cores that it is done with go to the language model.
        options.enable_cpu_mem_arena = False
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        weights = _file("onnx/model.onnx")
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_file(str(_file("tokenizer.json")))
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._tokenizer.enable_padding()

    def __call__(self, texts: list[str]) -> NDArray[np.float32]:
        """The mean of each text's token vectors, scaled to length one."""
        encoded = self._tokenizer.encode_batch(texts)
        tokens = np.array([text.ids for text in encoded], dtype=np.int64)
        is_text = np.array([text.attention_mask for text in encoded], dtype=np.int64)
        inputs = {"input_ids": tokens, "attention_mask": is_text, "token_type_ids": np.zeros_like(tokens)}
        [states] = self._session.run(["last_hidden_state"], inputs)
        sums = (states * is_text[..., None]).sum(axis=1)
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True), dtype=np.float32)


def _file(name: str) -> Path:
    # In a folder of our own, so that finding it does not wait for the hub's client to load.
    folder = cache_folder() / "embedders" / _REPOSITORY.replace("/", "--")
    if not (folder / name).exists():
        from huggingface_hub import hf_hub_download

        log.info("Downloading the embedder's %s from %s. This happens once.", name, _REPOSITORY)
        hf_hub_download(_REPOSITORY, name, local_dir=folder)
    return folder / name
