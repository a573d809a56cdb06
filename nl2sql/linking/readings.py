"""The ways to read a question against the data: whose rows it is about, which columns, which conditions."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from nl2sql.catalog.keys import Key, shortest_paths
from nl2sql.catalog.schema import Schema
from nl2sql.linking import categories
from nl2sql.linking.bounds import Bound, find_bounds
from nl2sql.linking.columns import Namer, Naming
from nl2sql.linking.fields import Field, Fields, Test
from nl2sql.linking.meaning import Meanings
from nl2sql.linking.mentions import Mention
from nl2sql.linking.periods import Period, find_periods
from nl2sql.linking.tables import likely_tables
from nl2sql.linking.values import Value
from nl2sql.words import LEAVING_OUT, WORD, fold, numbers_in, singular, words

_MOST_TABLES, _MOST_READINGS = 8, 8
# What a name or a value is worth in a table that a row points to, and in one whose rows point to it.
_IN_A_PARENT, _IN_A_CHILD = 0.9, 0.75
_SETS_SIDE_BY_SIDE = re.compile(r",|\b(?:and|or|than|vs|versus|compared?|for every|per)\b", re.IGNORECASE)
_EXCLUDES = re.compile(
    rf"\b(?:{LEAVING_OUT}|not(?: in| from)?|exclude[sd]|leaves out|outside(?: of)?|non)[ -](?:the )?\Z",
    re.IGNORECASE,
)
_BEFORE_THE_QUESTION = re.compile(r"[^?]*(?:\w{3}[.!]|:) (?=[^?]+\?)")
# What a value is worth that the question gives only in other words.
_HINTED = 0.5


@dataclass
class Reading:
    rows: Fields
    tables: dict[str, Fields]
    paths: dict[str, list[Key]]
    """How each other table is joined."""
    namings: list[Naming] = field(default_factory=list)
    tests: list[Test] = field(default_factory=list)
    bounds: list[Bound] = field(default_factory=list)
    """A bound may be on a group's total, so each is listed here as well as among the tests."""
    count: int | None = None
    """A number that is left over, such as the 5 of "top 5"."""
    years: list[str] = field(default_factory=list)
    worth: float = 0
    words: dict[int, str] = field(default_factory=dict)
    """The question's, by place, without those of its values and bounds."""
    start: int = 0
    """The place at which it starts to ask, after any words about why."""
    roles: dict[str, str] = field(default_factory=dict)
    """For each table that several keys lead to, the column by which it is joined."""


def find_readings(
    question: str, mentions: Sequence[Mention], schema: Schema, meanings: Meanings, cues: Collection[str]
) -> list[Reading]:
    """The likeliest first. `cues` are words that may well say what to compute."""
    tables = [table for table in schema.tables if table.name in schema.profile]
    if len(tables) > _MOST_TABLES:
        likely = [
            table for table in likely_tables(question, mentions, schema, []) if table.name in schema.profile
        ]
        tables = (likely or tables)[:_MOST_TABLES]
    reader = _Reader(question, mentions, [Fields(table, schema) for table in tables], schema, meanings, cues)
    found = [reading for table in reader.tables.values() for reading in reader.readings(table)]
    return sorted(found, key=lambda reading: -reading.worth)[:_MOST_READINGS]


