"""Small GGUF files with random weights, of kinds that no preset is."""

import gguf
import numpy as np
from transformers.convert_slow_tokenizer import bytes_to_unicode

WIDTH, WINDOW = 64, 32
LONG_TOKEN = "-" * 64
TEMPLATE = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}assistant: "


def write_model(path, architecture="gemma3", template=TEMPLATE):
    """A token is a byte, or a run of dashes. `gemma3` has a sliding window, and `mamba` is recurrent."""
    writer = gguf.GGUFWriter(path, architecture)
    runs = [LONG_TOKEN[: 2**power] for power in range(7)]
    tokens = [*bytes_to_unicode().values(), *runs[1:], "<end>"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.NORMAL] * (len(tokens) - 1) + [gguf.TokenType.CONTROL])
    writer.add_token_merges([f"{run} {run}" for run in runs[:-1]])
    writer.add_eos_token_id(len(tokens) - 1)
    writer.add_chat_template(template)
    writer.add_context_length(4096)
    writer.add_embedding_length(WIDTH)
    writer.add_block_count(2)
    writer.add_layer_norm_rms_eps(1e-6)

    layer = {"gemma3": _gemma_layer, "mamba": _mamba_layer}[architecture](writer)
    shapes = {"token_embd.weight": (len(tokens), WIDTH), "output_norm.weight": (WIDTH,)}
    shapes["output.weight"] = shapes["token_embd.weight"]
    shapes |= {f"blk.{n}.{name}": shape for n in range(2) for name, shape in layer.items()}
    chance = np.random.default_rng(0)
    for name, shape in shapes.items():
        weights = np.ones(shape) if "norm" in name else chance.normal(0, 0.2, shape)
        writer.add_tensor(name, (-abs(weights) if name.endswith("ssm_a") else weights).astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def _gemma_layer(writer):
    writer.add_feed_forward_length(WIDTH)
    writer.add_head_count(1)
    writer.add_head_count_kv(1)
    writer.add_sliding_window(WINDOW)
    norms = "attn_norm attn_q_norm attn_k_norm post_attention_norm ffn_norm post_ffw_norm"
    matrices = "attn_q attn_k attn_v attn_output ffn_gate ffn_up ffn_down"
    return {f"{name}.weight": (WIDTH,) for name in norms.split()} | {
        f"{name}.weight": (WIDTH, WIDTH) for name in matrices.split()
    }


def _mamba_layer(writer):
    inner, kernel, state, rank = 2 * WIDTH, 4, 16, 4
    writer.add_feed_forward_length(0)
    writer.add_head_count(0)
    writer.add_ssm_conv_kernel(kernel)
    writer.add_ssm_inner_size(inner)
    writer.add_ssm_state_size(state)
    writer.add_ssm_time_step_rank(rank)
    return {
        "attn_norm.weight": (WIDTH,),
        "ssm_in.weight": (2 * inner, WIDTH),
        "ssm_conv1d.weight": (inner, kernel),
        "ssm_conv1d.bias": (inner,),
        "ssm_x.weight": (rank + 2 * state, inner),
        "ssm_dt.weight": (inner, rank),
        "ssm_dt.bias": (inner,),
        "ssm_a": (inner, state),
        "ssm_d": (inner,),
        "ssm_out.weight": (WIDTH, inner),
    }
