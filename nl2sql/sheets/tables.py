"""Loading one table. Its rows are surveyed on their way to a scratch file, then converted from there."""

import marshal
import tempfile
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import apsw

from nl2sql.errors import InputError, closest
from nl2sql.progress import progress_bar
from nl2sql.settings import SheetSettings
from nl2sql.sheets import remarks
from nl2sql.sheets.body import Batch, Body, Tidier
from nl2sql.sheets.columns import NUMBERS, Decision
from nl2sql.sheets.grid import Grid
from nl2sql.sheets.layout import SAMPLED_ROWS, find_layout, layout_at
from nl2sql.sheets.names import MAX_NAME_LENGTH, column_name, distinct_names
from nl2sql.sheets.report import LoadedColumn, LoadedTable
from nl2sql.sheets.survey import Survey
from nl2sql.sheets.totals import Totals, footnotes
from nl2sql.sql.text import quote_name
from nl2sql.words import name_words, one_line, shorten

# 1954 to 2064, as a spreadsheet counts days.
_SERIAL_DATES = (20_000, 60_000)


class TableLoader:
    def __init__(self, connection: apsw.Connection, table: LoadedTable, grid: Grid, settings: SheetSettings):
        self._connection, self._table, self._grid, self._settings = connection, table, grid, settings
        self._headers: list[str] = []
        self._decisions: list[Decision] = []

    def load(self, scratch_folder: Path) -> bool:
        """Create the table and fill in its report, unless the grid is empty."""
        table, grid, tidier = self._table, self._grid, Tidier(self._grid)
        rows = tidier.rows(grid.rows)
        header_row = self._settings.header_row
        sample = list(islice(rows, SAMPLED_ROWS if header_row is None else header_row + 1))
        if not sample:
            return False
        layout = find_layout(sample) if header_row is None else layout_at(sample, header_row)
        if header_row and not layout.header:
            raise InputError(f"sheets.{table.name}.header_row: {grid.source} has no such filled {grid.noun}.")
        body, totals = Body(grid, layout.header, self._settings.skip_rows), Totals(grid.noun)
        self._headers = [one_line(header) for header in layout.headers]
        self._widen(len(self._headers))

        with tempfile.TemporaryFile(dir=scratch_folder) as scratch:
            sizes = []
            with progress_bar(f"Reading {table.name}", unit=" rows") as progress:
                for batch in body.batches(chain(sample[layout.rows_used :], rows)):
                    self._survey(batch)
                    totals.find_labelled(batch)
                    sizes.append(scratch.write(marshal.dumps(batch)))
                    progress.update(len(batch[0]))
            table.rows = body.count
            kept = self._decide()
            scratch.seek(0)
            self._write(kept, (marshal.loads(scratch.read(size)) for size in sizes))

        table.non_ascii = list(tidier.non_ascii.values()) if grid.separator else []
        remarks.on_layout(table, grid, layout)
        remarks.on_rows(table, grid, body, tidier)
        self._check_numbers(kept, body, totals)
        notes = footnotes(body.last, len(table.columns))
        labels = remarks.on_other_rows(table, grid, totals, notes, self._settings)
        table.notes += grid.notes
        table.warnings += grid.warnings + [doubt.message for doubt in grid.doubts]
        remarks.on_columns(table, list(kept.values()), labels, self._settings)
        return True

    def _widen(self, width: int) -> None:
        """A row may be longer than the header, and its last cells are kept too."""
        self._headers += [""] * (width - len(self._headers))
        names = distinct_names(column_name(header, n) for n, header in enumerate(self._headers))
        taken = {decision.column.name for decision in self._decisions}
        for name, header in list(zip(names, self._headers, strict=True))[len(self._decisions) :]:
            column = LoadedColumn(name=f"{name}_" if name in taken else name, header=header)
            keys = [key for key in self._settings.columns if _is_called(column, key)]
            survey = Survey(self._settings.columns[keys[0]] if keys else None, self._settings.missing)
            self._decisions.append(Decision(self._table.name, column, survey, self._grid.noun))

    def _survey(self, batch: Batch) -> None:
        lines, columns = batch
        if len(columns) > len(self._decisions):
            self._widen(len(columns))
        for decision, cells in zip(self._decisions, columns, strict=False):
            decision.survey.add(cells, lines)

    def _decide(self) -> dict[int, Decision]:
        """The columns that have a header or a cell, by position."""
        table, grid = self._table, self._grid
        kept = {
            n: one for n, one in enumerate(self._decisions) if one.column.header or not one.survey.is_empty
        }
        if not kept:
            raise InputError(f"sheets.{table.name}.skip_rows leaves nothing of {grid.source}.")
        table.columns = [decision.column for decision in kept.values()]
        for key in self._settings.columns:
            if not any(_is_called(column, key) for column in table.columns):
                names = [column.name for column in table.columns]
                raise InputError(
                    f"sheets.{table.name}.columns: {grid.source} has no column {key!r}. "
                    f"Closest: {', '.join(closest(key, names, cutoff=0))}."
                )
        # A number that the workbook stores has a point in any country, so it says nothing of typed ones.
        marks = {one.decimal_mark() for n, one in kept.items() if n not in grid.stored_decimals} - {None}
        usual_mark = marks.pop() if len(marks) == 1 else None
        if grid.separator == "," and usual_mark == "decimal-comma":
            usual_mark = None  # Too odd there to speak for other columns: 1,2 may be a list.
        for position, decision in kept.items():
            if position in grid.stored_decimals:
                decision.rule_out_decimal_comma()
            decision.decide(usual_mark, grid.separator == ",")
        return kept

    def _write(self, kept: dict[int, Decision], batches: Iterator[Batch]) -> None:
        table = self._table
        self._connection.execute(_create_statement(table))
        insert = f"INSERT INTO {quote_name(table.name)} VALUES ({', '.join('?' * len(kept))})"
        with progress_bar(f"Writing {table.name}", unit=" rows", total=table.rows) as progress:
            for lines, columns in batches:
                values = [
                    decision.values(columns[position]) if position < len(columns) else [None] * len(lines)
                    for position, decision in kept.items()
                ]
                self._connection.executemany(insert, zip(*values, strict=True))
                progress.update(len(lines))

    def _check_numbers(self, kept: dict[int, Decision], body: Body, totals: Totals) -> None:
        table, name = self._table, quote_name(self._table.name)
        numbers = {n: one for n, one in kept.items() if one.column.reading in NUMBERS}
        if not numbers or not body.first:
            return

        def each(function: str) -> dict[int, float]:
            parts = ", ".join(f"{function}({quote_name(one.column.name)})" for one in numbers.values())
            row = next(self._connection.execute(f"SELECT {parts} FROM {name}"))
            return dict(zip(numbers, row, strict=True))

        sums = each("total")
        for row in [body.first, *body.last]:
            cells = {n: numbers[n].values([cell])[0] for n, cell in enumerate(row.cells) if n in numbers}
            values = {n: value for n, value in cells.items() if isinstance(value, int | float)}
            totals.check_sums(row, values, sums, table.rows)

        dated = [n for n, one in numbers.items() if {"date", "day"} & set(name_words(one.column.name))]
        least, most = (each("min"), each("max")) if dated else ({}, {})
        for position in dated:
            column, is_set = numbers[position].column, numbers[position].survey.chosen
            if (
                not (is_set or column.unit)
                and _SERIAL_DATES[0] < least[position] <= most[position] < _SERIAL_DATES[1]
            ):
                remarks.on_serial_dates(table, column)


def _is_called(column: LoadedColumn, key: str) -> bool:
    return key.lower() in (column.name.lower(), column.header.lower())


def _create_statement(table: LoadedTable) -> str:
    """A column's comment is its help, for the user and the model."""
    lines = []
    for column in table.columns:
        notes = []
        if len(column.name) >= MAX_NAME_LENGTH - 1:
            notes.append(shorten("".join(filter(str.isprintable, column.header)), 200))
        if column.unit:
            notes.append("In percent: 5 means 5%." if column.unit == "percent" else f"In {column.unit}.")
        comma = "" if column is table.columns[-1] else ","
        comment = f" -- {' '.join(notes)}" if notes else ""
        lines.append(f"  {quote_name(column.name)} {column.type}{comma}{comment}")
    return "\n".join([f"CREATE TABLE {quote_name(table.name)} (", *lines, ")"])
