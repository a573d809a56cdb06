"""Turn a SmolLM2, SmolLM3 or Granite 3.3 safetensors folder into a GGUF file for llama.cpp."""

import ctypes
import json
import logging
import os
from pathlib import Path
from typing import Any

import gguf
import llama_cpp
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from nl2sql.errors import ModelError
from nl2sql.models.machine import available_cores
from nl2sql.progress import track

# (architecture, vocabulary size) -> llama.cpp's architecture and pre-tokenizer. Other Llama-like models
# split text by other rules, and would convert without complaint into a model that reads nonsense.
_FAMILIES = {
    ("LlamaForCausalLM", 49152): (gguf.MODEL_ARCH.LLAMA, "smollm"),
    ("SmolLM3ForCausalLM", 128256): (gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe"),
    # Not "refact", which splits the spaces before a digit unlike tokenizer.json.
    ("GraniteForCausalLM", 49159): (gguf.MODEL_ARCH.GRANITE, "gpt-2"),
}
Config = dict[str, Any]


def family_of(config: Config, name: str) -> tuple[gguf.MODEL_ARCH, str]:
    architecture = (config.get("architectures") or ["model of unknown architecture"])[0]
    family = _FAMILIES.get((architecture, config.get("vocab_size", 0)))
    if family is None or config.get("rope_scaling"):
        raise ModelError(
            f"{name} holds a {architecture} that is not SmolLM2, SmolLM3 or Granite 3.3, the only kinds that "
            "nl2sql converts from safetensors. Name a repository with GGUF files: hf:OWNER/REPO:FILE.gguf."
        )
    return family


def write_gguf(folder: Path, target: Path) -> None:
    """Write the model in 16-bit floats, holding one tensor in memory at a time."""
    config = json.loads((folder / "config.json").read_bytes())
    architecture, pre_tokenizer = family_of(config, str(folder))
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    _describe_network(writer, config)
    if architecture == gguf.MODEL_ARCH.GRANITE:
        _describe_scales(writer, config)
    _describe_tokenizer(writer, folder, config["vocab_size"], pre_tokenizer)

    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    tensors = []
    for shard in sorted(folder.glob("model*.safetensors")):
        with safe_open(shard, framework="pt") as file:
            for name in list(file.keys()):
                shape = file.get_slice(name).get_shape()
                dtype = np.dtype(np.float32 if len(shape) == 1 else np.float16)
                new_name = names.get_name(name, try_suffixes=(".weight",))
                if new_name is None:
                    raise ModelError(f"{shard} holds a tensor, {name}, that nl2sql cannot convert.")
                writer.add_tensor_info(new_name, shape, dtype, int(np.prod(shape)) * dtype.itemsize)
                tensors.append((shard, name, dtype))

    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for shard, name, dtype in track(tensors, "Converting"):
            # Opened anew each time, so that pages already converted leave memory.
            with safe_open(shard, framework="pt") as file:
                weights = file.get_tensor(name).float().numpy()
            writer.write_tensor_data(_in_rotary_order(name, weights, config).astype(dtype))
    finally:
        writer.close()


def _in_rotary_order(name: str, weights: NDArray[Any], config: Config) -> NDArray[Any]:
    """transformers rotates a head's two halves against each other; llama.cpp rotates neighbouring rows."""
    if name.endswith("q_proj.weight"):
        heads = config["num_attention_heads"]
    elif name.endswith("k_proj.weight"):
        heads = config["num_key_value_heads"]
    else:
        return weights
    rows = np.arange(len(weights)).reshape(heads, 2, -1).transpose(0, 2, 1).ravel()
    return weights[rows]


def _describe_network(writer: gguf.GGUFWriter, config: Config) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config.get("rope_parameters", config)["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _describe_scales(writer: gguf.GGUFWriter, config: Config) -> None:
    """All that sets Granite's network apart from Llama's."""
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])


def _describe_tokenizer(writer: gguf.GGUFWriter, folder: Path, size: int, pre_tokenizer: str) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    tokens = [f"[PAD{number}]" for number in range(size)]
    kinds = [gguf.TokenType.UNUSED] * size
    for text, number in tokenizer["model"]["vocab"].items():
        tokens[number], kinds[number] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        tokens[added["id"]] = added["content"]
        kinds[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)

    logging.getLogger("gguf").setLevel(logging.ERROR)
    special = gguf.SpecialVocab(folder, load_merges=True, n_vocab=size)
    special.add_special_token["bos"] = False
    special.add_to_gguf(writer, quiet=True)


def quantisation_for(config: Config) -> str:
    """Six bits stay close to the original weights, and a CPU reads a prompt much faster than with eight.

    They come in blocks, which do not fit the rows of the smallest models.
    """
    block, _ = gguf.GGML_QUANT_SIZES[gguf.GGMLQuantizationType.Q6_K]
    return "Q8_0" if config["hidden_size"] % block else "Q6_K"


def quantise(source: Path, target: Path, quantisation: str) -> None:
    logging.getLogger("llama-cpp-python").setLevel(logging.ERROR)
    parameters = llama_cpp.llama_model_quantize_default_params()
    parameters.ftype = gguf.LlamaFileType[f"MOSTLY_{quantisation}"]
    parameters.nthread = available_cores()
    paths = os.fsencode(source), os.fsencode(target)
    if llama_cpp.llama_model_quantize(*paths, ctypes.byref(parameters)):
        raise ModelError(f"llama.cpp could not quantise the model. Is there room in {target.parent}?")
