"""Carrying what a lesson teaches over to another query."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum

from sqlglot import exp

from nl2sql.context import Context
from nl2sql.errors import InputError
from nl2sql.examples.example import Match
from nl2sql.examples.lessons import Point, is_overruled, points_of, uses_word
from nl2sql.revising.columns import columns_of
from nl2sql.revising.cues import DENIAL
from nl2sql.revising.rules import has_own_say, qualified, with_condition
from nl2sql.revising.sources import each_once
from nl2sql.sql.clauses import sort_keys
from nl2sql.sql.measures import measures
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.positions import span
from nl2sql.sql.row_tests import (
    figures_of,
    has_test,
    is_exclusion,
    own_tests,
    refs_in,
    same_test,
    summed_values,
    unqualified,
)
from nl2sql.sql.tables import ColumnRef
from nl2sql.words import name_words, words

_COUNTING = ("many", "most", "fewest", "number", "count")
_ROWS = ("row", "line", "record", "entry", "people")


class Need(IntEnum):
    """How surely a point is meant for a question."""

    POSSIBLE = 0
    """The user is told, and offered that reading."""
    LIKELY = 1
    """The model is told too, and starters are written with it."""
    SURE = 2
    """The question uses the very thing that was defined, so code puts it in."""


@dataclass
class Taught:
    """A query as it would be with one point of a lesson."""

    sql: str
    need: Need
    example: Match
    point: Point


def untaught(sql: str, context: Context) -> Iterator[Taught]:
    """Each point that bears on the question and that the query lacks."""
    if context.is_correction:
        return  # The user may be taking a lesson back.
    points = [
        (example, point) for example in context.examples for point in points_of(example, context.schema)
    ]
    for example, point in points:
        parsed = context.schema.parse_as_meant(sql)
        carry = {"condition": _condition, "column": _column, "once": _once}[point.kind]
        found = None
        if any(table.name == point.ref.table for table in parsed.tables_read()):
            with suppress(InputError):  # The query is too intricate to edit.
                found = carry(parsed, point, example, context)
        if found and found[0] != parsed.sql:
            yield Taught(*found, example, point)


def with_lessons(sql: str, context: Context, least: Need) -> list[Taught]:
    """One after another. The last has them all."""
    done: list[Taught] = []
    while True:
        left = (one for one in untaught(sql, context) if all(one.point != other.point for other in done))
        if (taught := next((one for one in left if one.need >= least), None)) is None:
            return done
        done.append(taught)
        sql = taught.sql


def _condition(
    parsed: ParsedQuery, point: Point, example: Match, context: Context
) -> tuple[str, Need] | None:
    [taught] = context.schema.parse(f"SELECT {point.sql}").selected()
    # What stands for a place as an origin stands for it as a destination too.
    elsewhere = [_texts(test) for test in own_tests(parsed) if point.ref not in refs_in(parsed, test)]
    if has_test(parsed, point.sql) or (
        point.word and len(_texts(taught)) > 1 and _texts(taught) in elsewhere
    ):
        return None
    own = [test for test in own_tests(parsed) if refs_in(parsed, test) == {point.ref}]
    if stand_ins := [test for test in own if _stands_in(test, taught, parsed, point, example, context)]:
        edits = [(*span(test), _in_place_of(test, point.sql, parsed, context)) for test in stand_ins]
        return parsed.edited(dict.fromkeys(edits)).sql, Need.SURE
    if _is_meant(point.word, context):
        if (need := _need_for_a_word(parsed, point, taught, own, context)) is None:
            return None
    elif has_own_say(point.ref, taught, parsed, context):
        return None
    elif point.word and not is_exclusion(taught):
        if example.lesson != "meaning":
            return None
        need = Need.POSSIBLE
    elif _has_measure_of(parsed, context.schema.parse_as_meant(example.sql or "")):
        need = Need.LIKELY if example.lesson and not point.word else Need.POSSIBLE
    else:
        return None
    return with_condition(parsed.sql, point.sql, point.ref, context), need


def _texts(test: exp.Expr) -> set[str]:
    return {one.name for one in test.find_all(exp.Literal) if one.is_string}


def _has_measure_of(parsed: ParsedQuery, example: ParsedQuery) -> bool:
    """A ranking's measure is what it sorts by."""
    ranked_by = {ref for key in sort_keys(example.tree) for ref in refs_in(example, key)}
    return bool((figures_of(example) | ranked_by) & (figures_of(parsed) | parsed.columns()))


