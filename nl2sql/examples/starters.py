"""Examples written from a database's own tables, keys and values, so that an empty store has some to show."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, permutations, zip_longest

from nl2sql.catalog.keys import Key
from nl2sql.catalog.schema import ColumnProfile, Schema
from nl2sql.engines.base import Cell
from nl2sql.examples.example import STARTER, Example, question_key, read_example
from nl2sql.sql.dialect import Dialect
from nl2sql.sql.tables import Table
from nl2sql.sql.text import display_name, quote_string
from nl2sql.trace import pair, write_trace
from nl2sql.words import name_words, plural, singular_to_show

MAX_STARTERS = 400

Draft = tuple[str, str, str]
"""A kind, a question and its SQL."""


def write_starters(schema: Schema) -> list[Example]:
    """Each table and key gives one in turn, so that a large schema is covered thinly rather than in part."""
    things = {table.name: _Thing(table, schema) for table in schema.tables if table.name in schema.profile}
    keys = [key for key in schema.keys if {key.child, key.parent} <= set(things)]
    keys = [key for key in keys if key.child != key.parent]
    writers = [(thing.table, _on_table(thing)) for thing in things.values()]
    writers += [(f"{key.child} {key.parent}", _along_key(key, things, keys)) for key in keys]
    writers += [
        (f"{first.parent} {second.parent}", _across(first, second, things))
        for first, second in islice(
            (p for p in permutations(keys, 2) if _is_bridge(*p, things)), MAX_STARTERS
        )
    ]
    rounds = zip_longest(*([(subject, draft) for draft in drafts] for subject, drafts in writers))

    examples: dict[str, Example] = {}
    asked = set()
    for subject, (kind, question, sql) in filter(None, chain.from_iterable(rounds)):
        if question_key(question) in asked:
            continue
        asked.add(question_key(question))
        stem = STARTER + "-".join([*name_words(subject), kind])
        name = next(
            n for n in (stem, *(f"{stem}-{n}" for n in range(2, MAX_STARTERS + 2))) if n not in examples
        )
        examples[name] = read_example(name, write_trace(pair(question, sql, name)), name)
        if len(examples) == MAX_STARTERS:
            break
    return list(examples.values())


def _spoken(name: str) -> str:
    return " ".join(name_words(name)) or "value"


def _literal(value: Cell) -> str:
    return quote_string(value) if isinstance(value, str) else str(value)


@dataclass
class _Column:
    table: str
    profile: ColumnProfile
    type: str
    dialect: Dialect

    @property
    def said(self) -> str:
        return _spoken(self.profile.name)

    @property
    def sql(self) -> str:
        return display_name(self.profile.name)

    @property
    def full(self) -> str:
        return f"{display_name(self.table)}.{self.sql}"

    @property
    def value(self) -> Cell:
        return self.profile.values[0]

    def number(self, sql: str) -> str:
        if self.profile.kind == "number":
            return sql
        for mark in ",$":
            if any(mark in str(value) for value in self.profile.values):
                sql = f"REPLACE({sql}, '{mark}', '')"
        return self.dialect.to_number(sql)

    @property
    def descending(self) -> str:
        return "DESC NULLS LAST" if self.dialect.sorts_missing_highest else "DESC"

    def year(self) -> tuple[str, Cell]:
        """The SQL for its year, and one year that it holds."""
        if self.profile.kind != "date":
            return self.sql, self.value
        return self.dialect.year(self.sql, self.type, str(self.value)[:4])


class _Thing:
    """A table, as a question would speak of its rows."""

    def __init__(self, table: Table, schema: Schema) -> None:
        self.table, self.sql = table.name, display_name(table.name)
        self.one = singular_to_show(_spoken(table.name))
        self.many = plural(self.one)
        types = {column.name: column.type for column in table.columns}
        self._columns = [
            _Column(table.name, column, types.get(column.name, ""), schema.dialect)
            for column in schema.profile[table.name]
            if column.values and not schema.dialect.is_compound(types.get(column.name, ""))
        ]
        self.numbers = self._of_kind("number", "number_as_text")
        self.categories = self._of_kind("category")
        self.times = self._of_kind("date", "year")
        texts = self._of_kind("name") + self.categories
        named = [c for c in texts if re.search(r"\b(name|title)\b|name$", c.said) or c.said == self.one]
        self.label = next(iter(named + self._of_kind("name") + self._of_kind("key")), None)
        self.is_named = self.label in texts
        self.categories = [column for column in self.categories if column is not self.label]
        self.details = [c for c in self._columns if c is not self.label and c.profile.kind != "key"]

    def _of_kind(self, *kinds: str) -> list[_Column]:
        return [column for column in self._columns if column.profile.kind in kinds]


def _on_table(thing: _Thing) -> Iterator[Draft]:
    yield "count", f"How many {thing.many} are there?", f"SELECT COUNT(*) FROM {thing.sql}"
    families = [
        _of_rows(thing),
        *(_of_category(thing, column, first=n == 0) for n, column in enumerate(thing.categories[:4])),
        *(_of_number(thing, column, first=n == 0) for n, column in enumerate(thing.numbers[:4])),
        *(_of_time(thing, column) for column in thing.times[:1]),
    ]
    yield from filter(None, chain.from_iterable(zip_longest(*families)))


def _of_rows(thing: _Thing) -> Iterator[Draft]:
    if not (thing.label and thing.details):
        return
    label, first, last = thing.label, thing.details[0], thing.details[-1]
    yield (
        "look-up",
        f"What is the {last.said} of the {thing.one} {label.value}?",
        f"SELECT {last.sql} FROM {thing.sql} WHERE {label.sql} = {_literal(label.value)}",
    )
    yield (
        "list",
        f"List the {label.said} and {first.said} of all {thing.many}.",
        f"SELECT {label.sql}, {first.sql} FROM {thing.sql}",
    )


def _of_category(thing: _Thing, column: _Column, *, first: bool) -> Iterator[Draft]:
    many, said, name, table = thing.many, column.said, column.sql, thing.sql
    having, test = f"the {said} {column.value}", f"{name} = {_literal(column.value)}"
    yield "filter-count", f"How many {many} have {having}?", f"SELECT COUNT(*) FROM {table} WHERE {test}"
    if thing.label:
        yield "filter", f"Which {many} have {having}?", f"SELECT {thing.label.sql} FROM {table} WHERE {test}"
    yield (
        "most-common",
        f"Which {said} has the most {many}?",
        f"SELECT {name} FROM {table} GROUP BY {name} ORDER BY COUNT(*) DESC LIMIT 1",
    )
    if not first:
        return
    yield (
        "share",
        f"What percentage of {many} have {having}?",
        f"SELECT 100.0 * {column.dialect.count_where(test)} / COUNT(*) FROM {table}",
    )
    yield (
        "count-each",
        f"Show each {said} and its number of {many}.",
        f"SELECT {name}, COUNT(*) FROM {table} GROUP BY {name}",
    )
    yield (
        "count-distinct",
        f"How many different {plural(said)} do the {many} have?",
        f"SELECT COUNT(DISTINCT {name}) FROM {table}",
    )


def _of_number(thing: _Thing, column: _Column, *, first: bool) -> Iterator[Draft]:
    many, said, number, table = thing.many, column.said, column.number(column.sql), thing.sql
    yield "average", f"What is the average {said} of all {many}?", f"SELECT AVG({number}) FROM {table}"
    if label := thing.label:
        ranked = f"SELECT {label.sql} FROM {table} ORDER BY {number}"
        yield "highest", f"Which {thing.one} has the highest {said}?", f"{ranked} {column.descending} LIMIT 1"
        yield "top", f"What are the top 3 {many} by {said}?", f"{ranked} {column.descending} LIMIT 3"
        yield (
            "lowest",
            f"Which {thing.one} has the lowest {said}?",
            f"SELECT {label.sql} FROM {table} WHERE {column.sql} IS NOT NULL ORDER BY {number} ASC LIMIT 1",
        )
        bound = min((re.sub("[,$]", "", str(value)) for value in column.profile.values), key=float)
        yield (
            "above",
            f"Which {many} have a {said} above {bound}?",
            f"SELECT {label.sql} FROM {table} WHERE {number} > {bound}",
        )
    if label and first:
        yield (
            "above-average",
            f"Which {many} have a {said} above the average?",
            f"SELECT {label.sql} FROM {table} WHERE {number} > (SELECT AVG({number}) FROM {table})",
        )
    if first and thing.categories:
        group = thing.categories[0]
        yield (
            "total",
            f"What is the total {said} of {many} with the {group.said} {group.value}?",
            f"SELECT SUM({number}) FROM {table} WHERE {group.sql} = {_literal(group.value)}",
        )
        yield (
            "average-each",
            f"What is the average {said} for each {group.said}?",
            f"SELECT {group.sql}, AVG({number}) FROM {table} GROUP BY {group.sql}",
        )


def _of_time(thing: _Thing, column: _Column) -> Iterator[Draft]:
    year, value = column.year()
    yield (
        "by-year",
        f"How many {thing.many} are there in each year?",
        f"SELECT {year}, COUNT(*) FROM {thing.sql} GROUP BY {year}",
    )
    yield (
        "in-year",
        f"How many {thing.many} have a {column.said} in {value}?",
        f"SELECT COUNT(*) FROM {thing.sql} WHERE {year} = {_literal(value)}",
    )
    if thing.label:
        yield (
            "latest",
            f"Which {thing.one} has the most recent {column.said}?",
            f"SELECT {thing.label.sql} FROM {thing.sql} ORDER BY {column.sql} {column.descending} LIMIT 1",
        )


def _along_key(key: Key, things: dict[str, _Thing], keys: Sequence[Key]) -> Iterator[Draft]:
    child, parent = things[key.child], things[key.parent]
    if not parent.label:
        return
    (pointer, target), label = key.pairs[0], parent.label
    # Where several keys lead to one table, only the column's name tells them apart.
    has_twin = sum((other.child, other.parent) == (key.child, key.parent) for other in keys) > 1
    role = _spoken(pointer.column).removesuffix(" id") if has_twin else parent.one
    joined = f"FROM {child.sql} JOIN {parent.sql} ON {key}"
    picker = label if parent.is_named else next(iter(parent.categories), label)
    picked = (
        f"the {role} {picker.value}" if picker is label else f"a {role} with the {picker.said} {picker.value}"
    )
    test = f"{picker.full} = {_literal(picker.value)}"
    is_shown_anyway = label.dialect.allows_ungrouped_columns or label.full == str(target)
    group = str(target) if is_shown_anyway else f"{target}, {label.full}"

    yield "count", f"How many {child.many} have {picked}?", f"SELECT COUNT(*) {joined} WHERE {test}"
    if shown := child.label if child.is_named else next(iter(child.details), None):
        yield (
            "filter",
            f"List the {shown.said} of the {child.many} that have {picked}.",
            f"SELECT {shown.full} {joined} WHERE {test}",
        )
        yield (
            "look-up",
            f"What is the {role} of the {child.one} with the {shown.said} {shown.value}?",
            f"SELECT {label.full} {joined} WHERE {shown.full} = {_literal(shown.value)}",
        )
    yield (
        "most",
        f"Which {role} has the most {child.many}?",
        f"SELECT {label.full} {joined} GROUP BY {group} ORDER BY COUNT(*) DESC LIMIT 1",
    )
    yield (
        "count-each",
        f"Show each {role} and its number of {child.many}.",
        f"SELECT {label.full}, COUNT(*) {joined} GROUP BY {group}",
    )
    yield (
        "at-least",
        f"Which {plural(role)} have at least 2 {child.many}?",
        f"SELECT {label.full} {joined} GROUP BY {group} HAVING COUNT(*) >= 2",
    )
    if len(key.pairs) == 1 and not has_twin:
        used = display_name(pointer.column)
        yield (
            "without",
            f"Which {parent.many} do not have any {child.many}?",
            f"SELECT {label.sql} FROM {parent.sql} WHERE {display_name(target.column)} NOT IN "
            f"(SELECT {used} FROM {child.sql} WHERE {used} IS NOT NULL)",
        )


def _is_bridge(first: Key, second: Key, things: dict[str, _Thing]) -> bool:
    """Whether both keys start from a table that has no name of its own, and so only connects others."""
    return first.child == second.child and first.parent != second.parent and not things[first.child].is_named


def _across(first: Key, second: Key, things: dict[str, _Thing]) -> Iterator[Draft]:
    wanted, given = things[first.parent], things[second.parent]
    if wanted.label and given.label:
        yield (
            "through",
            f"Which {wanted.many} have the {given.one} {given.label.value}?",
            f"SELECT {wanted.label.full} FROM {wanted.sql} JOIN {things[first.child].sql} ON {first} "
            f"JOIN {given.sql} ON {second} WHERE {given.label.full} = {_literal(given.label.value)}",
        )
