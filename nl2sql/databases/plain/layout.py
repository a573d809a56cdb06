"""What help.yaml makes of a schema."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from nl2sql.databases.base import Table
from nl2sql.help import Help


@dataclass
class Layout:
    tables: list[Table]
    """Those that may be seen, with the columns that may be seen."""
    notes: Help
    """By plain name, and with the database's own comments."""
    hidden_tables: set[str] = field(default_factory=set)
    hidden_columns: dict[str, set[str]] = field(default_factory=dict)
    """By table. These names, like those of the hidden tables, are in lower case."""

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

    def hides_any(self, places: Iterable[tuple[str, str]]) -> bool:
        """Each place is a table and a column."""
        return any(t.lower() in self.hidden_tables or c.lower() in self.hidden_in(t) for t, c in places)
