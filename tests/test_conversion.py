"""A tiny Granite with random weights, converted, against transformers."""

from contextlib import closing

import llama_cpp
import numpy as np
import pytest
from tokenizers import ByteLevelBPETokenizer

from nl2sql.models import convert

# Pre-tokenizers disagree about the blanks before a digit.
TEXT = "SELECT name FROM city WHERE size >   1204;\n\n1. Où est Zürich? It's 2024's best.<|end_of_text|>"


@pytest.fixture(scope="module")
def granite(tmp_path_factory):
    """Its 16-bit GGUF file, its tokens for TEXT, and their logits."""
    import torch
    import transformers

    folder = tmp_path_factory.mktemp("granite")
    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator([TEXT], min_frequency=1, special_tokens=["<|end_of_text|>"])
    tokenizer.save(str(folder / "tokenizer.json"))
    config = transformers.GraniteConfig(
        vocab_size=49159,
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        tie_word_embeddings=True,
        bos_token_id=0,
        eos_token_id=0,
        initializer_range=0.3,  # Large enough for each scale to move the logits.
        attention_multiplier=0.05,
        embedding_multiplier=12.0,
        residual_multiplier=0.22,
        logits_scaling=8.0,
    )
    torch.manual_seed(0)
    model = transformers.GraniteForCausalLM(config).eval()
    model.save_pretrained(folder)
    convert.write_gguf(folder, folder / "full.gguf")
    tokens = tokenizer.encode(TEXT).ids
    return folder / "full.gguf", tokens, model(torch.tensor([tokens])).logits[0].detach().numpy()


def test_granite_has_the_tokens_and_logits_of_transformers(granite):
    path, tokens, logits = granite
    with closing(llama_cpp.Llama(str(path), logits_all=True, n_threads_batch=1, verbose=False)) as ours:
        assert ours.tokenize(TEXT.encode(), special=True) == tokens
        ours.eval(tokens)
        assert np.abs(ours.scores[: len(tokens)] - logits).max() < 0.01


@pytest.mark.parametrize(
    ("width", "wanted"), [(576, llama_cpp.LLAMA_FTYPE_MOSTLY_Q8_0), (2048, llama_cpp.LLAMA_FTYPE_MOSTLY_Q6_K)]
)
def test_six_bits_are_used_where_their_blocks_fit(granite, tmp_path, width, wanted):
    convert.quantise(granite[0], tmp_path / "small.gguf", convert.quantisation_for({"hidden_size": width}))
    with closing(llama_cpp.Llama(str(tmp_path / "small.gguf"), verbose=False)) as small:
        assert int(small.metadata["general.file_type"]) == wanted
