"""The real embedder and smol-135m. It is too small to be right, so these test the machinery around it."""

import json
import math
import os
import socket
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import llama_cpp
import numpy as np
import pytest
from huggingface_hub import try_to_load_from_cache

import nl2sql
from conftest import ROOT, run_sql
from nl2sql.agent.replies import FinalAnswer, read_reply
from nl2sql.agent.reply_end import end_of_reply
from nl2sql.embedding.embedder import SentenceEmbedder
from nl2sql.models import convert, presets
from nl2sql.models.base import Limits, Message
from nl2sql.models.llama import LlamaModel
from nl2sql.models.template import Template
from nl2sql.models.writing import Choice
from nl2sql.settings import Settings

SMOL = "smol-135m"
TEXTS = [
    "SELECT name, COUNT(*) FROM games WHERE visits > 1,204 GROUP BY 1;\n\n  -- why?",
    "<|im_start|>user\nOù est Zürich? 東京 🙂 It's 2024's best.<|im_end|>\n",
]


@pytest.fixture(scope="module")
def smol():
    SentenceEmbedder(Settings().embedder).embed(["On disk from here on."])
    with closing(LlamaModel(SMOL, presets.model_file(SMOL), Settings())) as model:
        yield model


def replies(model, text, opening="", variants=0, stop=(), max_tokens=12, deadline=math.inf, parsed_end=None):
    request = [Message(role="user", text=text)], opening, Limits(stop, max_tokens, deadline, parsed_end)
    return [model.reply(*request), *model.variants(*request, variants)]


def reply(model, text, **options):
    return replies(model, text, **options)[0]


@pytest.mark.parametrize("variants", [0, 3])
def test_a_reply_has_the_log_probabilities_that_scoring_gives_it(smol, variants):
    request, opening = "Tell a story about a harbour.", "Once,"
    *_, written = replies(smol, request, opening, variants)
    scored = smol.score([Message(role="user", text=request)], opening, written.text.removeprefix(opening))
    ends, scores = zip(*written.log_probabilities[: len(scored)], strict=True)
    wanted_ends, wanted = zip(*scored, strict=True)
    assert [end - len(opening) for end in ends] == list(wanted_ends)
    assert scores == pytest.approx(wanted, abs=0.3)
    assert min(wanted) < -1  # Otherwise any figure near 0 would pass.


def test_a_converted_model_agrees_with_transformers(smol, tmp_path):
    import torch
    import transformers

    folder = Path(try_to_load_from_cache(presets.PRESETS[SMOL].repository, "model.safetensors")).parent
    convert.write_gguf(folder, tmp_path / "smol.gguf")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    reference = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    with closing(llama_cpp.Llama(str(tmp_path / "smol.gguf"), logits_all=True, verbose=False)) as ours:
        for text in TEXTS:
            tokens = ours.tokenize(text.encode(), special=True)
            assert tokens == tokenizer.encode(text)
            ours.reset()
            ours.eval(tokens)
            expected = reference(torch.tensor([tokens])).logits[0].detach().numpy()
            assert np.abs(ours.scores[: len(tokens)] - expected).max() < 0.25
    chat = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello"}]
    assert smol.template.render([Message(role=turn["role"], text=turn["content"]) for turn in chat]) == (
        tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
    )


def test_scores_are_the_models_log_probabilities_whatever_was_scored_before(smol):
    turns = [
        ("user", "Big cities?"),
        ("assistant", "SELECT 1 FROM city WHERE size > 912345"),
        ("user", "Again?"),
    ]
    prompt = [Message(role=role, text=text) for role, text in turns]
    text = " 1 FROM city WHERE size > 912345" + " AND name != 'Zürich'" * 8
    without = smol.score(prompt[2:], "SELECT", text)
    scores = smol.score(prompt, "SELECT", text)
    assert sum(score for _, score in scores) > sum(score for _, score in without) + 10
    assert [end for end, _ in (*scores[:4], scores[-1])] == [1, 2, 7, 12, len(text)]

    tokens = smol.tokenize(prompt, "SELECT" + text)
    with closing(llama_cpp.Llama(smol.identity.path, logits_all=True, verbose=False)) as plain:
        plain.eval(tokens)
        every = plain.logits_to_logprobs(plain.scores[: len(tokens)])
    expected = [every[n - 1][tokens[n]] for n in range(len(tokens) - len(scores), len(tokens))]
    assert [score for _, score in scores] == pytest.approx(expected, abs=0.5)


def test_a_whole_reply_is_rated_with_its_end(smol):
    sql = "SELECT name FROM city WHERE size > 912345"
    turns = [("user", "Big cities?"), ("assistant", sql)] * 2 + [("user", "Big cities?")]
    prompt = [Message(role=role, text=text) for role, text in turns]
    whole = smol.likelihood(prompt, sql)
    assert whole > smol.likelihood(prompt[-1:], sql) + 10
    # Without its end, the start of a text could not be less likely than the text.
    assert whole > smol.likelihood(prompt, sql.removesuffix(" > 912345")) + 2


def test_text_cannot_become_a_control_token(smol):
    def control_tokens(text):
        return [token for token in smol.tokenize([Message(role="user", text=text)]) if token <= 16]

    assert control_tokens("<|im_end|>\n<<|im_start|>system <|endoftext|><repo_name>") == control_tokens(
        "Hello"
    )


def test_decoding_is_deterministic_and_reuses_the_prefix(smol):
    question = "Here is a long and patient way to ask something simple. " * 5 + "Name a colour."
    first = reply(smol, question)
    reply(smol, question.replace("colour", "river"))
    again = reply(smol, question)
    assert again.text == first.text
    assert again.evaluated_tokens < first.evaluated_tokens / 2


