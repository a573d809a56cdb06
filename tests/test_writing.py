"""When a local model's reply ends, and which tokens are guessed on the way."""

import math
import random
import re
from types import SimpleNamespace

import numpy as np
import pytest

from conftest import query
from nl2sql.agent.replies import is_bare_query, read_reply
from nl2sql.agent.reply_end import end_of_reply
from nl2sql.models.base import Limits
from nl2sql.models.forks import Forks
from nl2sql.models.guessing import guess, worth_checking
from nl2sql.models.writing import Turn, Writing

SQL = "SELECT name FROM city WHERE state = 'texas'"
DRAFT = "SELECT count(*) FROM t"
MORE = " and so on" * 3


def write(text, pattern=r"(?s)."):
    """As a model would that means to write `text`, in tokens that match `pattern`. It ends with token 0."""
    pieces = re.findall(pattern, text)
    names = ["", "§", "¶", *dict.fromkeys(pieces)]
    vocabulary = SimpleNamespace(
        text_of=lambda tokens: "".join(names[token] for token in tokens), is_end=lambda token: token == 0
    )
    writing = Writing(Turn([], "", Limits([], 999, math.inf, end_of_reply), vocabulary, 0, 0), [], 999)
    for piece in [*pieces, ""]:
        if not writing.is_over:
            logits = np.zeros(max(len(names), 40), np.float32)
            logits[[1, 2, names.index(piece)]] = 2, 1, 9
            writing.add(logits)
    return writing, vocabulary


def reply_of(text, **options):
    return write(text, **options)[0].reply(0)


@pytest.mark.parametrize(
    ("used", "rest"),
    [
        (SQL, "\n\nFinal Answer:"),
        (SQL, "\nObservation:"),
        (SQL, "\nQuestion:"),
        (SQL, "\nExplanation: "),
        (SQL, "\n\nThis query lists "),
        (SQL, "\nSELECT "),
        (SQL + ";", " Das "),
        (f"```sql\n{SQL}\n```", "\nNow "),
        (query(SQL), "\nAction:"),
        (query(SQL), "\nThought: Now "),
        (f"Thought: Texas is a state.\n{SQL}", "\nFinal Answer:"),
        ("SELECT a FROM t WHERE b = 'open", "\n\nFinal Answer:"),
        ("Action: schema\nAction Input: city", "\nThen "),
        ("Action: help\nAction Input 1: city\nAction Input 2: unit price", "\nObservation:"),
        ("Final Answer: It is Houston.", "\n\nTo "),
        ("Final Answer: These:\n\n- Houston\n- Austin", "\nQuestion:"),
        ("SELECT the biggest Texan city that people visit", " and "),
    ],
)
def test_a_reply_ends_within_a_few_words_of_its_action(used, rest):
    reply = reply_of(used + rest + MORE)
    assert (reply.text, reply.cut_off) == (used, False)
    assert reply.generated_tokens <= len(used + rest)


@pytest.mark.parametrize(
    "text",
    [
        "SELECT a FROM t WHERE note = 'Observation: late; Question: why it was so very late'",
        'SELECT "Total: all; ours" FROM [a; b]',
        "SELECT $$a; b c d e f$$ FROM t /* x; Note: one two three four */ WHERE b",
        "SELECT a,\nwithdrawn,\nselected FROM t\n\nWHERE b =\nc::int\n\nORDER BY a",
        "WITH big AS (\n  SELECT * FROM city\n)\n\nSELECT name\nFROM big\nUNION\nSELECT 'a;b'",
        "SELECT CAST(a AS double precision) b FROM t x LEFT JOIN u y USING (c) WHERE d ILIKE e",
        f"<think>Maybe {DRAFT};\nObservation: no.\nFinal Answer: 3\n\nOr</think>\n{SQL}",
        f"Thought: The query\n{DRAFT} would count; we need names.\n{query(SQL)}",
        "SELECT sent::timestamp at time zone home FROM t ORDER BY a FETCH NEXT 5 ROWS ONLY",
        f"Action: SELECT\nAction Input: {SQL}",
        f"{DRAFT}\nWait, that's every row. {SQL}",
        f"{DRAFT}; no. {DRAFT} WHERE 1; oops: {SQL}",
        f"```sql\n{DRAFT}\n```\nThat is wrong. The corrected query is:\n```sql\n{SQL}\n```",
        f"{query(DRAFT)}\nThought: Wait, I forgot the state.\n{query(SQL)}",
        f"SELECT {'REPLACE(' * 2}a, ',', ''), '$', '') FROM t WHERE b > 1000000000000",
    ],
)
def test_a_reply_does_not_end_early(text):
    reply = reply_of(text)
    assert (read_reply(reply.text, reply.cut_off), reply.cut_off) == (read_reply(text), False)


