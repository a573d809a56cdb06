"""A table's records, kept in a scratch file as batches of columns, so that they can be read again."""

import marshal
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import compress, islice, zip_longest
from typing import IO

from nl2sql.files import MEGABYTE
from nl2sql.sheets.grid import BETWEEN, Grid
from nl2sql.sheets.layouts.layout import Layout
from nl2sql.sheets.layouts.rows import positions
from nl2sql.sheets.layouts.sections import SetAside
from nl2sql.sheets.layouts.tidying import STEP
from nl2sql.sheets.report import Lines
from nl2sql.tabular import Row

_BATCH_CELLS = 100_000
_BATCH_CHARACTERS = 5 * MEGABYTE

Batch = tuple[list[int], list[str]]
"""Line numbers, and for each column its cells, joined by `BETWEEN`."""


class Body:
    def __init__(self, grid: Grid, layout: Layout, scratch: IO[bytes]) -> None:
        self._grid, self._layout, self._scratch = grid, layout, scratch
        self._sizes: list[int] = []
        self._taken: set[int] = set()
        self.width = max((len(row.cells) for row in layout.header), default=0)
        self._named = max((positions(row)[-1] + 1 for row in layout.header), default=0)
        self.short, self.long = Lines(grid.noun), Lines(grid.noun)
        self.filled_down, self.merged_amounts = Lines(grid.noun), Lines(grid.noun)
        self.unfilled: set[int] = set()
        """The columns of the merged amounts."""

    def read(self, records: Iterable[Row], fill_down: Collection[int]) -> Iterator[Batch]:
        """The first time. `fill_down` are the columns where an empty cell means the one above it."""
        rows = iter(self._fill(records, fill_down) if fill_down or self._grid.merged else records)
        lines, pieces, characters = list[int](), list[list[str]](), 0
        while step := list(islice(rows, STEP)):
            self._check_widths(step)
            columns = list(map(BETWEEN.join, zip_longest(*[row.cells for row in step], fillvalue="")))
            pieces += [[BETWEEN * (len(lines) - 1)] if lines else [] for _ in columns[len(pieces) :]]
            columns += [BETWEEN * (len(step) - 1)] * (len(pieces) - len(columns))
            for column, text in zip(pieces, columns, strict=True):
                column.append(text)
            lines += [row.number for row in step]
            characters += sum(map(len, columns))
            if len(lines) * len(pieces) >= _BATCH_CELLS or characters >= _BATCH_CHARACTERS:
                yield self._store(lines, pieces)
                lines, pieces, characters = [], [], 0
        if lines:
            yield self._store(lines, pieces)

    def _check_widths(self, rows: list[Row]) -> None:
        if not self.width:
            self.width = self._named = len(rows[0].cells)
        for row in [row for row in rows if len(row.cells) != self.width] if self._grid.separator else []:
            if len(row.cells) < self._named:
                self.short.add(row.number)
            elif any(row.cells[self._named :]):
                self.long.add(row.number)

    def _store(self, lines: list[int], pieces: list[list[str]]) -> Batch:
        batch = lines, list(map(BETWEEN.join, pieces))
        self._sizes.append(self._scratch.write(marshal.dumps(batch)))
        return batch

    def _fill(self, rows: Iterable[Row], fill_down: Collection[int]) -> Iterator[Row]:
        """A label that is merged down belongs to each of its rows. An amount must be counted once."""
        starting, columns = defaultdict(list), self._layout.columns
        for merged in self._grid.merged:
            if merged.bottom > merged.top:
                starting[merged.top].append(merged)
        amounts = {n for n, kind in columns.kinds.items() if kind == "number" and not columns.is_numbering(n)}
        amounts -= {min(columns.well_filled, default=0), *fill_down}
        above: dict[int, tuple[str, float]] = {}
        for row in rows:
            cells = row.cells
            empty = [n for n, (_, last) in above.items() if row.number <= last and not any(cells[n : n + 1])]
            for position in empty:
                cells += [""] * (position + 1 - len(cells))
                cells[position] = above[position][0]
            if empty:
                self.filled_down.add(row.number)
            for merged in starting.get(row.number, []):
                if merged.left in amounts:
                    self.merged_amounts.add(row.number)
                    self.unfilled.add(merged.left)
                elif any(cells[merged.left : merged.left + 1]):
                    above[merged.left] = cells[merged.left], merged.bottom
            above |= {n: (cells[n], float("inf")) for n in fill_down if any(cells[n : n + 1])}
            yield row

    def again(self) -> Iterator[Batch]:
        start = 0
        for size in self._sizes:
            self._scratch.seek(start)
            start += size
            lines, columns = marshal.loads(self._scratch.read(size))
            if not self._taken.isdisjoint(lines):
                is_kept = [line not in self._taken for line in lines]
                lines = list(compress(lines, is_kept))
                columns = [BETWEEN.join(compress(text.split(BETWEEN), is_kept)) for text in columns]
            if lines:
                yield lines, columns

    def cells(self, position: int) -> Iterator[str]:
        """Those of a column that are not empty."""
        for _, columns in self.again():
            yield from filter(None, columns[position].split(BETWEEN) if position < len(columns) else [])

    def rows(self, lines: set[int]) -> Iterator[Row]:
        for numbers, columns in self.again():
            if not lines.isdisjoint(numbers):
                cells = zip(*(text.split(BETWEEN) for text in columns), strict=True)
                yield from (
                    Row("", n, list(row)) for n, row in zip(numbers, cells, strict=True) if n in lines
                )

    def take_totals(self, lines: set[int], set_aside: SetAside) -> None:
        for row in self.rows(lines):
            set_aside(row, "total")
        self._taken = lines
