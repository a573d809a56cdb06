"""One worksheet, as the reader of each kind of workbook fills it in.

It is held whole, because only its end tells which cells are merged, and whether its formulas were calculated.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter

from openpyxl.utils import get_column_letter

from nl2sql.errors import InputError
from nl2sql.progress import progress_bar
from nl2sql.sheets.grid import Grid, Merged, Unsure
from nl2sql.sheets.readers.number_formats import NumberFormat
from nl2sql.sheets.report import Lines
from nl2sql.tabular import Row

MAX_CELLS = 20_000_000
LAST_COLUMN = 16_384


class Worksheet:
    def __init__(self, source: str, title: str, *, is_hidden: bool) -> None:
        self.title, self._is_hidden = title, is_hidden
        self._grid = Grid(f"{source}, sheet {title}", iter(()))
        self._within = f"{self._grid.source}, row"
        self._rows: list[Row] = []
        self._cells = self._width = 0
        self._hidden_rows = Lines("row")
        self._uncalculated: list[tuple[int, int]] = []
        self._units = defaultdict[int, set[tuple[str, str]]](set)
        self._progress = progress_bar("Opening a sheet", unit=" rows")
        self.merged: list[Merged] = []
        self.hidden_columns: set[int] = set()

    def show(self, position: int, value: float, number_format: NumberFormat) -> str:
        show, is_time, _, currency, label = number_format
        if currency or label:
            self._units[position].add((currency, label))
        if value % 1 and not is_time:
            self._grid.stored_decimals.add(position)
        return show(value)

    def add_row(self, number: int, cells: list[str], *, is_hidden: bool) -> None:
        while cells and not cells[-1]:
            cells.pop()
        if not cells:
            return
        self.check_room(len(cells))
        self._cells += len(cells)
        self._width = max(self._width, len(cells))
        self._rows.append(Row(self._within, number, cells))
        if is_hidden:
            self._hidden_rows.add(number)
        self._progress.update()

    def check_room(self, cells: int) -> None:
        if self._cells + cells > MAX_CELLS:
            raise InputError(
                f"{self._grid.source} has more than the limit of {MAX_CELLS:,} cells. Save it as CSV."
            )

    def add_uncalculated(self, number: int, position: int) -> None:
        """A formula whose cell must be empty, whatever it was filled with."""
        self._uncalculated.append((number, position))

    def grid(self) -> Grid:
        self._progress.close()
        grid = self._grid
        self._rows.sort(key=attrgetter("number"))
        self._merge()
        self._empty_uncalculated()
        self._note_hidden()
        # Currencies that are in the cells' text are compared when the column is read.
        if mixed := [n for n, units in self._units.items() if len({label for _, label in units}) > 1]:
            problem = "the cells' formats show more than one unit or currency, so a sum would mix them"
            grid.doubts.append(
                Unsure("mixed_units", f"{grid.source}, {_columns(mixed)}: {problem}.", frozenset(mixed))
            )
        grid.rows = self._hand_over()
        return grid

    def _hand_over(self) -> Iterator[Row]:
        """Each row's memory is free once it has been read."""
        self._rows.reverse()
        while self._rows:
            yield self._rows.pop()

    def _between(self, top: int, bottom: int) -> list[Row]:
        key = attrgetter("number")
        return self._rows[bisect_left(self._rows, top, key=key) : bisect_right(self._rows, bottom, key=key)]

    def _merge(self) -> None:
        """A merge may reach far past the table, and may cover cells that still hold text."""
        covered, last = set[int](), self._rows[-1].number if self._rows else 0
        for top, left, bottom, right in sorted(self.merged):
            if top > last or left >= self._width:
                continue
            self._grid.merged.append(Merged(top, left, min(bottom, last), min(right, self._width - 1)))
            shown = ""
            for row in self._between(top, bottom):
                for position, cell in enumerate(row.cells[left : right + 1], left):
                    if (row.number, position) == (top, left):
                        shown = cell
                    elif cell:
                        row.cells[position] = ""
                        covered.update([row.number] if cell != shown else [])
        if covered:
            self._grid.notes.append(
                f"Text that a merged cell covers is left out: {Lines('row', sorted(covered))}."
            )

    def _empty_uncalculated(self) -> None:
        if not self._uncalculated:
            return
        for number, position in self._uncalculated:
            for row in self._between(number, number):
                if position < len(row.cells):
                    row.cells[position] = ""
        numbers, positions = map(set, zip(*self._uncalculated, strict=True))
        rows = Lines("row", sorted(numbers))
        message = (
            f"{self._grid.source}: formulas in {rows} were never calculated, so they are NULL. "
            "Open the workbook in a spreadsheet program, recalculate all of it, and save it."
        )
        self._grid.doubts.append(Unsure("uncalculated", message, frozenset(positions)))

    def _note_hidden(self) -> None:
        notes = self._grid.notes
        if self._is_hidden:
            notes.append("This sheet is hidden in the workbook.")
        if self._hidden_rows:
            notes.append(f"Hidden in the workbook, but loaded and counted: {self._hidden_rows}.")
        if hidden := [position for position in self.hidden_columns if position < self._width]:
            notes.append(f"Hidden in the workbook, but loaded: {_columns(hidden)}.")


def _columns(positions: list[int]) -> str:
    letters = [get_column_letter(position + 1) for position in sorted(positions)]
    return f"column{'s' * (len(letters) > 1)} {', '.join(letters)}"
