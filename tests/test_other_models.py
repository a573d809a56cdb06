"""Local models that are unlike SmolLM: long tokens, dated templates, sliding windows and recurrence."""

import math
from contextlib import closing

import pytest
import time_machine

from nl2sql.errors import ModelError
from nl2sql.models.base import Limits, Message
from nl2sql.models.llama import LlamaModel
from nl2sql.models.prompt_cache import PromptCache
from nl2sql.settings import Settings
from tiny_models import LONG_TOKEN, TEMPLATE, WINDOW, write_model

LIMITS = Limits([], 12, math.inf)
QUESTION = Message(role="user", text="Question: How many owls?")


def loaded(path, cache=None, **settings):
    return closing(LlamaModel("tiny", path, Settings(threads=1, **settings), cache))


def test_a_long_token_is_not_lost_from_the_text(tmp_path):
    with loaded(write_model(tmp_path / "m.gguf")) as model:
        tokens = model._vocabulary.tokenize(f"a{LONG_TOKEN}é")
        assert (len(tokens), model._vocabulary.text_of(tokens)) == (4, f"a{LONG_TOKEN}é")


def test_a_template_that_prints_the_date_gives_the_same_prompt_each_day(tmp_path):
    dated = "Today Date: {{ strftime_now('%d %b %Y') }}\n" + TEMPLATE
    with loaded(write_model(tmp_path / "m.gguf", template=dated)) as model:
        with time_machine.travel("2026-03-01"):
            before = model.template.render([QUESTION])
        with time_machine.travel("2026-03-02"):
            assert model.template.render([QUESTION]) == before
    assert "owls" in before


@pytest.mark.parametrize("length", [WINDOW // 8, WINDOW * 4])
def test_a_sliding_window_scores_the_same_with_the_prompt_cache(tmp_path, length):
    """The audit leaves out a pinned example, and so goes back into the prompt's fixed start."""
    schema = Message(role="system", text=("owl(name, age) " * 20)[:length], is_fixed=True)
    pinned = Message(role="assistant", text=("SELECT 1 " * 20)[:length], is_fixed=True)
    path, found = write_model(tmp_path / "m.gguf"), []
    for _ in range(2):
        with loaded(path, PromptCache(tmp_path, 10)) as model:
            prompts = [schema, pinned, QUESTION], [schema, QUESTION]
            found.append([model.score(prompt, "SELECT", " COUNT(*) FROM owl") for prompt in prompts])
    assert found[0] == found[1]


@pytest.mark.parametrize("architecture", ["gemma3", "mamba"])
def test_each_variant_is_what_the_model_writes_after_its_opening(tmp_path, architecture):
    with loaded(write_model(tmp_path / "m.gguf", architecture)) as model:
        first = model.reply([QUESTION], "", LIMITS)
        written = []
        write = model._write_forks
        model._write_forks = lambda forks, *rest: (written.extend(forks), write(forks, *rest))[1]
        variants = list(model.variants([QUESTION], "", LIMITS, 4))
        assert len({tuple(fork.tokens) for fork in written}) == len(variants) == 4
        for fork in written:
            model._decoder.keep(0)
            alone = model._decoder.log_probabilities(fork.tokens, len(fork.tokens) - len(fork.choices))
            assert [choice.log_probability for choice in fork.choices] == pytest.approx(alone, abs=0.02)
        assert model.reply([QUESTION], "", LIMITS).text == first.text


@pytest.mark.parametrize("spare", [3, 14, 20, 40, 90])
def test_variants_never_overflow_the_context(tmp_path, spare):
    with loaded(write_model(tmp_path / "m.gguf"), context_tokens=256) as model:
        empty = model.count_tokens([Message(role="user", text="")])
        prompt = [Message(role="user", text=("ab cd " * 50)[: 256 - spare - empty])]
        replies = [model.reply(prompt, "", LIMITS), *model.variants(prompt, "", LIMITS, 4)]
    assert all(reply.prompt_tokens + reply.generated_tokens <= 256 for reply in replies)
    assert len(replies) == (5 if spare >= 20 else 1)


def test_a_file_that_does_not_load_is_refused_with_the_reason_of_llama_cpp(tmp_path, capfd):
    whole = write_model(tmp_path / "m.gguf").read_bytes()
    (tmp_path / "m.gguf").write_bytes(whole.replace(b"gemma3", b"gemma0"))
    with pytest.raises(ModelError, match="unknown model architecture: 'gemma0'"):
        loaded(tmp_path / "m.gguf")
    (tmp_path / "m.gguf").write_bytes(whole[:-5000])
    with pytest.raises(ModelError, match="corrupted or incomplete"):
        loaded(tmp_path / "m.gguf")
    assert capfd.readouterr().err == ""
