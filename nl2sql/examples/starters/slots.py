"""A technique with its slots filled from one reading of a question, as SQL and in words."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from nl2sql.examples.starters.choosing import Choice, UnfitError
from nl2sql.examples.starters.library import SLOT, Technique
from nl2sql.examples.starters.query_text import (
    QueryText,
    bound_in_words,
    field_in_words,
    in_words,
    value_in_words,
)
from nl2sql.examples.starters.shapes import wants_lowest
from nl2sql.linking.readings import Reading
from nl2sql.sql.dialect import Dialect
from nl2sql.sql.text import display_name
from nl2sql.words import one_line, plural, singular_to_show

_ENDS = {None: ("highest", "lowest"), "many": ("most", "fewest"), "often": ("most", "least")}
_USUAL_COUNT = 3


@dataclass
class Filled:
    sql: str
    misfit: float
    """How much of it is guessed, and how much of the question it leaves out. 1 is about one column."""
    say: Callable[[str], str]
    """Fills a wording."""


def fill(technique: Technique, reading: Reading, dialect: Dialect) -> Filled | None:
    try:
        return _Filling(technique, reading, dialect).filled()
    except UnfitError:
        return None


class _Filling:
    def __init__(self, technique: Technique, reading: Reading, dialect: Dialect) -> None:
        self._technique, self._reading, self._dialect = technique, reading, dialect
        self._choice = Choice(technique, reading)
        self._text = QueryText(reading, dialect, self._choice.tables)

    def filled(self) -> Filled:
        sql = self._technique.sql
        if not self._choice.filter:
            sql = re.sub(r" (WHERE|AND) \{filter\}", "", sql)
        misfit = self._choice.misfit + 0.2 * self._text.join_count
        return Filled(SLOT.sub(lambda slot: self._sql(slot[1], slot[2]), sql), misfit, self._say)

    def _sql(self, slot: str, part: str | None) -> str:
        text, dialect, tally = self._text, self._dialect, self._choice.tally
        if slot == "missing":
            test = f"{text.column(self._choice.fields['column'][0])} IS NULL"
            return (
                f"({test} OR {text.conditions(self._choice.tests[slot])})"
                if self._choice.tests[slot]
                else test
            )
        if tests := self._choice.tests.get(slot):
            field = tests[0].field
            if part == "column":
                return (
                    text.year(field)[0]
                    if field.is_time and len(str(tests[0].value)) == 4
                    else text.column(field)
                )
            is_two_times = field.is_time and slot == "pair"  # And not the range between them.
            test = (
                f"({' OR '.join(text.conditions([one]) for one in tests)})"
                if is_two_times
                else text.conditions(tests)
            )
            if part == "count":
                return (
                    f"SUM(CASE WHEN {test} THEN {text.column(tally)} END)"
                    if tally
                    else dialect.count_where(test)
                )
            return test
        if fields := self._choice.fields.get(slot):
            column = ", ".join(map(text.column, fields))
            match part or slot:
                case "year":
                    return text.year(fields[0])[0]
                case "month":
                    return dialect.month(column, fields[0].type)
                case "median":
                    return dialect.median(column)
                case "key":
                    return text.grouping(fields[0])
                case "name":
                    return display_name(fields[0].ref.column)
            return column
        return self._other_sql(slot)

    def _other_sql(self, slot: str) -> str:
        text, reading = self._text, self._reading
        match slot:
            case "table":
                return text.source()
            case "filter":
                return text.conditions(self._choice.filter)
            case "count":
                return f"SUM({text.column(self._choice.tally)})" if self._choice.tally else "COUNT(*)"
            case "n":
                return str(reading.count or (1 if "{n.or1}" in self._technique.sql else _USUAL_COUNT))
            case "bound":
                return f"{reading.bounds[0].operator} {reading.bounds[0].number:.15g}"
            case "absent":
                pointer, target = reading.paths[self._choice.other_table][0].pairs[0]
                column, other = (
                    display_name(pointer.column),
                    reading.tables[pointer.table].named(pointer.column),
                )
                known = f" WHERE {column} IS NOT NULL" if not other or other.profile.has_gaps else ""
                return (
                    f"{text.name(target)} NOT IN (SELECT {column} FROM {display_name(pointer.table)}{known})"
                )
            case "extreme":
                return "MIN" if wants_lowest(reading) else "MAX"
        assert slot == "order", slot
        is_lowest = wants_lowest(reading)
        has_gaps = any(
            f.profile.has_gaps and f.is_measure for fields in self._choice.fields.values() for f in fields
        )
        meets_gaps_first = (has_gaps or bool(self._choice.tests)) and self._dialect.sorts_missing_first(
            descending=not is_lowest
        )
        return ("ASC" if is_lowest else "DESC") + (" NULLS LAST" if meets_gaps_first else "")

    def _say(self, wording: str) -> str:
        said = SLOT.sub(lambda slot: self._words(slot[1], slot[2]), wording[:-1])
        return one_line(f"{said} {in_words(self._choice.filter, self._reading)}") + wording[-1]

    def _words(self, slot: str, part: str | None) -> str:
        if slot in ("earlier", "later"):
            return self._choice.fields[slot][0].year
        if fields := self._choice.fields.get(slot):
            said = " and ".join(field_in_words(field, self._reading) for field in fields)
            return plural(singular_to_show(said)) if part == "plural" else said
        if tests := self._choice.tests.get(slot):
            return (
                in_words(tests, self._reading).removeprefix("with ")
                if slot == "test"
                else " and ".join(map(value_in_words, tests))
            )
        match slot:
            case "subject":
                return self._choice.fields["later"][0].subject or "the figure"
            case "n":
                return self._other_sql(slot)
            case "most":
                return _ENDS[part][wants_lowest(self._reading)]
            case "bound":
                return bound_in_words(self._reading.bounds[0])
        thing = (
            self._reading.tables[self._choice.other_table] if slot == "others" else self._reading.rows
        ).thing
        return thing if slot == "thing" else plural(thing)
