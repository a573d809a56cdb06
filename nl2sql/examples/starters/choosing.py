"""Which of a reading's columns and conditions goes into each of a technique's slots."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations

from nl2sql.examples.starters.library import SLOT, Technique
from nl2sql.linking.fields import Field, Test
from nl2sql.linking.readings import Reading
from nl2sql.words import singular

_PAIRS = {"first": "second", "before": "after", "earlier": "later"}


class UnfitError(Exception):
    """The reading has nothing for one of the slots."""


class Choice:
    def __init__(self, technique: Technique, reading: Reading) -> None:
        self._technique, self._reading, self._rows = technique, reading, reading.rows
        self.filter = list(reading.tests)
        """The conditions that no slot has taken."""
        self.tables: list[str] = []
        self.fields: dict[str, list[Field]] = {}
        self.tests: dict[str, list[Test]] = {}
        self.misfit = 0.0
        self.other_table = ""
        self._named: dict[Field, float] = {}
        """Each column that the question names, in its order, and how surely."""
        self._tables_named: dict[str, float] = {}
        for naming in reading.namings:
            field, strength = naming.field, min(naming.strength, 2)
            strength *= 0.4 if max(naming.places) < reading.start else 1
            if not field and naming.table != self._rows.table:
                self._tables_named[naming.table] = min(strength, 1)
                # A table stands for its label, unless the question says which of its columns it wants.
                is_detailed = any(
                    n.table == naming.table and n.field and n.strength > 0.7 for n in reading.namings
                )
                field = None if is_detailed else reading.tables[naming.table].label
            if field:
                self._named[field] = max(self._named.get(field, 0), strength)
        # "Deaths in 2022" does not name the deaths of other years.
        dated = {field.subject for field in self._named if field.year in reading.years}
        others = [f for f in self._named if f.year and f.subject in dated and f.year not in reading.years]
        self._named = {field: sure for field, sure in self._named.items() if field not in others}
        self._fill()

    def _fill(self) -> None:
        slots = dict.fromkeys(slot[1] for slot in SLOT.finditer(self._technique.sql))
        # Conditions first, as a column that has one is seldom what is to be shown.
        conditions = ("test", "pair", "bound", "absent", "missing", *_PAIRS)
        for slot in sorted(slots, key=lambda slot: (slot not in conditions, slot in ("test", "column"))):
            self._choose(slot)
        if "filtered" in self._technique.tags and not self.filter:
            raise UnfitError
        used = [field for fields in self.fields.values() for field in fields]
        tests = [*self.filter, *(test for tests in self.tests.values() for test in tests)]
        used += [test.field for test in tests]
        tables = [field.ref.table for field in used]
        if not tables or any(slot in self._technique.sql for slot in ("count}", "COUNT(*)", "{absent}")):
            tables.append(self._rows.table)
        if self.filter and "{filter}" not in self._technique.sql:
            raise UnfitError
        self.tables = tables
        is_bounded = "bound" in slots or any(test.field.is_measure for test in tests)
        self.misfit += self._left_out(used, tables)
        self.misfit += 2.5 if self._reading.bounds and not is_bounded else 0
        self.misfit += 0.7 if self._reading.count and "n" not in slots else 0

    @property
    def tally(self) -> Field | None:
        """In a table of flights with a column `count`, to count flights is to add that up."""
        namings = self._reading.namings
        is_named = any(naming.table == self._rows.table and not naming.field for naming in namings)
        return self._rows.tally if is_named and self._rows.label not in self._named else None

    def _left_out(self, used: Sequence[Field], tables: Sequence[str]) -> float:
        keys = [key for table in tables for key in self._reading.paths.get(table, [])]
        joining = {end for key in keys for pair in key.pairs for end in pair}
        read = {*tables, self.other_table, *(end.table for end in joining)}
        left = sum(0.5 * strength for table, strength in self._tables_named.items() if table not in read)
        for field, strength in self._named.items():
            table = self._reading.tables[field.ref.table]
            if field not in used and field.ref not in joining:
                # "Majors" may be what the rows are, and not a column to show.
                left += min(strength, 1) * (0.3 if table.names_rows(field) or strength < 0.6 else 1)
        return left + (0.5 if self._pair(self.filter, of_time=False) else 0)

    def _choose(self, slot: str) -> None:
        rows = self._rows
        match slot:
            case "test":
                test = max(self.filter, key=self._as_a_part, default=None)
                self.misfit += 0.3 if test and test.field.is_time else 0
                self._take({slot: [t for t in self.filter if test and t.field is test.field]})
            case "first" | "before":
                pair = self._pair(self.filter, of_time=slot == "before")
                if slot == "first" and pair and self._follows(pair[0], {"every"}, 8):
                    pair.reverse()  # "For every cat, how many dogs?"
                self._take({slot: pair[:1], _PAIRS[slot]: pair[1:]})
            case "pair":
                self._take(
                    {slot: self._pair(self.filter, of_time=False) or self._pair(self.filter, of_time=True)}
                )
            case "bound":
                if not self._reading.bounds:
                    raise UnfitError
                self.filter = [test for test in self.filter if not test.field.is_measure]
            case "earlier":
                self._choose_years()
            case "missing":  # A value that is named beside it, such as "N/A", marks a gap too.
                gaps = [t for t in self.filter if t.field in self._named and t.operator == "="]
                self.filter = [test for test in self.filter if test not in gaps[-1:]]
                self._choose("column")
                # "No schools" is about the rows of that table, and not about a gap in it.
                self.misfit += 2 if self.fields["column"][0].ref.table != rows.table else 0
                self.tests[slot] = [test for test in gaps[-1:] if test.field in self.fields["column"]]
                self.filter += [test for test in gaps[-1:] if test not in self.tests[slot]]
            case "absent":
                paths = [(n.table, self._reading.paths.get(n.table, [])) for n in self._reading.namings]
                children = [table for table, path in paths if len(path) == 1 and path[0].child == table]
                if not children:
                    raise UnfitError
                self.other_table = children[0]
            case "measure" | "measure2":
                is_plain = rows.tally or len(rows.measures) == 1
                cost = (0.15 if is_plain else 1) + (1 if slot == "measure2" else 0)
                self._field(slot, lambda f: f.is_measure, rows.measures, cost)
            case "part":
                self._choose("measure")
                self._choose("measure2")
                both = [*self.fields["measure"], *self.fields["measure2"]]
                part, whole = sorted(both, key=lambda field: field.size)
                self.fields |= {"part": [part], "whole": [whole]}
            case "group" | "group2":
                cost = 1.5 if slot == "group2" else 0.3 if rows.label in rows.categories else 0.6
                self._field(slot, self._is_a_group, rows.categories, cost)
            case "label":
                labels = [rows.label] if rows.label else []
                self._field(slot, self._is_a_label, labels, 0.1)
                # A value that repeats is more likely a group than the name of one row.
                is_merged = re.search("DISTINCT|GROUP", self._technique.sql)
                self.misfit += 0.8 if self._is_a_group(self.fields[slot][0]) and not is_merged else 0
            case "name":
                self._field(slot, lambda f: f is rows.label, [rows.label] if rows.label else [], 0.1)
            case "column":
                self._field(slot, lambda f: True, rows.all, 1.5)
            case "columns":
                free = [f for f, sure in self._named.items() if self._is_free(f) and sure >= 0.45]
                self._field(slot, lambda f: True, rows.all, 1.5)
                self.fields[slot] = free[:4] or self.fields[slot]
            case "time" | "year" | "month":
                times = [f for f in (*self._named, *rows.times) if f.is_time]
                times = [f for f in times if slot != "month" or f.profile.kind == "date"]
                if not times:
                    raise UnfitError
                self.fields[slot] = times[:1]
            case "n":
                self.misfit += 0 if self._reading.count or "{n.or1}" in self._technique.sql else 0.7

    def _as_a_part(self, test: Test) -> tuple[bool, bool, int]:
        """How likely a condition picks a share's part, and not its whole."""
        return not test.field.is_time, not self._follows(test, {"of", "among", "in"}, 2), test.place

    def _follows(self, test: Test, words: set[str], reach: int) -> bool:
        return any(self._reading.words.get(test.place - back) in words for back in range(1, reach + 1))

    def _choose_years(self) -> None:
        """Two columns of one measure: those of the years that the question gives, or the last two."""
        said = set(self._reading.years) | {singular(word) for word in self._reading.words.values()}

        def evidence(series: list[Field]) -> int:
            return len(said.intersection(singular(w) for field in series for w in field.said.split()))

        if not (series := max(self._rows.series, key=evidence, default=[])):
            raise UnfitError
        given = [field for field in series if field.year in said]
        self.misfit += 0 if len(given) > 1 else 0.4
        earlier, *_, later = given if len(given) > 1 else series[-2:]
        self.fields |= {"earlier": [earlier], "later": [later]}
        words = {word for field in series for word in field.said.split()}
        self._named = {f: sure for f, sure in self._named.items() if words.isdisjoint(f.said.split())}

    def _is_a_label(self, field: Field) -> bool:
        """In "Which user joined first?", the date orders the rows, and does not say which one it is."""
        is_the_order = field.is_time and "{time}" in self._technique.sql
        return not (field.is_measure or field.profile.kind == "other" or is_the_order)

    def _is_a_group(self, field: Field) -> bool:
        is_a_row = field.ref.table == self._rows.table and field.profile.kind in ("name", "key", "other")
        return not (field.is_measure or field.is_time or is_a_row)

    def _is_free(self, field: Field) -> bool:
        tests = [*self.filter, *(test for tests in self.tests.values() for test in tests)]
        fixing = ("=",) if field is self._rows.label else ("=", "has")
        is_fixed = any(test.field is field and test.operator in fixing for test in tests)
        chosen = {
            other.ref.column for fields in self.fields.values() for other in fields if not other.is_measure
        }
        return (
            not is_fixed
            and field.ref.column not in chosen
            and all(field not in fields for fields in self.fields.values())
        )

    def _field(self, slot: str, fits: Callable[[Field], bool], guesses: Sequence[Field], cost: float) -> None:
        """The one that the question names most surely. Otherwise a guess."""
        named = [field for field in self._named if fits(field) and self._is_free(field)]
        bounded = {test.field for test in self.filter}

        def sureness(field: Field) -> float:
            return self._named[field] * (0.5 if field in bounded else 1)

        # Of two that are compared, the one that is named first is the first.
        takes_two = "{" + slot + "2}" in self._technique.sql
        surest = sorted(named, key=lambda field: -round(sureness(field), 1))[: 1 + takes_two]
        found = [field for field in named if field in surest]
        self.misfit += 0.3 * max(1 - sureness(found[0]), 0) if found else cost
        if not (found := found or list(filter(self._is_free, guesses))):
            raise UnfitError
        self.fields[slot] = found[:1]

    @staticmethod
    def _pair(tests: Sequence[Test], *, of_time: bool) -> list[Test]:
        """Two values of one column."""
        operators = ("=", ">=") if of_time else ("=", "has", "taught")
        single = [test for test in tests if test.field.is_time == of_time and test.operator in operators]
        pair = next((list(two) for two in combinations(single, 2) if two[0].field is two[1].field), [])
        return sorted(pair, key=lambda test: str(test.value)) if of_time else pair

    def _take(self, chosen: dict[str, list[Test]]) -> None:
        """Out of the conditions on all rows."""
        if not all(chosen.values()):
            raise UnfitError
        self.filter = [test for test in self.filter if not any(test in tests for tests in chosen.values())]
        for slot, tests in chosen.items():
            self.tests[slot] = [
                replace(t, operator="=") if t.field.is_time and slot != "test" else t for t in tests
            ]
