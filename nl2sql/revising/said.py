"""A follow-up or a correction, read against the query that it is about."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from sqlglot import exp

from nl2sql.context import Context
from nl2sql.examples.starters.shapes import cues
from nl2sql.linking.columns import Naming
from nl2sql.linking.fields import Field, Test
from nl2sql.linking.meaning import Meanings, likeness
from nl2sql.linking.mentions import Mention
from nl2sql.linking.readings import find_readings
from nl2sql.revising.cues import AS_WELL, DENIAL, FILLER, SIDE_BY_SIDE, STEERING
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.words import FUNCTION_WORDS, WORD, fold, name_words, words

_DENIED = {"=": "!=", "has": "lacks", ">": "<=", ">=": "<", "<": ">=", "<=": ">"}
_END_OF_CLAUSE = re.compile(r"[,;:.!?]\s|\b(?:but|just|only|instead)\b")


class Said:
    def __init__(self, text: str, question: str, parsed: ParsedQuery, context: Context, meanings: Meanings):
        self.text, self._starts = text, [match.start() for match in WORD.finditer(text)]
        self.words = [word.casefold() for word in WORD.findall(text)]
        self._compared = {one.ref for one in parsed.conditions()}
        self._tables = {table.name for table in parsed.tables_read()}
        mentions = list(map(self._narrowed, context.said_mentions))
        readings = find_readings(text, mentions, context.schema, meanings, cues())
        self.reading = min(readings, key=lambda one: one.rows.table not in self._tables, default=None)
        self.tests = list(map(self._as_meant, self.reading.tests)) if self.reading else []
        self.namings = [one for one in self.reading.namings if one.field] if self.reading else []
        # To say again what was asked, or what the rows are, asks for nothing.
        known = {*words(question), *(word for table in self._tables for word in name_words(table))}
        self._known = known - FUNCTION_WORDS - STEERING
        self.left = dict(self.reading.words if self.reading else enumerate(self.words))
        """The words that no change stands for yet, by their places."""
        wanted = {test.field.ref for test in self.tests if test.operator == "="}
        for mention in mentions:  # In "Bergen, not Oslo", the reading has already let Oslo go.
            place = sum(start < mention.start for start in self._starts)
            if mention.values[0].ref in wanted and all(test.place != place for test in self.tests):
                self.take(*self.denial_of(place))

    def _narrowed(self, mention: Mention) -> Mention:
        """A value that several columns hold is likeliest meant for one that the query filters on."""
        compared = [value for value in mention.values if value.ref in self._compared]
        at_hand = [value for value in mention.values if value.table in self._tables]
        return replace(mention, values=compared or at_hand or mention.values)

    def _as_meant(self, test: Test) -> Test:
        if self.denial_of(test.place):
            return replace(test, operator=_DENIED.get(test.operator, test.operator))
        return test

    def denial_of(self, place: int) -> list[int]:
        """The places of the words that deny this one."""
        before = self.text[: self._starts[min(place, len(self._starts) - 1)]]
        clause = max((found.end() for found in _END_OF_CLAUSE.finditer(before)), default=0)
        spans = [found.span() for found in DENIAL.finditer(before, clause)]
        return [p for p, start in enumerate(self._starts) if any(a <= start < b for a, b in spans[-1:])]

    def places(self, wanted: Iterable[str]) -> list[int]:
        wanted = set(wanted)
        return [place for place, word in self.left.items() if word in wanted]

    def take(self, *places: int) -> None:
        self.left = {place: word for place, word in self.left.items() if place not in places}

    def take_words(self, *wanted: str) -> None:
        self.take(*self.places(wanted))

    def take_names_of(self, field: Field) -> None:
        self.take(*(place for one in self.namings if one.field is field for place in one.places))

    def named_after(self, place: int) -> Naming | None:
        """The column that the next words name."""
        later = (
            p for p in range(place + 1, len(self.words)) if self.words[p] not in ("the", "each", "their")
        )
        start = next(later, None)
        return next((one for one in self.namings if start in one.places), None)

    def free_namings(self) -> Sequence[Naming]:
        return [one for one in self.namings if one.places & self.left.keys()]

    @property
    def compared(self) -> Field | None:
        """The column whose values are set side by side, as in "separately for men and women"."""
        fields = [test.field for test in self.tests if test.operator == "="]
        twice = (field for field in fields if fields.count(field) > 1)
        return next(twice, None) if SIDE_BY_SIDE.intersection(self.words) else None

    def misses(self, before: ParsedQuery, after: ParsedQuery) -> int:
        """How many of the words' columns and values a changed query lacks, or keeps though they are to go."""
        columns = {one.field.ref for one in self.namings if one.field and one.is_spelt and one.strength >= 1}
        named = [test for test in self.tests if not test.field.is_time]
        values = {str(test.value) for test in named if test.operator == "="}
        lacking = [value for value in values if fold(value) not in fold(f"{before.sql} {after.sql}")]
        lacking += [str(t.value) for t in named if t.operator == "!=" and _still_counts(t, before, after)]
        if AS_WELL.intersection(self.words):  # Then the values that it had must stay.
            refs = {test.field.ref for test in self.tests}
            lacking += [
                c.text
                for c in before.conditions()
                if c.ref in refs and c.operator == "eq" and c.text not in after.sql
            ]
        if (
            self.compared
            and not after.tree.find(exp.Group)
            and len(after.selected()) == len(before.selected())
        ):
            lacking.append("a figure for each")
        return len(columns - before.columns() - after.columns()) + len(lacking)

    @property
    def unread(self) -> list[str]:
        """Those of the words left that may ask for something."""
        telling = (
            word for place, word in self.left.items() if word not in FILLER and (place or word != "no")
        )
        return [word for word in telling if not any(likeness(word, known) == 1 for known in self._known)]


def _still_counts(test: Test, before: ParsedQuery, after: ParsedQuery) -> bool:
    """Whether the changed query takes in a value that was to be left out."""
    value, ref = str(test.value), test.field.ref
    own = [one for one in after.conditions() if one.ref == ref]
    if same := [one for one in own if fold(one.text).strip("%") == fold(value)]:
        return all(one.is_kept for one in same)
    # Of a query that asked for that value alone, "drop it" may mean the filter.
    return not own and {one.text for one in before.conditions() if one.ref == ref} != {value}