class _Reader:
    def __init__(
        self,
        question: str,
        mentions: Sequence[Mention],
        tables: Sequence[Fields],
        schema: Schema,
        meanings: Meanings,
        cues: Collection[str],
    ) -> None:
        self._question, self._meanings = question, meanings
        self._mentions = mentions = _with_categories(question, mentions, tables)
        self.tables = {table.table: table for table in tables}
        keys = [*schema.keys, *schema.likely_keys]
        self._keys = [
            key for key in keys if key.child != key.parent and {key.child, key.parent} <= {*self.tables}
        ]
        self._starts = [match.start() for match in WORD.finditer(question)]
        self._periods = find_periods(question, mentions)
        self._bounds = [  # "60+" may be a value.
            bound
            for bound in find_bounds(question)
            if not any(m.start <= bound.start and bound.end <= m.end + 1 for m in mentions)
        ]
        # A year may be part of a column's name, but the "June" before it is not.
        dated = [period for period in self._periods if len(period.iso) > 4]
        self._namer = Namer(
            self._words_outside([*mentions, *self._bounds, *dated]), cues, tables, schema.notes, meanings
        )

    def _words_outside(self, parts: Sequence[Mention | Bound | Period]) -> dict[int, str]:
        return {
            place: fold(match[0])
            for place, match in enumerate(WORD.finditer(self._question))
            if not any(part.start <= match.start() < part.end for part in parts)
        }

    def _place(self, start: int) -> int:
        return sum(earlier < start for earlier in self._starts)

    def readings(self, rows: Fields) -> Iterator[Reading]:
        """The best one for these rows, and those that differ from it in one choice."""
        ways = {
            name: paths
            for name in self.tables
            if name != rows.table and (paths := shortest_paths(self._keys, [rows.table], [name]))
        }
        weights = {rows.table: 1.0} | {name: _weight(rows.table, paths[0]) for name, paths in ways.items()}
        options = self._namer.namings(weights)
        namings = [one[0] for one in options]
        homes = self._homes(namings, weights)
        values = [one[0] for one in homes]

        def read(namings: list[Naming], values: list[tuple[float, Test]], turn: int = 0) -> Reading:
            tests = _without_idle([test for _, test in values])
            paths = {name: _by_role(paths, namings, tests)[turn % len(paths)] for name, paths in ways.items()}
            worth = sum(one.strength for one in namings) + sum(worth for worth, _ in values) - 0.05 * turn
            roles = {name: paths[name][-1].pairs[0][0].column for name in ways if len(ways[name]) > 1}
            return self._completed(
                Reading(rows, self.tables, paths, namings, tests, worth=worth, roles=roles)
            )

        if hinted := self._hinted(rows, namings, values):
            # A word that is a value, as "women" may be, does not name a column too.
            used = {test.place for _, test in hinted}
            options = [one for one in options if one[0].is_spelt or not one[0].places <= used]
            namings = [one[0] for one in options]
            yield read(namings, values)
            values += hinted
        yield read(namings, values)
        for position, rivals in enumerate(options):
            for rival in rivals[1:]:
                yield read([*namings[:position], rival, *namings[position + 1 :]], values)
        for position, others in enumerate(homes):
            for other in others[1:2]:
                yield read(namings, [*values[:position], other, *values[position + 1 :]])
        if any(len(paths) > 1 for paths in ways.values()):
            yield read(namings, values, 1)

    def _homes(self, namings: list[Naming], weights: dict[str, float]) -> list[list[tuple[float, Test]]]:
        """For each value, the columns that it may be meant for, the likeliest first."""
        found: list[list[tuple[float, Test]]] = []
        before: Mention | None = None
        for mention in self._mentions:
            place, homes = self._place(mention.start), dict[Field, tuple[float, Test]]()
            is_excluded = _EXCLUDES.search(self._question, 0, mention.start)
            for value in mention.values:
                home = self.tables[value.table].named(value.column) if value.table in weights else None
                if home is None or home in homes:
                    continue
                worth = weights[value.table] * (0.6 if mention.is_guess or not mention.is_marked else 1)
                worth += 0.1 * (home is self.tables[value.table].label) - 0.05 * len(homes)
                worth += sum(0.3 for one in namings if one.field is home and one.is_spelt)
                if before and found[-1][0][1].field is home:
                    # "Oslo or Bergen" are two origins, but "Oslo to Bergen" are not.
                    gap = self._question[before.end : mention.start]
                    worth += 0.2 if _SETS_SIDE_BY_SIDE.search(gap) else -0.2
                part = mention.part_in(value.ref)
                operator = ("lacks" if part else "!=") if is_excluded else "has" if part else "="
                homes[home] = worth, Test(home, operator, part or value.text, place)
                if mention.how == "taught":
                    sql = f"NOT ({value.text})" if is_excluded else value.text
                    homes[home] = (
                        worth,
                        Test(home, "taught", sql, place, "not " * bool(is_excluded) + mention.written),
                    )
            if homes:
                found.append(sorted(homes.values(), key=lambda one: -one[0]))
                before = mention
        return found

    def _hinted(
        self, rows: Fields, namings: list[Naming], values: list[tuple[float, Test]]
    ) -> list[tuple[float, Test]]:
        """The values of categories that the question gives in other words."""
        given = {test.field for _, test in values}
        open_fields = [field for field in rows.categories if field not in given]
        named = {place for naming in namings if naming.is_spelt for place in naming.places}
        free = {place: word for place, word in self._namer.telling.items() if place not in named}
        tests = list(categories.by_one_word(free, open_fields, self._meanings))
        tests += [
            test
            for naming in namings
            if naming.field not in {*given, *(test.field for test in tests)}
            if naming.places.isdisjoint(test.place for test in tests)
            for test in categories.implied(naming, self._words_outside([]))
        ]
        return [(_HINTED, test) for test in tests]

    def _completed(self, reading: Reading) -> Reading:
        """With the question's times and numbers, each on the column that is nearest to it."""
        named = {place for naming in reading.namings for place in naming.places}
        times = [one.field for one in reading.namings if one.field and one.field.is_time] + reading.rows.times
        times += [time for name in reading.paths for time in self.tables[name].times]
        for period in self._periods if times else []:
            if (place := self._place(period.start)) not in named:
                time = min(times, key=lambda one: len(period.iso) > 4 and one.profile.kind == "year")
                iso = period.iso[:4] if time.profile.kind == "year" else period.iso
                reading.tests.append(Test(time, period.side, iso, place))
                reading.worth += 0.5
        measures = [one for one in reading.namings if one.field and one.field.is_measure]
        for bound in self._bounds:
            after = [singular(word) for word in words(self._question[bound.end :])[:1]]
            if after == ["time"] or (after == [singular(reading.rows.thing)] and not reading.rows.tally):
                continue  # It is on a count of rows.
            place = self._place(bound.start)
            near = min(measures, key=lambda one: min(abs(p - place) for p in one.places), default=None)
            if measure := near.field if near else next(iter(reading.rows.measures), None):
                is_fraction = bound.is_percent and all(
                    isinstance(value, int | float) and value <= 1 for value in measure.profile.values
                )
                number = bound.number / 100 if is_fraction else bound.number
                reading.tests.append(Test(measure, bound.operator, number, place))
        free = self._words_outside([*self._mentions, *self._bounds, *self._periods])
        numbers = {p: word for p, word in free.items() if p not in named and free.get(p - 1) != "per"}
        counts = [number for word in numbers.values() for number in numbers_in(word)]
        reading.count = next((int(n) for n in counts if 1 < n <= 100), None)
        preamble = _BEFORE_THE_QUESTION.match(self._question)
        reading.start = self._place(preamble.end()) if preamble else 0
        reading.tests.sort(key=lambda test: test.place)
        reading.bounds, reading.words = self._bounds, free
        reading.years = [period.iso[:4] for period in self._periods]
        return reading


