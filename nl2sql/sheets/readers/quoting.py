"""Splitting lines into cells, whether their quotes are doubled, escaped with a backslash, or just text.

A row is read as the CSV standard says. Only where that fails, or would swallow rows, is it read another way.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count, islice, repeat
from typing import Any, NamedTuple

from nl2sql.files import MEGABYTE
from nl2sql.sheets.grid import Grid, Unsure
from nl2sql.sheets.readers.separators import NUMBER, Shape, is_sentence
from nl2sql.sheets.report import Lines
from nl2sql.tabular import Row

MAX_CELL_LENGTH = MEGABYTE
OPEN_QUOTE = "open_quote"

_NO_SEPARATOR = "\uffff"  # Not a character, so no text has it.
_LOOSE_CELL_LINES = 50
# What may stand between a cell's own quotes. The bound keeps a line full of stray quotes quick.
_ESCAPED = r'(?:[^"\\]++|\\.)*+'
_PAIRED = r'(?:[^"]++|""|(?<!\w)"[^"]++"){0,200}?'
_ANY = r'(?:[^"]++|"){0,200}?'
_ADVICE = 'A cell that opens with " must close with it, and double any inside.'


class _Reading(NamedTuple):
    cells: list[str]
    length: int
    """In lines."""


class Splitter:
    def __init__(self, batches: Iterator[list[str]], grid: Grid, shape: Shape) -> None:
        csv.field_size_limit(max(MAX_CELL_LENGTH, csv.field_size_limit()))
        self._batches, self._grid, self._shape = batches, grid, shape
        self._separator = _NO_SEPARATOR if shape.is_one_column else shape.separator
        self._within = f"{grid.source}, line"
        self._lines: list[str] = []
        self._number = 1
        """That of the first of `_lines`."""
        self._last_width = shape.width
        self._overrun = 0
        """The last line that a stray quote led the standard reader to."""
        self._loose, self._unclosed = Lines("line"), Lines("line")
        self._parted, self._swallowing = Lines("line"), Lines("line")

    def batches(self) -> Iterator[Iterable[Row]]:
        while self._lines or self._read_more():
            rows, used = self._one_row_a_line() or self._row_by_row()
            yield rows
            self._number += used
            del self._lines[:used]
        self._report()

    def _read_more(self) -> bool:
        batch = next(self._batches, [])
        self._lines += batch
        return bool(batch)

    def _lines_from(self, at: int) -> Iterator[str]:
        while at < len(self._lines) or self._read_more():
            yield self._lines[at]
            at += 1

    def _reader(self, lines: Iterable[str]) -> Any:
        return csv.reader(lines, delimiter=self._separator, skipinitialspace=True, strict=True)

    def _reader_at(self, at: int) -> Any:
        """Stray quotes on every line would otherwise have the rest of the file read again for each."""
        reach = _LOOSE_CELL_LINES if self._number + at < self._overrun else None
        return self._reader(islice(self._lines_from(at), reach))

    def _one_row_a_line(self) -> tuple[Iterable[Row], int] | None:
        """The quick way, which suits nearly every batch. Gives the rows, and how many lines they took."""
        with suppress(csv.Error):
            rows = list(self._reader(self._lines))
            if len(rows) == len(self._lines) and '\\"' not in "".join(self._lines):
                self._last_width = len(rows[-1])
                return map(Row, repeat(self._within), count(self._number), rows), len(rows)
        return None

    def _row_by_row(self) -> tuple[Iterable[Row], int]:
        """The last row may run on into the next batch."""
        rows, at, end = [], 0, len(self._lines)
        while at < end:
            reader, start = self._reader_at(at), at
            with suppress(csv.Error):
                for cells in reader:
                    if at == end or start + reader.line_num > at + 1 or '\\"' in self._lines[at]:
                        break
                    rows.append(Row(self._within, self._number + at, cells))
                    at += 1
            if at < end:
                self._last_width = len(rows[-1].cells) if rows else self._last_width
                cells, length = self._row_at(at)
                rows.append(Row(self._within, self._number + at, cells))
                at += length
        return rows, at

    def _row_at(self, at: int) -> _Reading:
        reader = self._reader_at(at)
        try:
            standard: _Reading | None = _Reading(next(reader), reader.line_num)
        except csv.Error:
            standard = None
        self._overrun = max(self._overrun, self._number + at + reader.line_num - 1)
        if not standard:
            return self._escaped_row(at) or self._loose_row(at)
        if not self._fits(standard.cells) and (escaped := self._escaped_row(at)):
            return escaped
        if standard.length > 1 and (rows := self._rows_inside(at, standard.length)):
            # Two stray quotes make one cell of the rows between them, and that is valid CSV.
            if self._loose or _have_numbers_alike(rows[0], rows[-1]) or not self._fits(standard.cells):
                (self._loose or self._parted).add(self._number + at)
                return _Reading(rows[0], 1)
            self._swallowing.add(self._number + at)
        return standard

    def _fits(self, cells: list[str]) -> bool:
        """The row above counts too, as a file may hold tables of several widths."""
        return len(cells) == self._shape.width or len(cells) == self._last_width > 1

    def _rows_inside(self, at: int, length: int) -> list[list[str]]:
        """Each line as a row of its own, if most of them look like one."""
        lines = [line.rstrip("\r\n") for line in self._lines[at : at + length] if line.strip()]
        rows = [self._split(line, _PAIRED) for line in lines]
        fitting = self._fits(rows[0]) + sum(
            self._fits(row) and (self._shape.is_spaced or not is_sentence(line, self._separator))
            for row, line in zip(rows[1:], lines[1:], strict=True)
        )
        return rows if 2 * fitting > len(rows) else []

    def _escaped_row(self, at: int) -> _Reading | None:
        text, length = self._until_closed(at, r'\\.|(")')
        if '\\"' not in text or (length > 1 and self._rows_inside(at, length)):
            return None
        cells = self._split(text, _ESCAPED)
        return _Reading(cells, length) if self._fits(cells) else None

    def _loose_row(self, at: int) -> _Reading:
        text, length = self._until_closed(at, '(")')
        if length > 1 and not self._rows_inside(at, length):
            cells = self._split(text, _PAIRED)
            if self._fits(cells) and sum(cell.count("\n") for cell in cells) == length - 1:
                return _Reading(cells, length)
        line = self._lines[at].rstrip("\r\n")
        readings = [self._split(line, _PAIRED), self._split(line, _ANY), line.split(self._separator)]
        cells = next(filter(self._fits, readings), readings[0])
        # Tab-separated files often have no quoting, so there an open quote is odd only as the file ends.
        is_cut_short = cells[-1].startswith('"') and (self._separator != "\t" or line == self._lines[at])
        if line.count('"') % 2 and (is_cut_short or not self._fits(cells)):
            self._unclosed.add(self._number + at)
        elif any('"' in cell for cell in cells):
            self._loose.add(self._number + at)
        return _Reading(cells, 1)

    def _until_closed(self, at: int, quote: str) -> tuple[str, int]:
        """The lines that it takes for the quotes to pair up, or else the one line."""
        quotes = 0
        for length, line in enumerate(islice(self._lines_from(at), _LOOSE_CELL_LINES), 1):
            quotes += re.findall(quote, line).count('"')
            if quotes % 2 == 0:
                return "".join(self._lines[at : at + length]).rstrip("\r\n"), length
        return self._lines[at].rstrip("\r\n"), 1

    def _split(self, text: str, inside: str) -> list[str]:
        """A cell that quotes do not enclose from end to end keeps them."""
        mark = re.escape(self._separator)
        pattern = rf'(?s)(?: *"({inside})" *|([^{mark}]*)){mark}'
        escape = r'\\"' if inside == _ESCAPED else '""'
        return [
            plain or re.sub(escape, '"', quoted)
            for quoted, plain in re.findall(pattern, text + self._separator)
        ]

    def _report(self) -> None:
        if self._loose:
            self._grid.notes.append(f"Quotes that enclose no cell are kept as text: {self._loose}.")
        for code, lines, problem in (
            (OPEN_QUOTE, self._unclosed, 'a cell opens with " and is never closed, so it may be cut short'),
            ("stray_quotes", self._swallowing, 'a cell opens with ", and may swallow the next rows'),
            ("stray_quotes", self._parted, 'a cell opens with ", but the next lines are read as rows'),
        ):
            if lines:
                self._grid.doubts.append(Unsure(code, f"{self._grid.source}, {lines}: {problem}. {_ADVICE}"))


def _have_numbers_alike(first: list[str], last: list[str]) -> bool:
    return any(NUMBER.fullmatch(a) and NUMBER.fullmatch(b) for a, b in zip(first, last, strict=False))
