"""What the model is told beside a question: where its values live, how they are spelt, and what day it is."""

from collections.abc import Collection, Sequence
from datetime import date

from nl2sql.catalog.keys import Key
from nl2sql.catalog.schema import Schema
from nl2sql.examples.example import Match
from nl2sql.examples.lessons import lesson_in, points_of
from nl2sql.linking.mentions import Mention, find_dates, relative_words
from nl2sql.linking.values import Value
from nl2sql.sql.tables import ColumnRef
from nl2sql.sql.text import quote_string
from nl2sql.trace import labelled, lines
from nl2sql.words import name_words, one_line, singular, words


def question_hints(
    question: str, mentions: Sequence[Mention], keys: Sequence[Key], examples_use: Sequence[ColumnRef]
) -> str:
    """`examples_use` lists the columns that the examples filter on, the closest example's first."""
    asked = {singular(word) for word in words(question)}
    pointers = {child for key in keys for child, _ in key.pairs}

    def rank(value: Value) -> tuple[int, bool, bool]:
        ref = value.ref
        used = examples_use.index(ref) if ref in examples_use else len(examples_use)
        return used, not _is_named(ref, asked), ref in pointers

    hints = []
    for mention in mentions:
        best, *others = sorted(mention.values, key=rank)
        # A small model copies an "or" into its query, so a rival is only named.
        rivals = [value for value in others if rank(value) == rank(best) and value.table != best.table]
        part = mention.part_in(best.ref)
        hint = one_line(f"{best.ref} LIKE {quote_string(f'%{part}%')}") if part else _hint(best)
        hints.append(f"{hint} (also in {rivals[0].ref})" if rivals else hint)
    hints += [f"{written} is '{iso}'" for written, iso in find_dates(question).items() if written != iso]
    return lines(labelled("Values", "; ".join(dict.fromkeys(hints))), today_for(question, mentions))


def today_for(question: str, mentions: Sequence[Mention]) -> str:
    return f"Today is {date.today()}." if relative_words(question, mentions) else ""


def example_hints(values: Sequence[Value]) -> str:
    """An example shows the same line, so that the model sees what to do with one."""
    return labelled("Values", "; ".join(dict.fromkeys(map(_hint, values))))


def lesson_note(example: Match, schema: Schema) -> str:
    """What a lesson teaches. It stands under the lesson's question, and under one that it bears on."""
    notes = []
    for point in points_of(example, schema):
        sql = f"COUNT(DISTINCT {point.sql})" if point.kind == "once" else point.sql
        sql += f" in place of {point.old}" if point.kind == "column" else ""
        verb = "are counted with" if point.kind == "once" else "means"
        notes.append(f'"{point.word}" {verb} {sql}' if point.word else f"always use {sql}")
    return labelled("Note", "; ".join(notes) or lesson_in(example))


def _is_named(ref: ColumnRef, asked: Collection[str]) -> bool:
    return any(singular(word) in asked for word in name_words(f"{ref.table} {ref.column}"))


def _hint(value: Value) -> str:
    return one_line(f"{value.ref} = {quote_string(value.text)}")
