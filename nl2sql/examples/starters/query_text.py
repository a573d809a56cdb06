"""A reading's columns and conditions, as SQL and in words."""

import re
from collections.abc import Iterable, Sequence
from datetime import date

from nl2sql.linking.bounds import Bound
from nl2sql.linking.fields import Field, Test
from nl2sql.linking.readings import Reading
from nl2sql.sql.dialect import Dialect
from nl2sql.sql.tables import ColumnRef
from nl2sql.sql.text import display_name, quote_string
from nl2sql.words import name_words, one_line

_SAID = {
    "=": "",
    "!=": "not ",
    "has": "containing ",
    "lacks": "not containing ",
    ">": "over ",
    ">=": "at least ",
    "<": "under ",
    "<=": "at most ",
}
_SAID_OF_TIME = {"=": "in", ">": "after", ">=": "since", "<": "before", "<=": "through"}


class QueryText:
    def __init__(self, reading: Reading, dialect: Dialect, tables: Iterable[str]) -> None:
        """`tables` are those that the query reads. Any that it takes to join them are added."""
        self._reading, self._dialect = reading, dialect
        wanted = list(dict.fromkeys(tables))
        self._first = wanted[0] if len(wanted) == 1 else reading.rows.table
        paths = [reading.paths.get(table, []) for table in wanted] if len(wanted) > 1 else []
        self._joins = list(dict.fromkeys(key for path in paths for key in path))
        self._aliases: dict[str, str] = {}
        for table in [self._first, *(end for key in self._joins for end in (key.child, key.parent))]:
            letter = next(iter(re.findall("[a-z]", table.lower())), "t")
            taken = sum(alias[0] == letter for alias in self._aliases.values())
            self._aliases.setdefault(table, f"{letter}{taken + 1}" if taken else letter)

    @property
    def join_count(self) -> int:
        return len(self._joins)

    def source(self) -> str:
        if not self._joins:
            return display_name(self._first)
        text, joined = f"{display_name(self._first)} {self._aliases[self._first]}", {self._first}
        for key in self._joins:
            table = key.parent if key.child in joined else key.child
            pairs = " AND ".join(f"{self.name(child)} = {self.name(parent)}" for child, parent in key.pairs)
            text += f" JOIN {display_name(table)} {self._aliases[table]} ON {pairs}"
            joined.add(table)
        return text

    def name(self, ref: ColumnRef) -> str:
        column = display_name(ref.column)
        return (
            f"{self._aliases[ref.table]}.{column}" if self._joins and ref.table in self._aliases else column
        )

    def column(self, field: Field) -> str:
        sql = self.name(field.ref)
        if field.profile.kind != "number_as_text":
            return sql
        for mark in ",$":
            if any(mark in str(value) for value in field.profile.values):
                sql = f"REPLACE({sql}, '{mark}', '')"
        return self._dialect.to_number(sql)

    def grouping(self, field: Field) -> str:
        """Two things may have one name, so those of a joined table are told apart by their key."""
        path = self._reading.paths.get(field.ref.table) if self._joins else None
        if not (
            path
            and field is self._reading.tables[field.ref.table].label
            and path[-1].parent == field.ref.table
        ):
            return self.column(field)
        key, name = self.name(path[-1].pairs[0][1]), self.column(field)
        return key if self._dialect.allows_ungrouped_columns or key == name else f"{key}, {name}"

    def year(self, field: Field, example: str = "2000") -> tuple[str, str]:
        """The SQL for it, and for a year to compare it with."""
        if field.profile.kind == "date":
            sql, value = self._dialect.year(self.column(field), field.type, example)
            return sql, _literal(value)
        is_text = any(isinstance(value, str) for value in field.profile.values)
        return self.column(field), quote_string(example) if is_text else example

    def conditions(self, tests: Sequence[Test]) -> str:
        parts = []
        for first, *others in _by_column(tests):
            if not others:
                parts.append(self._condition(first))
            elif first.field.is_time:
                parts += [self._condition(test) for test in _as_range([first, *others])]
            elif all(test.operator == "=" for test in (first, *others)):
                values = ", ".join(_literal(test.value) for test in (first, *others))
                parts.append(f"{self.column(first.field)} IN ({values})")
            else:
                each = [self._condition(test) for test in (first, *others)]
                is_choice = {test.operator for test in (first, *others)} <= {"=", "has"}
                parts += [f"({' OR '.join(each)})"] if is_choice else each
        return " AND ".join(parts)

    def _condition(self, test: Test) -> str:
        column, value = self.column(test.field), test.value
        if test.operator in ("has", "lacks"):
            like = "LIKE" if self._dialect.like_ignores_case else "ILIKE"
            like = like if test.operator == "has" else f"NOT {like}"
            return f"{column} {like} {quote_string(f'%{value}%')}"
        if test.field.is_time and isinstance(value, str) and len(value) < len("2024-01-31"):
            if len(value) == len("2024"):
                column, year = self.year(test.field, value)
                return f"{column} {test.operator} {year}"
            if not all(str(one).endswith("-01") for one in test.field.profile.values):
                return f"{self._dialect.month(column)} {test.operator} {quote_string(value)}"
            value += "-01"  # Each month goes by its first day.
        return f"{column} {test.operator} {_literal(value)}"


def field_in_words(field: Field, reading: Reading) -> str:
    """Such as "origin city", where the city may also be the destination's."""
    return " ".join([*name_words(reading.roles.get(field.ref.table, "")), field.said])


def in_words(tests: Sequence[Test], reading: Reading) -> str:
    """Such as "with party Green in 2020"."""
    others, times = [], []
    for group in _by_column(tests):
        if group[0].field.is_time:
            times += [
                f"{_SAID_OF_TIME.get(test.operator, 'in')} {value_in_words(test)}"
                for test in _as_range(group)
            ]
        else:
            values = " or ".join(_SAID[test.operator] + value_in_words(test) for test in group)
            others.append(f"{field_in_words(group[0].field, reading)} {values}")
    return " ".join([*([f"with {' and '.join(others)}"] if others else []), *times])


def bound_in_words(bound: Bound) -> str:
    return _SAID[bound.operator] + _literal(bound.number)


def value_in_words(test: Test) -> str:
    if test.field.is_time and re.fullmatch(r"\d{4}-(0[1-9]|1[0-2])", str(test.value)):
        return f"{date.fromisoformat(f'{test.value}-01'):%B %Y}"
    return one_line(test.value) if isinstance(test.value, str) else _literal(test.value)


def _by_column(tests: Sequence[Test]) -> list[list[Test]]:
    return [[t for t in tests if t.field is field] for field in dict.fromkeys(test.field for test in tests)]


def _as_range(times: Sequence[Test]) -> Sequence[Test]:
    """Two times that are not compared are the ends of a range."""
    if len(times) < 2 or times[0].operator != "=":
        return times
    first, *_, last = sorted(times, key=lambda test: str(test.value))
    return [Test(first.field, ">=", first.value), Test(last.field, "<=", last.value)]


def _literal(value: str | float) -> str:
    return quote_string(value) if isinstance(value, str) else f"{value:.15g}"
