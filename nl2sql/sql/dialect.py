"""What differs between engines' SQL. Code asks the dialect how to do a thing, never which engine it is."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from types import MappingProxyType

from sqlglot import exp

from nl2sql.sql.text import display_name


class Dialect(ABC):
    """Each engine's folder has one. A method's `sql` is a column or an expression, ready quoted."""

    name: str
    """As the model and the user are told it."""
    grammar: str
    """sqlglot's name for it."""
    has_booleans: bool
    has_strict_types: bool
    """Whether a column holds only its declared type, and text that is no number is never read as 0."""
    allows_ungrouped_columns: bool
    sees_later_ctes: bool
    """Whether a WITH's parts can read themselves and those after them, without RECURSIVE."""
    like_ignores_case: bool
    """In the letters A to Z."""
    ignores_case_of_names = True
    whole_division = "/"
    """What divides two whole numbers and drops the fraction."""
    whole_type: str
    fraction_type: str
    null_safe_equality: str
    clock_keywords: tuple[type[exp.Expr], ...] = (exp.CurrentDate, exp.CurrentTimestamp)
    """What gives today's date, beside the text 'now'."""
    row_columns: tuple[str, ...]
    """Those that every table has without declaring them."""
    bypassing_functions: re.Pattern[str]
    """Those that read data without naming its table, and so would get round hiding."""
    example_changes: Mapping[str, str] = MappingProxyType({})
    """The pieces of the built-in examples that it writes otherwise."""

    def exact_name(self, name: str) -> str:
        """A table or column, quoted where the engine would otherwise read another name."""
        return display_name(name)

    def in_standard_sql(self, sql: str) -> str:
        """The same query, with the engine's own shorthands written out."""
        return sql

    def obscures_names(self, sql: str) -> bool:
        """Whether a query names a table or column in a way that the parser does not follow."""
        return False

    def is_compound(self, column_type: str) -> bool:
        """Whether a question would not simply compare or sort by it."""
        return False

    def sortable(self, sql: str, column_type: str) -> str:
        return sql

    def comparable(self, sql: str) -> str:
        """In a form that can be compared with a column of any other type."""
        return sql

    @abstractmethod
    def sorts_missing_first(self, *, descending: bool) -> bool: ...

    @abstractmethod
    def row_identity(self, table: str) -> str: ...

    @abstractmethod
    def day_of(self, sql: str) -> str:
        """A timestamp's date, as it is written, whatever its time zone."""

    @abstractmethod
    def is_text(self, sql: str) -> str:
        """For a column that may hold text: whether this row does."""

    @abstractmethod
    def count_where(self, test: str) -> str: ...

    @abstractmethod
    def has_digit(self, sql: str) -> str: ...

    @abstractmethod
    def to_number(self, sql: str) -> str: ...

    @abstractmethod
    def number_after(self, sql: str, label: str, *, is_fraction: bool) -> str:
        """The 25 of "Age: 25", or NULL."""

    @abstractmethod
    def to_date(self, sql: str, layout: str) -> str:
        """`layout` is as for `strptime`: a day, a month and a year, with one mark between them."""

    @abstractmethod
    def median(self, sql: str) -> str: ...

    @abstractmethod
    def month(self, sql: str, column_type: str) -> str:
        """A date's year and month, as in 2024-01."""

    @abstractmethod
    def year(self, sql: str, column_type: str, example: str) -> tuple[str, str | int]:
        """A date's year, and the year `example` as the type that it must be compared with."""
