"""A table's first rows, from which its columns are judged."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from nl2sql.catalog.database import Database
from nl2sql.catalog.profile import first_rows
from nl2sql.doctor.report import Advice, Entry, Kind
from nl2sql.engines.base import Cell, Row
from nl2sql.sql.dialect import Dialect
from nl2sql.sql.tables import Column, Table

SAMPLED_ROWS = 50_000


@dataclass
class Sample:
    database: Database
    table: Table
    rows: list[Row]
    is_whole: bool

    @classmethod
    def of(cls, database: Database, table: Table) -> "Sample":
        found = first_rows(database, table, SAMPLED_ROWS)
        return cls(database, table, found.rows, not found.truncated)

    @cached_property
    def columns(self) -> list["ColumnSample"]:
        """Those that the database stores."""
        return [
            ColumnSample(self, column, [row[position] for row in self.rows])
            for position, column in enumerate(self.table.columns)
            if not column.expression
        ]


@dataclass
class ColumnSample:
    sample: Sample
    column: Column
    cells: list[Cell]

    @property
    def real_name(self) -> str:
        return self.column.real_name or self.column.name

    @property
    def dialect(self) -> Dialect:
        return self.sample.database.dialect

    @cached_property
    def counts(self) -> Counter[Cell]:
        return Counter(cell for cell in self.cells if cell not in (None, ""))

    @cached_property
    def texts(self) -> list[str]:
        return [value for value in self.counts if isinstance(value, str)]

    def advice(self, kind: Kind, message: str, *entries: Entry) -> Advice:
        table = self.sample.table.name
        return Advice(kind=kind, table=table, column=self.column.name, message=message, entries=list(entries))

    def note(self, about: str) -> Entry:
        return Entry(table=self.sample.table.name, column=self.real_name, key="about", value=about)
