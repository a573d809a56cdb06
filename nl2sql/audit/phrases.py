"""A query cut into the pieces that a reader would point at: a column, a join, a condition."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Literal

from nl2sql.sql.syntax import without_numbered_aliases
from nl2sql.sql.text import compact, normalise, split_first_statement, tokens
from nl2sql.words import one_line

_JOIN_WORDS = {"LEFT", "RIGHT", "FULL", "INNER", "OUTER", "CROSS", "NATURAL", "JOIN"}
_STARTS = {"FROM", "WHERE", "AND", "OR", "GROUP", "HAVING", "ORDER", "LIMIT", "UNION", "EXCEPT", "INTERSECT"}


def phrase_spans(sql: str) -> list[tuple[int, int]]:
    statement = split_first_statement(sql)[0]
    starts, previous, in_between = [0], "", False
    for token in tokens(statement):
        word = token[0].upper()
        if word == "AND" and in_between:
            in_between = False
        elif word in _STARTS or (word in _JOIN_WORDS and previous not in _JOIN_WORDS):
            starts.append(token.start())
        previous, in_between = word, in_between or word == "BETWEEN"
    return [(start, end) for start, end in pairwise([*starts, len(statement)]) if start < end]


def phrases(sql: str) -> list[str]:
    return [one_line(sql[start:end]) for start, end in phrase_spans(sql)]


@dataclass
class Line:
    change: Literal["kept", "removed", "added"]
    text: str


def diff(example_sql: str, answer_sql: str) -> list[Line]:
    """What became of an example's query, phrase by phrase. Layout, letter case and `T1` are no change."""
    before, after = (phrases(compact(without_numbered_aliases(sql))) for sql in (example_sql, answer_sql))
    matcher = SequenceMatcher(None, list(map(normalise, before)), list(map(normalise, after)), autojunk=False)
    lines = []
    for change, start, end, new_start, new_end in matcher.get_opcodes():
        if change == "equal":
            lines += [Line("kept", text) for text in after[new_start:new_end]]
        else:
            lines += [Line("removed", text) for text in before[start:end]]
            lines += [Line("added", text) for text in after[new_start:new_end]]
    return lines
