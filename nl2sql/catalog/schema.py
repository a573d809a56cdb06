"""All that is known of a database before a question is asked."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from pydantic import BaseModel, Field

from nl2sql.catalog.keys import Key
from nl2sql.engines.base import Cell
from nl2sql.help import Help
from nl2sql.sql.dialect import Dialect
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.syntax import single_quote_strings
from nl2sql.sql.tables import Table

ColumnKind = Literal["key", "number", "number_as_text", "year", "date", "category", "name", "other"]


class ColumnProfile(BaseModel):
    name: str
    kind: ColumnKind
    values: list[Cell]
    """The most common ones. Long texts are left out."""
    is_complete: bool
    """Whether the column holds no other values."""
    choices: list[Cell] = Field(default_factory=list)
    """All the values of a category that has few."""
    has_gaps: bool = False
    """Whether some rows have no value."""


Profile = dict[str, list[ColumnProfile]]


@dataclass
class Schema:
    """As help.yaml presents it: with plain names and derived columns, and without what is hidden."""

    dialect: Dialect
    tables: list[Table]
    """Those that may be seen, with the columns that may be seen."""
    notes: Help
    """By plain name, and with the database's own comments."""
    hidden_tables: set[str] = field(default_factory=set)
    hidden_columns: dict[str, set[str]] = field(default_factory=dict)
    """By table. These names, like those of the hidden tables, are in lower case."""
    keys: list[Key] = field(default_factory=list)
    """Those that the data declares or that its names imply, and the `joins` of help.yaml."""
    profile: Profile = field(default_factory=dict)
    """It takes a read of the rows, so it is kept in the index, and only `Linker.schema` fills it in."""
    likely_keys: list[Key] = field(default_factory=list)
    """Those that only the values suggest. They are kept with the profile."""

    @cached_property
    def column_names(self) -> dict[str, list[str]]:
        return {table.name: [name for c in table.columns for name in c.names] for table in self.tables}

    @cached_property
    def all_names(self) -> list[str]:
        """Of the tables and of their columns."""
        return [name for table, own in self.column_names.items() for name in (table, *own)]

    @property
    def stored_tables(self) -> list[Table]:
        """Views are left out, as even their first rows may be slow."""
        return [table for table in self.tables if table.is_materialized or not table.is_view]

    def parse(self, sql: str) -> ParsedQuery:
        return ParsedQuery(sql, self.tables, self.dialect)

    def as_meant(self, sql: str) -> str:
        """In standard SQL, with each double-quoted word that names no column taken for a text."""
        return single_quote_strings(self.dialect.in_standard_sql(sql), self.column_names)

    def parse_as_meant(self, sql: str) -> ParsedQuery:
        return self.parse(self.as_meant(sql))

    @property
    def hides(self) -> bool:
        return bool(self.hidden_tables or self.hidden_columns)

    @cached_property
    def is_as_stored(self) -> bool:
        return not self.hides and not any(c.real_name or c.expression for t in self.tables for c in t.columns)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(repr(self.tables).encode()).hexdigest()

    @cached_property
    def _by_name(self) -> dict[str, Table]:
        return {table.name.lower(): table for table in self.tables}

    def table(self, name: str) -> Table | None:
        return self._by_name.get(name.lower())

    def hidden_in(self, table: str) -> set[str]:
        return self.hidden_columns.get(table.lower(), set())

    def hides_any(self, refs: Iterable[tuple[str, str]]) -> bool:
        """Each is a table and a column."""
        return any(t.lower() in self.hidden_tables or c.lower() in self.hidden_in(t) for t, c in refs)