def _need_for_a_word(
    parsed: ParsedQuery, point: Point, taught: exp.Expr, own: list[exp.Expr], context: Context
) -> Need | None:
    """The question has the word, and the query lacks its condition. `own` are its others on that column."""
    has_other_values = any(isinstance(test.unnest(), exp.EQ | exp.In | exp.Like) for test in own)
    others = (" ".join(name_words(ref.column)) for ref in parsed.columns() - {point.ref})
    if (has_other_values and not is_exclusion(taught)) or any(uses_word(name, point.word) for name in others):
        return None
    if parsed.tree.find(exp.Div):
        return Need.LIKELY  # In a share, it may belong to the part or to the whole.
    is_plain = not (own or DENIAL.search(context.question))
    return (
        Need.SURE
        if is_plain and not has_own_say(point.ref, taught, None, context, point.word)
        else Need.POSSIBLE
    )


def _is_meant(word: str, context: Context) -> bool:
    """In the name "Big Sur", the word "big" is not."""
    question = context.question
    for mention in context.mentions:
        if len(words(mention.written)) > 1 and mention.is_marked:
            question = question.replace(mention.written, " ")
    return uses_word(question, word)


def _stands_in(
    test: exp.Expr, taught: exp.Expr, parsed: ParsedQuery, point: Point, example: Match, context: Context
) -> bool:
    """Whether a condition on the same column is the model's own idea of the taught word."""
    if not point.word or is_exclusion(test) != is_exclusion(taught):
        return False
    values, is_meant = list(test.find_all(exp.Literal)), _is_meant(point.word, context)
    has_text = any(one.is_string for one in values)
    if point.old and has_text:
        # "Musicians but not singers" spells out a value that the lesson takes in, and so has its own say.
        added = {one.name.strip("%") for one in taught.find_all(exp.Literal)}
        added = {one for one in added if one not in point.old and not uses_word(point.word, one)}
        if any(uses_word(context.question, one) for one in added):
            return False
        if same_test(unqualified(parsed, test), point.old, parsed):
            return is_meant or all(one.name.strip("%") in point.sql for one in values)
    is_own_idea = all(not context.says(one.name) or uses_word(point.word, one.name) for one in values)
    # "Over" and "at least" are alike. "Under" may stand for the opposite word.
    is_alike = test.unnest().key[:2] == taught.unnest().key[:2]
    is_synonym = example.lesson == "meaning" and not has_text
    is_spelt = has_text and any(
        uses_word(one.name, point.word) or one.name.strip("%") in point.sql for one in values
    )
    return is_own_idea and (
        (is_meant and is_spelt) or (is_alike and not has_text and (is_meant or is_synonym))
    )


def _in_place_of(test: exp.Expr, sql: str, parsed: ParsedQuery, context: Context) -> str:
    """The taught condition, for the same rows as the one that it replaces."""
    column = test.find(exp.Column)
    source = parsed.source_of(column) if column and column.table else None
    return qualified(sql, parsed.qualifier(source) if source else "", context)


def _column(parsed: ParsedQuery, point: Point, example: Match, context: Context) -> tuple[str, Need] | None:
    [new] = context.schema.parse(f"SELECT {point.sql}").selected()
    # A calculation takes the column's place only where that is summed up.
    places = parsed.tree.find_all(exp.Column) if isinstance(new, exp.Column) else summed_values(parsed)
    named = (
        one
        for one in places
        if isinstance(one, exp.Column) and parsed.text(one.this).lower() == point.old.lower()
    )
    uses = [one for one in named if (ref := parsed.resolve(one)) and ref.table == point.ref.table]
    has_both = isinstance(new, exp.Column) and point.ref in parsed.columns()
    if has_both or not uses or is_overruled(point, context.question):
        return None
    if _is_meant(point.word, context):
        need = Need.SURE
    elif point.word and example.lesson != "meaning" and isinstance(new, exp.Column):
        return None
    else:
        need = Need.LIKELY
    return parsed.edited(
        (*span(one), _in_place_of(one, point.sql, parsed, context)) for one in uses
    ).sql, need


def _once(parsed: ParsedQuery, point: Point, example: Match, context: Context) -> tuple[str, Need] | None:
    for select in parsed.tree.find_all(exp.Select) if point.ref not in parsed.columns() else []:
        columns = [column for column in columns_of(parsed, select, context) if column.sql]
        key = next((column for column in columns if column.field.ref == point.ref), None)
        if not (key and any(one.minds_repeats for one in measures(select))):
            continue
        asked = words(context.question)
        counted = " ".join(
            word for n, one in enumerate(asked) if one in _COUNTING for word in asked[n + 1 : n + 3]
        )
        others = [*_ROWS, *(column.field.said.split()[0] for column in columns)]
        if not figures_of(parsed) <= {ColumnRef(point.ref.table, "")}:
            need = Need.POSSIBLE
        elif any(uses_word(counted, name) for name in (point.word, *name_words(point.ref.table))):
            need = Need.SURE
        else:  # "How many people are in these films?" counts something else.
            need = (
                Need.POSSIBLE
                if any(uses_word(counted, name) for name in others) or not counted
                else Need.LIKELY
            )
        return each_once(parsed, select, key), need
    return None