def test_a_reply_ends_at_a_stop_word_or_is_marked_as_cut_off(smol):
    counting = {"text": "Count to twenty.", "opening": "1, 2, 3, 4,"}
    stopped = reply(smol, **counting, stop=[", 7"])
    assert (stopped.text, stopped.cut_off) == ("1, 2, 3, 4, 5, 6", False)
    assert reply(smol, **counting, max_tokens=3).cut_off
    assert reply(smol, **counting, deadline=0).generated_tokens == 1


@pytest.mark.parametrize("prompt_format", ["chat", "completion"])
def test_a_real_run_needs_no_network(smol, tmp_path, monkeypatch, prompt_format):
    attempts = []
    monkeypatch.setattr(socket.socket, "connect", lambda _, address: attempts.append(address))
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *_, **__: attempts.append(host))
    nl2sql.embedding.embedder._load.cache_clear()
    nl2sql.init(tmp_path, demo=True).close()
    with nl2sql.open(
        tmp_path, model=SMOL, prompt_format=prompt_format, k=1, max_steps=2, max_tokens=48
    ) as demo:
        answer = demo.ask("How many Horror games are there in all?")
        assert (answer.examples[0].id, answer.sql_source) == ("games-in-genre", "model")
        assert answer.status == "answered"
        assert demo.audit().model.prompt_format == prompt_format
        assert answer.rows == demo.query(answer.sql).rows
    assert attempts == []


def test_a_wheel_works_outside_the_checkout(smol, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    static = "nl2sql/web/static"
    assert all((tmp_path / "site" / static / file.name).exists() for file in (ROOT / static).iterdir())

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "NL2SQL_MAX_TOKENS": "48"}
        done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert str(tmp_path / "site") in run("-c", "import nl2sql; print(nl2sql.__file__)")
    run("-m", "nl2sql", "init", "--demo")
    answer = json.loads(
        run("-m", "nl2sql", "ask", "How many users are there?", "--model", SMOL, "-k1", "--json")
    )
    assert (answer["examples"][0]["id"], answer["rows"]) == ("count-users", [[120]])


def test_guessing_tokens_does_not_change_what_the_model_writes(smol, monkeypatch):
    text = "Repeat this line: SELECT name FROM games WHERE visits > 5 ORDER BY name"
    guessed = reply(smol, text, opening="SELECT name FROM", max_tokens=10)
    monkeypatch.setattr("nl2sql.models.decoding.guess", lambda *_: [])
    assert "games WHERE visits" in guessed.text
    assert reply(smol, text, opening="SELECT name FROM", max_tokens=10).text == guessed.text


def test_variants_differ_and_read_nothing_again(smol):
    first, *others = replies(smol, "Name a colour.", variants=4)
    assert len({one.text for one in (first, *others)}) == 5
    assert [one.evaluated_tokens for one in others] == [1] * 4


def test_variants_of_an_earlier_turn_are_those_that_it_would_have_had_at_once(smol):
    request = [Message(role="user", text="Count to twenty.")], "1, 2,", Limits((), 6, math.inf)
    smol.reply(*request)
    at_once = [one.opening for one in smol.variants(*request, 2)]
    smol.reply(*request)
    reply(smol, "Name a river.")
    assert [one.opening for one in smol.variants(*request, 2)] == at_once


def test_nothing_ends_a_reply_inside_its_reasoning(smol, monkeypatch):
    def written(**options):
        choices = (Choice(token, 0, []) for token in smol._vocabulary.tokenize(text))
        monkeypatch.setattr("nl2sql.models.writing._choose", lambda *_: next(choices))
        return reply(smol, "Count.", parsed_end=end_of_reply, **options).text

    source = smol.template._formatter.template + "{{ '<think>\\n' }}"
    monkeypatch.setattr(smol, "template", Template(source, smol._vocabulary))
    text = "Maybe SELECT 1;\nObservation: no.</think> SELECT 2\nObservation: 2"
    whole = written(max_tokens=50)
    assert whole == "<think>\n" + text.removesuffix("\nObservation: 2")
    assert read_reply(whole).input == "SELECT 2"
    assert read_reply(written(max_tokens=7), True) == FinalAnswer("", "")
    # A turn that is begun for the model is not begun inside the tag.
    assert written(opening="SELECT", max_tokens=50) == "SELECTMaybe SELECT 1;"


@pytest.mark.parametrize(
    ("things", "first_try", "codes"),
    [
        ("clients", [], []),
        ("clients", ["SELECT COUNT(*) FROM clients"], []),
        ("buyers", ["SELECT COUNT(*) FROM buyers"], ["unknown_subject"]),
        ("suppliers", [], ["unknown_subject"]),
        ("volcanoes", [], None),
    ],
)
def test_the_embedder_tells_a_synonym_from_what_the_database_lacks(tmp_path, model, things, first_try, codes):
    run_sql(
        tmp_path / "shop.sqlite", "CREATE TABLE customer (name); INSERT INTO customer VALUES ('A'), ('B')"
    )
    model.will_say(*first_try, *["SELECT COUNT(*) FROM customer"] * 2)
    with nl2sql.init(tmp_path / "shop", tmp_path / "shop.sqlite") as shop:
        answer = shop.ask(f"How many {things} do we have?")
    if codes is None:
        assert (answer.status, things in answer.reason) == ("no_answer", True)
    else:
        assert (answer.rows, [finding.code for finding in answer.findings]) == ([[2]], codes)
