"""A reading's columns and conditions, as SQL and in words."""

import re
from collections.abc import Iterable, Sequence
from datetime import date

from nl2sql.linking.bounds import Bound
from nl2sql.linking.field_text import FieldText, as_range, by_column, literal
from nl2sql.linking.fields import Field, Test
from nl2sql.linking.readings import Reading
from nl2sql.sql.dialect import Dialect
from nl2sql.sql.tables import ColumnRef
from nl2sql.sql.text import display_name
from nl2sql.words import name_words, one_line

_SAID = {
    "=": "",
    "taught": "",
    "!=": "not ",
    "has": "containing ",
    "lacks": "not containing ",
    ">": "over ",
    ">=": "at least ",
    "<": "under ",
    "<=": "at most ",
}
_SAID_OF_TIME = {"=": "in", ">": "after", ">=": "since", "<": "before", "<=": "through"}


class QueryText(FieldText):
    def __init__(self, reading: Reading, dialect: Dialect, tables: Iterable[str]) -> None:
        """`tables` are those that the query reads. Any that it takes to join them are added."""
        super().__init__(dialect, self.name)
        self._reading = reading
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


def field_in_words(field: Field, reading: Reading) -> str:
    """Such as "origin city", where the city may also be the destination's."""
    return " ".join([*name_words(reading.roles.get(field.ref.table, "")), field.said])


def in_words(tests: Sequence[Test], reading: Reading) -> str:
    """Such as "with party Green in 2020"."""
    others, times = [], []
    for group in by_column(tests):
        if group[0].field.is_time:
            times += [
                f"{_SAID_OF_TIME.get(test.operator, 'in')} {value_in_words(test)}" for test in as_range(group)
            ]
        else:
            values = " or ".join(_SAID[test.operator] + value_in_words(test) for test in group)
            others.append(f"{field_in_words(group[0].field, reading)} {values}")
    return " ".join([*([f"with {' and '.join(others)}"] if others else []), *times])


def bound_in_words(bound: Bound) -> str:
    return _SAID[bound.operator] + literal(bound.number)


def value_in_words(test: Test) -> str:
    if test.word:
        return test.word
    if test.field.is_time and re.fullmatch(r"\d{4}-(0[1-9]|1[0-2])", str(test.value)):
        return f"{date.fromisoformat(f'{test.value}-01'):%B %Y}"
    return one_line(test.value) if isinstance(test.value, str) else literal(test.value)
