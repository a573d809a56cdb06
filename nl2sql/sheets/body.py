"""The rows below the header, tidied and handed on in batches of columns."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator
from itertools import zip_longest

from nl2sql.errors import InputError
from nl2sql.files import MEGABYTE
from nl2sql.sheets.grid import Grid
from nl2sql.sheets.report import Lines
from nl2sql.sheets.survey import tidy
from nl2sql.tabular import Row
from nl2sql.words import shorten

MAX_COLUMNS = 2000
EDGE_ROWS = 5
_BATCH_CELLS = 100_000
_BATCH_CHARACTERS = 5 * MEGABYTE
_SAMPLES = 5

Batch = tuple[list[int], list[tuple[str, ...]]]
"""Line numbers, and the cells of each column."""


class Tidier:
    """Trims cells and leaves out empty rows."""

    def __init__(self, grid: Grid) -> None:
        self._separator = grid.separator
        self.swallowing = Lines(grid.noun)
        self.respelt = 0
        self.non_ascii: dict[str, str] = {}

    def rows(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            row.cells = list(map(str.strip, row.cells))
            text = "".join(row.cells)
            if not (text.isascii() and text.isprintable()):
                self._respell(row)
                self._check_quotes(row)
            if len(row.cells) > MAX_COLUMNS:
                if any(row.cells[MAX_COLUMNS:]):
                    raise InputError(f"{row.place} has more than the limit of {MAX_COLUMNS:,} columns.")
                del row.cells[MAX_COLUMNS:]
            if any(row.cells):
                yield row

    def _check_quotes(self, row: Row) -> None:
        """Two stray quotes make one cell of the rows between them, and that is valid CSV."""
        if self._separator and len(row.cells) > 1:
            lines = self._separator.join(row.cells).split("\n")
            if lines[1:] and all(line.count(self._separator) == len(row.cells) - 1 for line in lines):
                self.swallowing.add(row.number)

    def _respell(self, row: Row) -> None:
        for position, cell in enumerate(row.cells):
            if cell.isascii() and cell.isprintable():
                continue
            row.cells[position] = tidied = tidy(cell)
            self.respelt += tidied != cell
            if len(self.non_ascii) < _SAMPLES and not tidied.isascii():
                # One cell for each letter, as an encoding can be right for one and wrong for the next.
                at = next(number for number, letter in enumerate(tidied) if not letter.isascii())
                self.non_ascii.setdefault(tidied[at], shorten(tidied[max(0, at - 25) :], 40))


class Body:
    def __init__(self, grid: Grid, header: list[Row], skipped_cells: Collection[str]) -> None:
        self._header = [row.cells for row in header if sum(map(bool, row.cells)) > 1]
        self._skipped_cells = set(skipped_cells)
        self._can_be_ragged = grid.separator is not None
        self.width = max((len(row.cells) for row in header), default=0)
        self._named = max((_extent(row.cells) for row in header), default=0)
        self.count = 0
        self.short, self.long = Lines(grid.noun), Lines(grid.noun)
        self.skipped, self.repeated_headers = Lines(grid.noun), Lines(grid.noun)
        self.first: Row | None = None
        self.last = deque[Row](maxlen=EDGE_ROWS)

    def batches(self, rows: Iterable[Row]) -> Iterator[Batch]:
        batch, characters, widest = list[Row](), 0, 0
        for row in filter(self._is_kept, rows):
            batch.append(row)
            characters += sum(map(len, row.cells))
            widest = max(widest, len(row.cells))
            if len(batch) * max(widest, self.width) >= _BATCH_CELLS or characters >= _BATCH_CHARACTERS:
                yield self._by_column(batch)
                batch, characters, widest = [], 0, 0
        if batch:
            yield self._by_column(batch)

    def _is_kept(self, row: Row) -> bool:
        cells = row.cells
        if cells in self._header:  # Where files were joined, or at the top of each printed page.
            self.repeated_headers.add(row.number)
            return False
        if self._skipped_cells and not self._skipped_cells.isdisjoint(cells):
            self.skipped.add(row.number)
            return False
        if not self.width:
            self.width = self._named = len(cells)
        if len(cells) != self.width and self._can_be_ragged:
            if len(cells) < self._named:
                self.short.add(row.number)
            elif any(cells[self._named :]):
                self.long.add(row.number)
        return True

    def _by_column(self, batch: list[Row]) -> Batch:
        self.count += len(batch)
        self.first = self.first or batch[0]
        self.last.extend(batch[-EDGE_ROWS:])
        return [row.number for row in batch], list(zip_longest(*(row.cells for row in batch), fillvalue=""))


def _extent(cells: list[str]) -> int:
    return max(number for number, cell in enumerate(cells, 1) if cell)
