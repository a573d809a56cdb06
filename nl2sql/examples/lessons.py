"""A lesson: an example whose last Thought says what it teaches about the data.

    Thought: Lesson: For "women", use `subject_sex = 'Female'`. The user said: women are the female subjects

Only the pieces that its query still has count, so an edited query cannot leave a stale rule behind.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from sqlglot import exp

from nl2sql.catalog.schema import Schema
from nl2sql.examples.example import UNREVIEWED, Bearing, Example
from nl2sql.linking.meaning import Meanings, likeness
from nl2sql.linking.mentions import Mention
from nl2sql.linking.values import Value
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.row_tests import has_test, refs_in, same_test, summed_values, unqualified
from nl2sql.sql.tables import ColumnRef
from nl2sql.sql.text import display_name
from nl2sql.words import FUNCTION_WORDS, MEASURE_WORDS, WORD, fold, name_words, one_line, singular, words

LABEL = "Lesson:"
_SAID = "The user said:"
_POINT = re.compile(
    r"""(?:for ["“'‘](?P<word>[^"”`]+)["”'’],? )?(?:use|count each) `(?P<sql>[^`]+)`"""
    r"(?:(?P<once> once)| in place of `(?P<old>[^`]+)`)?",
    re.IGNORECASE,
)
# The cosines at which a word is taken for a taught one, and for one of a lesson's subject.
_SAME, _RELATED = 0.6, 0.55


@dataclass(frozen=True)
class Point:
    """One thing that a lesson teaches. Its SQL names columns without their table."""

    kind: Literal["condition", "column", "once"]
    sql: str
    ref: ColumnRef
    word: str = ""
    """The one that it gives the meaning of. With none, it holds for the example's measure."""
    old: str = ""
    """What the wrong query had in its place."""

    def __str__(self) -> str:
        text = f"count each `{self.sql}` once" if self.kind == "once" else f"use `{self.sql}`"
        text += f" in place of `{self.old}`" if self.old else ""
        return f'For "{self.word}", {text}.' if self.word else f"Always {text}."


def write_lesson(points: Sequence[Point], change: str, said: Sequence[str]) -> str:
    """`change` stands in where the correction has no part that could be used elsewhere."""
    taught = " ".join(map(str, points)) or change.replace("`", "'")
    return one_line(f"{LABEL} {taught} {_SAID} {' / '.join(said)}" if said else f"{LABEL} {taught}")


def is_lesson(thought: str) -> bool:
    return thought.lower().startswith(LABEL.lower())


def lesson_in(example: Example) -> str:
    """Empty if it is no lesson."""
    if (
        LABEL.lower() not in example.text.lower()
        or not (example.is_own and example.sql)
        or UNREVIEWED in example.tags
    ):
        return ""
    trace = example.trace
    thought = trace.steps[len(trace.looks)].thought
    return one_line(thought[len(LABEL) :]) if is_lesson(thought) else ""


def points_of(example: Example, schema: Schema) -> list[Point]:
    if not (lesson := lesson_in(example)):
        return []
    parsed = schema.parse_as_meant(example.sql or "")
    return [
        point
        for found in _POINT.finditer(lesson.partition(_SAID)[0])
        for point in _point(found, parsed, schema)
    ]


def _point(found: re.Match[str], parsed: ParsedQuery, schema: Schema) -> Iterator[Point]:
    for table in parsed.tables_read():
        alone = schema.parse(f"SELECT {found['sql']} FROM {display_name(table.name)}")
        refs, [node, *more] = alone.columns(), alone.selected() or [exp.Null()]
        if more or not refs or not refs <= parsed.columns() or node.find(exp.Query):
            continue
        ref, rest = min(refs, key=str), (found["word"] or "", found["old"] or "")
        if isinstance(node, exp.Column):
            yield Point("once" if found["once"] else "column", found["sql"], ref, *rest)
        elif any(same_test(unqualified(parsed, one), found["sql"], parsed) for one in summed_values(parsed)):
            yield Point("column", found["sql"], ref, *rest)
        elif has_test(parsed, found["sql"]):
            yield Point(
                "condition", f"({found['sql']})" if isinstance(node, exp.Or) else found["sql"], ref, *rest
            )
        return


def uses_word(question: str, word: str) -> bool:
    asked = words(question)
    return bool(word) and all(any(likeness(one, part) >= 0.8 for one in asked) for part in words(word))


def is_overruled(point: Point, question: str) -> bool:
    """Whether the question has its own say, as it names the column of a rule or a replaced one."""
    if point.kind == "column":
        own = set(name_words(point.old)) - set(name_words(point.sql)) - set(words(point.word))
        return any(uses_word(question, word) for word in own)
    return (
        point.kind == "condition"
        and not point.word
        and uses_word(question, " ".join(name_words(point.ref.column)))
    )


def with_taught_words(
    question: str, mentions: Sequence[Mention], lessons: Sequence[Example], schema: Schema
) -> list[Mention]:
    """Each word that stands for a condition, as if it were a value. It takes the place of one that it is."""
    found = list(mentions)
    points = (point for lesson in lessons for point in points_of(lesson, schema) if point.kind == "condition")
    for point in points:
        said, size = list(WORD.finditer(question)), len(words(point.word))
        for first, last in zip(said, said[size - 1 :], strict=False) if size else []:
            start, end = first.start(), last.end()
            around = [one for one in found if one.start < end and start < one.end]
            # Not as part of a longer name.
            if uses_word(question[start:end], point.word) and all(
                start <= m.start and m.end <= end for m in around
            ):
                value = Value(point.ref.table, point.ref.column, point.sql)
                found = [one for one in found if one not in around]
                found.append(Mention(start, end, question[start:end], [value], "taught", is_marked=True))
    return sorted(found, key=lambda one: one.start)


def bearing(
    example: Example, question: str, mentions: Sequence[Mention], schema: Schema, meanings: Meanings
) -> Bearing | None:
    """How a lesson bears on a question, whatever the question's shape."""
    points = points_of(example, schema)
    if points and all(is_overruled(point, question) for point in points):
        return None
    asked = [word for word in words(question) if word.isalpha() and word not in FUNCTION_WORDS]
    taught = [point.word for point in points if point.word]
    if any(uses_word(question, word) for word in taught):
        return "word"
    # What a table is called may be what its rows are.
    things = [" ".join(name_words(point.ref.table)) for point in points if point.kind == "once"]
    # A word that is a column's name or a value has its own meaning, however near it is to the taught one.
    own = {" ".join(name_words(name)) for name in schema.all_names} - set(things)
    own |= {fold(one.written) for one in mentions if not one.is_guess}
    parts = [part for one in taught for part in words(one)[:1]]
    if _nearness([word for word in asked if word not in own], [*taught, *things, *parts], meanings) >= _SAME:
        return "meaning"
    refs = {point.ref for point in points}
    if any(value.ref in refs for mention in mentions for value in mention.values):
        return "subject"
    parsed = schema.parse_as_meant(example.sql or "")
    if not taught:
        refs |= {ref for item in parsed.selected() for ref in refs_in(parsed, item)}
    known = [word for ref in refs for word in name_words(ref.column)]
    known += [] if taught else words(example.question)
    known = [word for word in known if word.isalpha() and word not in FUNCTION_WORDS]
    asked = [word for word in asked if singular(word) not in MEASURE_WORDS or word in known]
    return "subject" if _nearness(asked, known, meanings) >= _RELATED else None


def _nearness(asked: Sequence[str], known: Sequence[str], meanings: Meanings) -> float:
    spelt = (likeness(word, other) for word in asked for other in known)
    return max([*spelt, *(cosine for row in meanings.cosines(asked, known) for cosine in row)], default=0)
