"""Loading one table. Its rows are surveyed on their way to a scratch file, then converted from there."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO

import apsw

from nl2sql.engines.base import Cell
from nl2sql.errors import InputError, closest
from nl2sql.help import TableHelp
from nl2sql.progress import progress_bar
from nl2sql.settings import SheetSettings
from nl2sql.sheets import hints, remarks
from nl2sql.sheets.aside import Aside
from nl2sql.sheets.body import Batch, Body
from nl2sql.sheets.choices import chosen_for
from nl2sql.sheets.grid import BETWEEN, Grid
from nl2sql.sheets.layouts.layout import Layout
from nl2sql.sheets.layouts.tidying import MAX_COLUMNS
from nl2sql.sheets.layouts.totals import MAX_SUMMED, Found, Totals
from nl2sql.sheets.report import LoadedTable
from nl2sql.sheets.values.choosing import Chooser
from nl2sql.sheets.values.columns import Output, SourceColumn
from nl2sql.sheets.values.survey import DATES, NUMBERS
from nl2sql.sql.plain_names import MAX_NAME_LENGTH, column_name, distinct_names
from nl2sql.sql.tables import FILE_SAYS, READ_FROM
from nl2sql.sql.text import quote_name
from nl2sql.tabular import Row
from nl2sql.words import one_line, shorten

_MAX_COMMENT = 200
_FOOTNOTE_MARK = re.compile(r"^\(\d\d?\)(?= )", re.MULTILINE)
_CELLS_A_STATEMENT = 1000


class TableLoader:
    def __init__(
        self,
        connection: apsw.Connection,
        table: LoadedTable,
        grid: Grid,
        layout: Layout,
        settings: SheetSettings,
        notes: TableHelp,
    ) -> None:
        self._connection, self._table, self._grid = connection, table, grid
        self._layout, self._settings, self._notes = layout, settings, notes
        self._columns: list[SourceColumn] = []

    def load(self, records: Iterable[Row], aside: Aside, scratch: IO[bytes]) -> dict[int, list[str]]:
        """Create the table and fill in its report. Returns the names of its columns, by position."""
        table, grid, settings = self._table, self._grid, self._settings
        self._widen(len(self._layout.headers))
        body = Body(grid, self._layout, scratch)
        filled_down = [self._position(name, "fill_down") for name in settings.fill_down]
        self._survey(
            body.read(self._unskipped(records, aside) if settings.skip_rows else records, filled_down)
        )
        table.description = aside.description()
        if marks := _FOOTNOTE_MARK.findall(table.description):  # Or (1) would be read as -1.
            self._settings = settings.model_copy(update={"missing": [*settings.missing, *marks]})
            self._survey_again(body)
        kept = self._decide(body)
        found = self._write(kept, body, Totals() if not settings.keep_totals else None)
        if found.proven:  # Without them, a column of years and one "Total" is a column of years.
            body.take_totals(found.proven, aside.add)
            self._connection.execute(f"DROP TABLE {quote_name(table.name)}")
            self._survey_again(body)
            kept = self._decide(body)
            self._write(kept, body, None)

        remarks.on_layout(table, grid, self._layout)
        remarks.on_set_aside(table, grid, aside)
        names = {n: [output.column.name for output in one.outputs] for n, one in kept.items()}
        remarks.on_rows(table, grid, body, settings, names)
        remarks.on_inexact_totals(table, grid, found.inexact)
        remarks.on_suspected_totals(table, grid, body, found.suspected, settings)
        hints.on_columns(self._connection, table, list(kept.values()), settings)
        table.chosen = list(chosen_for(table, settings))
        return names

    def _unskipped(self, records: Iterable[Row], aside: Aside) -> Iterator[Row]:
        skipped = set(self._settings.skip_rows)
        for row in records:
            if skipped.isdisjoint(row.cells):
                yield row
            else:
                aside.add(row, "skip_rows")

    def _widen(self, width: int) -> None:
        """A row may be longer than the header, and its last cells are kept too."""
        headers = self._layout.headers + [""] * (width - len(self._layout.headers))
        names = distinct_names(column_name(header, n) for n, header in enumerate(headers))
        taken = {column.name for column in self._columns}
        for name, header in list(zip(names, headers, strict=True))[len(self._columns) :]:
            self._columns.append(SourceColumn(f"{name}_" if name in taken else name, header, self._settings))

    def _position(self, key: str, setting: str) -> int:
        for position, column in enumerate(self._columns):
            if key.lower() in (column.name.lower(), column.header.lower(), column.key.lower()):
                return position
        near = closest(key, [column.name for column in self._columns], cutoff=0)
        raise InputError(
            f"sheets.{self._table.name}.{setting}: {self._grid.source} has no column {key!r}. "
            f"Closest: {', '.join(near)}."
        )

    def _survey(self, batches: Iterable[Batch]) -> None:
        self._table.rows = 0
        with progress_bar(f"Reading {self._table.name}", unit=" rows") as progress:
            for lines, columns in batches:
                if len(columns) > len(self._columns):
                    self._widen(len(columns))
                for column, cells in zip(self._columns, columns, strict=False):
                    column.survey.add(cells, lines)
                self._table.rows += len(lines)
                progress.update(len(lines))

    def _survey_again(self, body: Body) -> None:
        table = self._table
        self._columns, table.notes, table.warnings, table.doubts, table.decisions = [], [], [], [], []
        self._widen(len(self._layout.headers))
        self._survey(body.again())

    def _decide(self, body: Body) -> dict[int, SourceColumn]:
        """The columns that have a header or a cell, by position."""
        table, grid = self._table, self._grid
        kept = {n: one for n, one in enumerate(self._columns) if one.header or not one.survey.is_empty}
        if not kept:
            raise InputError(f"sheets.{table.name}.skip_rows leaves nothing of {grid.source}.")
        for key in self._settings.columns:
            self._position(key, "columns")
        choosers = {
            n: Chooser(one.name, one.survey, grid.noun, partial(body.cells, n), n in grid.stored_decimals)
            for n, one in kept.items()
        }
        for position in grid.stored_decimals & kept.keys():
            if kept[position].survey.chosen == "decimal-comma":
                raise InputError(
                    f"{table.name}.{kept[position].name} holds real numbers, so it has no decimal comma."
                )
            kept[position].survey.trials.pop("decimal-comma", None)
        usual = _usual_readings(list(choosers.values()), grid.separator == ",")
        # A column that we add gives way to the file's own, and to those that the user has named.
        taken = {column.name.lower() for column in kept.values()} | self._notes.given_names()
        for position, column in kept.items():
            column.decide(choosers[position].choose(usual, grid.separator == ","), table, grid.noun, taken)

        outputs = [output for column in kept.values() for output in column.outputs]
        if len(outputs) > MAX_COLUMNS:
            raise InputError(f"{grid.source} would need more than the limit of {MAX_COLUMNS:,} columns.")
        table.columns = [output.column for output in outputs]
        return kept

    def _write(self, kept: dict[int, SourceColumn], body: Body, totals: Totals | None) -> Found:
        table = self._table
        outputs = [(position, output) for position, column in kept.items() for output in column.outputs]
        summed = _summed([output for _, output in outputs])
        labels = [n for n, column in kept.items() if _may_hold_labels(column)]
        self._connection.execute(_create_statement(table, [output for _, output in outputs]))
        with progress_bar(f"Writing {table.name}", unit=" rows", total=table.rows) as progress:
            for lines, columns in body.again():
                columns += [BETWEEN * (len(lines) - 1)] * (len(self._columns) - len(columns))
                values = {output.column.name: output.values(columns[n]) for n, output in outputs}
                _insert(self._connection, table.name, list(values.values()))
                if totals and summed:
                    totals.add(lines, [columns[n] for n in labels], {name: values[name] for name in summed})
                progress.update(len(lines))
        withheld = {c.outputs[-1].column.name for c in kept.values() if c.has_withheld_values()}
        return totals.find(withheld) if totals else Found()


def _insert(connection: apsw.Connection, table: str, columns: list[list[Cell]]) -> None:
    """Many rows to a statement, which halves the time."""
    width = len(columns)
    cells: list[Cell] = [None] * (width * len(columns[0]))
    for position, values in enumerate(columns):
        cells[position::width] = values
    row, size = f"({','.join('?' * width)})", width * max(1, _CELLS_A_STATEMENT // width)
    for start in range(0, len(cells), size):
        some = cells[start : start + size]
        connection.execute(
            f"INSERT INTO {quote_name(table)} VALUES {','.join([row] * (len(some) // width))}", some
        )


def _usual_readings(choosers: list[Chooser], is_comma_separated: bool) -> set[str]:
    """The decimal mark and the order of dates, where the columns that settle one all agree."""
    # A number that a workbook stores has a point in any country, so it says nothing of typed ones.
    marks = {chooser.settled(NUMBERS) for chooser in choosers if not chooser.has_stored_decimals}
    orders = {chooser.settled(DATES) for chooser in choosers}
    usual = {
        reading for found in (marks, orders) for reading in found if reading and len(found - {None}) == 1
    }
    # There it is too odd to speak for other columns: 1,2 may be a list.
    return usual - {"decimal-comma"} if is_comma_separated else usual


def _summed(outputs: list[Output]) -> list[str]:
    """A few columns are enough to prove a total. Those at the start may be codes, and at the end rates."""
    columns = [output.column for output in outputs if output.column.type != "TEXT"]
    names = [column.name for column in columns if column.unit != "percent"] or [c.name for c in columns]
    return list(dict.fromkeys(names[: MAX_SUMMED // 2] + names[-MAX_SUMMED // 2 :]))


def _may_hold_labels(column: SourceColumn) -> bool:
    """A year or a date can be what a subtotal lacks."""
    loaded = column.outputs[0].column
    return loaded.type == "TEXT" or (loaded.type == "INTEGER" and not loaded.conversions)


def _create_statement(table: LoadedTable, outputs: list[Output]) -> str:
    """The comments are the help of the table and its columns, for the user and the model."""
    about = [FILE_SAYS, table.description] if table.description else []
    beside = {output.column.read_from: output.column.name for output in outputs}
    lines = [f"CREATE TABLE {quote_name(table.name)} ({_comment(about)}"]
    for output in outputs:
        column, notes = output.column, list(output.help)
        if column.read_from:
            notes.insert(0, f"{READ_FROM} {column.read_from}.")
        elif column.reading == "text" and column.name in beside:
            notes.append(f"To calculate or sort, use {beside[column.name]}.")
        if len(column.name) >= MAX_NAME_LENGTH - 1 and column.header:
            notes.insert(0, column.header)
        if column.unit:
            notes.append("In percent: 5 means 5%." if column.unit == "percent" else f"In {column.unit}.")
        comma = "" if output is outputs[-1] else ","
        lines.append(f"  {quote_name(column.name)} {column.type}{comma}{_comment(notes)}")
    return "\n".join([*lines, ")"])


def _comment(notes: list[str]) -> str:
    printable = ("".join(filter(str.isprintable, one_line(note))) for note in notes if note)
    text = " ".join(shorten(note, _MAX_COMMENT) for note in printable)
    return f" -- {text}" if text else ""