def _with_categories(question: str, mentions: Sequence[Mention], tables: Sequence[Fields]) -> list[Mention]:
    found = list(WORD.finditer(question))
    said = {place: fold(match[0]) for place, match in enumerate(found)}
    spans: dict[tuple[int, int], list[Value]] = {}
    for test, places in categories.by_their_words(said, [f for table in tables for f in table.categories]):
        start, end = found[min(places)].start(), found[max(places)].end()
        spans.setdefault((start, end), []).append(
            Value(test.field.ref.table, test.field.ref.column, str(test.value))
        )
    kept = list(mentions)
    for (start, end), values in sorted(spans.items(), key=lambda one: one[0][0] - one[0][1]):
        if all(end <= other.start or other.end <= start for other in kept):
            kept.append(Mention(start, end, question[start:end], values, "part", is_marked=False))
    return sorted(kept, key=lambda mention: mention.start)


def _without_idle(tests: Sequence[Test]) -> list[Test]:
    """To leave one value out adds nothing to asking for another."""
    fixed = {test.field for test in tests if test.operator == "="}
    kept = (test for test in tests if test.operator not in ("!=", "lacks") or test.field not in fixed)
    return list({(test.field, test.value): test for test in kept}.values())


def _weight(start: str, path: Sequence[Key]) -> float:
    weight = 1.0
    for key in path:
        weight *= _IN_A_PARENT if key.child == start else _IN_A_CHILD
        start = key.other_end(start)
    return weight


def _by_role(paths: list[list[Key]], namings: Sequence[Naming], tests: Sequence[Test]) -> list[list[Key]]:
    """Of several keys to one table, one that is named comes first, and one whose value is given last."""

    def standing(path: list[Key]) -> tuple[bool, float]:
        pointers = {child for key in path for child, _ in key.pairs}
        named = (one.strength for one in namings if one.is_spelt and one.field and one.field.ref in pointers)
        return any(test.field.ref in pointers for test in tests), -sum(named)

    return sorted(paths, key=standing)
