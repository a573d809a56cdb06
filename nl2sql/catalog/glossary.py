"""What a reader calls the tables and columns: by their files, their headers and help.yaml's plain names."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from nl2sql.catalog.schema import ColumnKind, Schema
from nl2sql.sql.tables import Column, ColumnRef
from nl2sql.words import one_line


@dataclass(frozen=True)
class SheetColumn:
    header: str
    unit: str = ""


@dataclass(frozen=True)
class Sheet:
    """Where a table was loaded from."""

    title: str
    columns: Mapping[str, SheetColumn]
    """By real name."""


@dataclass(frozen=True)
class Glossary:
    schema: Schema
    sheets: Mapping[str, Sheet] = field(default_factory=dict)
    """By table."""
    _headings: dict[str, dict[str, str]] = field(default_factory=dict, init=False, repr=False, compare=False)
    """By table and column. One heading depends on all of its table's, and a sheet may have thousands."""

    def table(self, name: str) -> str:
        sheet = self.sheets.get(name)
        return one_line(sheet.title if sheet else name)

    def heading(self, ref: ColumnRef) -> str:
        """No other column of its table has the same."""
        if ref.table not in self._headings:
            self._headings[ref.table] = self._unique_headings(ref.table)
        return self._headings[ref.table].get(ref.column) or one_line(ref.column)

    def column(self, ref: ColumnRef) -> str:
        """In marks, or a column called "total" or "month" would read as part of the sentence."""
        return marked(self.heading(ref))

    def unit(self, ref: ColumnRef) -> str:
        loaded = self._loaded(ref.table, self._column(ref))
        return loaded.unit if loaded else ""

    def kind(self, ref: ColumnRef) -> ColumnKind | None:
        return next((c.kind for c in self.schema.profile.get(ref.table, []) if c.name == ref.column), None)

    def type(self, ref: ColumnRef) -> str:
        column = self._column(ref)
        return column.type.lower() if column else ""

    def meaning(self, ref: ColumnRef, code: str) -> str:
        return one_line(self.schema.notes.table(ref.table).column(ref.column).values.get(code, ""))

    def _unique_headings(self, name: str) -> dict[str, str]:
        table = self.schema.table(name)
        headings = {c.name: self._heading(name, c) for c in table.columns} if table else {}
        counts = Counter(headings.values())
        return {column: heading for column, heading in headings.items() if counts[heading] == 1}

    def _heading(self, table: str, column: Column) -> str:
        loaded = None if column.real_name else self._loaded(table, column)
        name = one_line(loaded.header if loaded and loaded.header else column.name)
        return name if " " in name else one_line(name.replace("_", " "))

    def _column(self, ref: ColumnRef) -> Column | None:
        table = self.schema.table(ref.table)
        return table.column(ref.column) if table else None

    def _loaded(self, table: str, column: Column | None) -> SheetColumn | None:
        sheet = self.sheets.get(table)
        return sheet.columns.get(column.real_name or column.name) if sheet and column else None


def marked(name: str) -> str:
    return f"‘{one_line(name)}’"


def quoted(text: str) -> str:
    """With its own quotes and line breaks escaped, so that no value can pass for part of the sentence."""
    return json.dumps(text, ensure_ascii=False)
