"""Columns, and what a question asks of them, as SQL."""

import re
from collections.abc import Callable, Sequence

from nl2sql.linking.fields import Field, Test
from nl2sql.sql.dialect import Dialect
from nl2sql.sql.tables import ColumnRef
from nl2sql.sql.text import quote_string


class FieldText:
    def __init__(self, dialect: Dialect, name: Callable[[ColumnRef], str]) -> None:
        """`name` gives what the query calls a column."""
        self._dialect, self._name = dialect, name

    def column(self, field: Field) -> str:
        sql = self._name(field.ref)
        if field.profile.kind != "number_as_text":
            return sql
        for mark in ",$":
            if any(mark in str(value) for value in field.profile.values):
                sql = f"REPLACE({sql}, '{mark}', '')"
        return self._dialect.to_number(sql)

    def year(self, field: Field, example: str = "2000") -> tuple[str, str]:
        """The SQL for it, and for a year to compare it with."""
        if field.profile.kind == "date":
            sql, value = self._dialect.year(self.column(field), field.type, example)
            return sql, literal(value)
        is_text = any(isinstance(value, str) for value in field.profile.values)
        return self.column(field), quote_string(example) if is_text else example

    def conditions(self, tests: Sequence[Test]) -> str:
        parts = []
        for first, *others in by_column(tests):
            if not others:
                parts.append(self._condition(first))
            elif first.field.is_time:
                parts += [self._condition(test) for test in as_range([first, *others])]
            elif all(test.operator == "=" for test in (first, *others)):
                values = ", ".join(literal(test.value) for test in (first, *others))
                parts.append(f"{self.column(first.field)} IN ({values})")
            else:
                each = [self._condition(test) for test in (first, *others)]
                is_choice = {test.operator for test in (first, *others)} <= {"=", "has", "taught"}
                parts += [f"({' OR '.join(each)})"] if is_choice else each
        return " AND ".join(parts)

    def _condition(self, test: Test) -> str:
        column, value = self.column(test.field), test.value
        if test.operator == "taught":
            return str(value)
        if test.operator in ("has", "lacks"):
            like = "LIKE" if self._dialect.like_ignores_case else "ILIKE"
            like = like if test.operator == "has" else f"NOT {like}"
            text, escapes = (
                re.subn("[%_!]", r"!\g<0>", str(value)) if re.search("[%_]", str(value)) else (value, 0)
            )
            return f"{column} {like} {quote_string(f'%{text}%')}" + " ESCAPE '!'" * bool(escapes)
        if test.field.is_time and isinstance(value, str) and len(value) < len("2024-01-31"):
            if len(value) == len("2024"):
                column, year = self.year(test.field, value)
                return f"{column} {test.operator} {year}"
            if not all(str(one).endswith("-01") for one in test.field.profile.values):
                return f"{self._dialect.month(column, test.field.type)} {test.operator} {quote_string(value)}"
            value += "-01"  # Each month goes by its first day.
        return f"{column} {test.operator} {literal(value)}"


def by_column(tests: Sequence[Test]) -> list[list[Test]]:
    return [[t for t in tests if t.field is field] for field in dict.fromkeys(test.field for test in tests)]


def as_range(times: Sequence[Test]) -> Sequence[Test]:
    """Two times that are not compared are the ends of a range."""
    if len(times) < 2 or times[0].operator != "=":
        return times
    first, *_, last = sorted(times, key=lambda test: str(test.value))
    return [Test(first.field, ">=", first.value), Test(last.field, "<=", last.value)]


def literal(value: str | float) -> str:
    return quote_string(value) if isinstance(value, str) else f"{value:.15g}"
