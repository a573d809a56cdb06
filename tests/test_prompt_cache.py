"""The saved start of a prompt: its files alone, and then with smol-135m."""

import math
import os
from contextlib import closing

import pytest

from conftest import unwritable
from nl2sql.files import MEGABYTE
from nl2sql.models import presets
from nl2sql.models.base import Limits, Message
from nl2sql.models.llama import LlamaModel
from nl2sql.models.prompt_cache import FOLDER, PromptCache
from nl2sql.settings import Settings

SCHEMA = "You write SQL. " + " ".join(f"Table t{n} has the columns id, name and size." for n in range(8))


def save(cache, key, size=100):
    cache.save(key, size, lambda path: bool(path.write_bytes(b"x" * size)))


def saved_files(root):
    return sorted((root / FOLDER).glob("[!.]*"))


def test_saved_states_are_private_and_kept_out_of_git(tmp_path):
    save(PromptCache(tmp_path, 1), "a")
    [file] = saved_files(tmp_path)
    assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert (file.parent / ".gitignore").read_text() == "*\n"


def test_the_state_used_longest_ago_makes_room(tmp_path):
    cache = PromptCache(tmp_path, 1)
    for age, key in enumerate("ab"):
        save(cache, key, MEGABYTE * 2 // 5)
        os.utime(cache.find(key), (age, age))
    cache.find("a")
    save(cache, "c", MEGABYTE * 2 // 5)
    assert [file.stem for file in saved_files(tmp_path)] == ["a", "c"]


def test_a_state_larger_than_the_limit_is_not_saved_and_evicts_nothing(tmp_path):
    cache = PromptCache(tmp_path, 1)
    save(cache, "a")
    save(cache, "b", MEGABYTE + 1)
    assert [file.stem for file in saved_files(tmp_path)] == ["a"]


def test_a_limit_of_nothing_empties_the_cache(tmp_path):
    save(PromptCache(tmp_path, 1), "a")
    off = PromptCache(tmp_path, 0)
    assert off.find("a") is None
    save(off, "a")
    assert saved_files(tmp_path) == []


def test_a_failed_write_leaves_no_file(tmp_path):
    PromptCache(tmp_path, 1).save("a", 100, lambda path: not path.write_bytes(b"half"))
    assert saved_files(tmp_path) == []


def test_a_folder_that_cannot_be_written_goes_without(open_folder):
    with unwritable(open_folder):
        save(PromptCache(open_folder, 1), "a")
    assert list(open_folder.iterdir()) == []


@pytest.fixture
def ask_anew(tmp_path):
    """The reply to the last of some questions, from a newly loaded model."""

    def ask(*questions, schema=SCHEMA):
        path, cache = presets.model_file("smol-135m"), PromptCache(tmp_path, 100)
        with closing(LlamaModel("smol-135m", path, Settings(), cache)) as model:
            for question in questions:
                messages = [
                    Message(role="system", text=schema, is_fixed=True),
                    Message(role="user", text=f"Question: {question}"),
                ]
                reply = model.reply(messages, "", Limits([], 16, math.inf))
        return reply

    return ask


def test_a_later_process_reads_only_the_question_and_writes_the_same(ask_anew, tmp_path):
    first = ask_anew("How big is t3?")
    assert first.evaluated_tokens == first.prompt_tokens > 100
    for later in (ask_anew("How big is t3?"), ask_anew("Name all of t1.", "How big is t3?")):
        assert later.text == first.text
        assert later.evaluated_tokens < 20
    assert len(saved_files(tmp_path)) == 1


def test_another_schema_is_read_afresh(ask_anew):
    ask_anew("How big is t3?")
    changed = ask_anew("How big is t3?", schema=SCHEMA.replace("size", "area"))
    assert changed.evaluated_tokens == changed.prompt_tokens


@pytest.mark.parametrize(
    "damage", [lambda data: data[: len(data) // 2], lambda data: data[:-5000] + b"\x7f" * 5000, lambda _: b""]
)
def test_a_damaged_state_is_replaced(ask_anew, tmp_path, damage):
    first = ask_anew("How big is t3?")
    [file] = saved_files(tmp_path)
    file.write_bytes(damage(file.read_bytes()))
    assert ask_anew("How big is t3?") == first
    assert ask_anew("How big is t3?").evaluated_tokens < 20