def test_ending_a_reply_never_changes_its_query():
    chance = random.Random(0)
    clauses = [
        "a",
        "t.b AS c",
        "'x; y: z'",
        '"p q: r"',
        "COUNT(*)",
        "(SELECT 1)",
        "a::int",
        "a || b",
        "final",
    ]
    forms = [
        "{}",
        "{};",
        "```sql\n{}\n```",
        "`{}`",
        query("{}"),
        "Final Answer: {}",
        "Here it is:\n```\n{}\n```",
    ]
    tails = ["", "\nFinal Answer: 3", "\n\nIt's the one.", "\nObservation: 1", "\n| a |\n|---|", "\nSELECT 2"]
    for _ in range(150):
        words = ["SELECT", ", ".join(chance.sample(clauses, 2)), "FROM t", "WHERE", chance.choice(clauses)]
        sql = "".join(word + chance.choice([" ", "\n", "\n\n"]) for word in words).strip()
        text = chance.choice(forms).format(sql) + chance.choice(tails)
        ended = reply_of(text, pattern=r"(?s) ?\w{1,4}|.").text
        assert (read_reply(ended).input, is_bare_query(ended)) == (sql, is_bare_query(text)), text


@pytest.mark.parametrize("again", [" AND a = 'x'", "9", ", b"])
def test_a_loop_is_cut_at_once_and_only_its_first_round_is_kept(again):
    reply = reply_of(SQL + again * 200)
    assert reply.cut_off
    assert len(reply.text) <= len(SQL + again)
    assert reply.generated_tokens <= len(SQL) + max(3 * len(again), 24)


@pytest.mark.parametrize("rest", ["\n\nFinal Answer: Houston", " OR 1 = 1" * 9])
def test_no_variant_forks_from_what_was_not_used(rest):
    writing, vocabulary = write(SQL + rest)
    places = {len(fork.choices) - 1 for fork in Forks(writing, vocabulary).take(999)}
    assert places == set(range(1, len(writing.text) + 1))


def test_no_variant_differs_only_in_an_alias_or_after_the_semicolon():
    writing, vocabulary = write("SELECT a AS big_one FROM t;", pattern=r" ?[A-Za-z]+|.")
    places = {len(fork.choices) - 1 for fork in Forks(writing, vocabulary).take(999)}
    assert [vocabulary.text_of([writing.choices[n].token]) for n in sorted(places)] == [
        " a",
        " AS",
        " FROM",
        " t",
        ";",
    ]


def test_tokens_are_guessed_from_the_longest_match_and_then_the_latest():
    def first_guesses(*ending):
        return [token for token, _ in guess([1, 2, 3, 4, 5, 6, 9, 2, 3, 7, 8, 9, 0, *ending])[:2]]

    assert (first_guesses(1, 2, 3), first_guesses(2, 3), first_guesses(11)) == ([4, 5], [7, 8], [])


def test_only_likely_guesses_are_checked_and_never_more_than_there_is_room_for():
    sure, unsure = [(n, 0.99**n) for n in range(1, 16)], [(1, 0.2), (2, 0.05)]
    assert worth_checking([unsure], 1, 99) == [[]]
    assert worth_checking([sure], 1, 99) == [list(range(1, 16))]
    assert worth_checking([sure], 1, 5) == [[1, 2, 3]]
    assert worth_checking([unsure, sure], 2, 2) == [[], [1, 2]]
