"""Loading each of the tables that a file or a sheet holds."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import IO

import apsw

from nl2sql.errors import InputError
from nl2sql.help import Help
from nl2sql.settings import SheetSettings
from nl2sql.sheets import remarks
from nl2sql.sheets.aside import Aside
from nl2sql.sheets.grid import Grid
from nl2sql.sheets.layouts import sides
from nl2sql.sheets.layouts.layout import SAMPLED_ROWS, Layout, find_layout, layout_at
from nl2sql.sheets.layouts.sections import Rows, Section
from nl2sql.sheets.layouts.tidying import Tidier
from nl2sql.sheets.report import LISTED, Lines, LoadedTable
from nl2sql.sheets.tables import TableLoader
from nl2sql.tabular import Row

MAX_TABLES = 200


@dataclass
class GridLoader:
    connection: apsw.Connection
    grid: Grid
    new_tables: Iterator[LoadedTable]
    """An empty report for each table that may be found, with its name."""
    settings_of: Callable[[str], SheetSettings]
    notes: Help
    scratch_folder: Path
    aside_file: IO[bytes]
    _found: list[tuple[LoadedTable, int]] = field(default_factory=list)
    """Each with its first line."""
    _names: dict[str, dict[int, list[str]]] = field(default_factory=dict)
    """For each table that is loaded, the names of its columns by position."""

    def load(self) -> list[LoadedTable]:
        tidier, self._next = Tidier(), next(self.new_tables)
        self._is_only_table = self.grid.has_keys or bool(self.settings_of(self._next.name).one_table)
        self._load_all(Rows(tidier.rows(self.grid.rows)))
        tables = [table for table, _ in self._found if table.name in self._names]
        if tables:
            remarks.on_grid(tables, self.grid, tidier, self._names)
            remarks.on_several_tables(self._found, self.grid)
        return tables

    def _load_all(self, rows: Rows) -> None:
        while rows.peek(1):
            table = self._next
            sample, layout = self._layout(rows, table.name)
            if not self._is_only_table and (cut := sides.second_table_at(sample, layout)):
                with tempfile.TemporaryFile(dir=self.scratch_folder) as right:
                    self._load_all(Rows(sides.left_of(cut, rows, right)))
                    self._load_all(Rows(sides.right_of(right)))
                return
            if len(self._found) == MAX_TABLES:
                raise InputError(
                    f"{self.grid.source} seems to hold more than the limit of {MAX_TABLES} tables. "
                    f"Split it or, if it is one, set sheets.{self._found[0][0].name}.one_table."
                )
            self._found.append((table, sample[0].number))
            self._next = next(self.new_tables)
            self._load_one(table, rows, layout, sample)

    def _layout(self, rows: Rows, name: str) -> tuple[list[Row], Layout]:
        header_row = self.settings_of(name).header_row
        sample = rows.peek(SAMPLED_ROWS + (header_row or 0))
        if self.grid.has_keys:
            return sample, layout_at(sample[:1], sample[0].number)
        if header_row is None:
            return sample, find_layout(sample, self.grid.merged)
        layout = layout_at(sample, header_row)
        if header_row and not layout.header:
            raise InputError(
                f"sheets.{name}.header_row: {self.grid.source} has no such filled {self.grid.noun}."
            )
        return sample, layout

    def _load_one(self, table: LoadedTable, rows: Rows, layout: Layout, sample: list[Row]) -> None:
        settings, aside = self.settings_of(table.name), Aside(table, self.grid.noun, self.aside_file)
        section = Section(rows, layout, sample, is_only_table=self._is_only_table)
        records = islice(rows, 1, None) if self.grid.has_keys else section.records(aside.add)
        if settings.skip:
            for _ in records:
                pass
            return
        loader = TableLoader(
            self.connection, table, self.grid, layout, settings, self.notes.table(table.name)
        )
        with tempfile.TemporaryFile(dir=self.scratch_folder) as scratch:
            self._names[table.name] = loader.load(records, aside, scratch)
        first = self._found[0][0].name
        is_settled = self.settings_of(first).one_table is not None
        # Many such rows are a kind of record.
        if 0 < len(section.possible_headers) <= LISTED and not is_settled:
            remarks.on_possible_headers(
                table, self.grid, Lines(self.grid.noun, section.possible_headers), first
            )
        if section.is_unsure and not is_settled:
            remarks.on_unsure_end(table, self.grid, rows.peek(1)[0].number, first)
