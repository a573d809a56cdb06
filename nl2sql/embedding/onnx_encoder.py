"""An exported copy of an embedder, run by ONNX Runtime, which starts many times sooner than PyTorch."""

import json
import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

# ONNX Runtime reports on its use unless it finds this when it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

NETWORK_FILE, TOKENIZER_FILE, TEXT_FILE = "model.onnx", "tokenizer.json", "text.json"


class OnnxEncoder:
    def __init__(self, folder: Path) -> None:
        onnxruntime.disable_telemetry_events()  # In case the user's program imported it first.
        options = onnxruntime.SessionOptions()
        # Memory and cores that it is done with go to the language model.
        options.enable_cpu_mem_arena = False
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        providers = ["CPUExecutionProvider"]
        self._session = onnxruntime.InferenceSession(folder / NETWORK_FILE, options, providers=providers)
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
        self._prompt: str = json.loads((folder / TEXT_FILE).read_bytes())["prompt"]

    def __call__(self, texts: list[str]) -> NDArray[np.float32]:
        encoded = self._tokenizer.encode_batch([self._prompt + text for text in texts])
        offered = {
            "input_ids": [text.ids for text in encoded],
            "attention_mask": [text.attention_mask for text in encoded],
            "token_type_ids": [text.type_ids for text in encoded],
        }
        inputs = {one.name: np.array(offered[one.name], np.int64) for one in self._session.get_inputs()}
        return np.asarray(self._session.run(None, inputs)[0], np.float32)
