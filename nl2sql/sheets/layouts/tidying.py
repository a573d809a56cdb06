"""Rows as every later step takes them: trimmed, in one spelling, and none of them empty."""

import unicodedata
from collections.abc import Iterator
from itertools import chain, islice

from nl2sql.errors import InputError
from nl2sql.sheets.values.cells import tidy
from nl2sql.tabular import Row
from nl2sql.words import shorten

MAX_COLUMNS = 2000
STEP = 100
"""Rows are worked on this many at a time. Many more would set off the garbage collector again and again."""
_SAMPLES = 5
_CONTROLS = bytes([*range(32), 127])


class Tidier:
    def __init__(self) -> None:
        self.respelt = 0
        self._steps_to_sample = 100
        self.non_ascii: dict[str, str] = {}

    def rows(self, rows: Iterator[Row]) -> Iterator[Row]:
        steps = iter(lambda: list(islice(rows, STEP)), [])
        return chain.from_iterable(step if self._are_tidy(step) else self._tidied(step) for step in steps)

    def _are_tidy(self, rows: list[Row]) -> bool:
        """Most are, and this is far quicker than a look at each cell."""
        cells = [row.cells for row in rows]
        text = f"|{'|'.join(map('|'.join, cells))}|"
        if " |" in text or "| " in text or not all(map(any, cells)) or max(map(len, cells)) > MAX_COLUMNS:
            return False
        if text.isascii():
            return len(text.encode().translate(None, _CONTROLS)) == len(text)
        self._steps_to_sample -= 1
        return self._steps_to_sample < 0 and text.isprintable() and unicodedata.is_normalized("NFC", text)

    def _tidied(self, rows: list[Row]) -> Iterator[Row]:
        for row in rows:
            cells = row.cells = list(map(str.strip, row.cells))
            text = "".join(cells)
            if not (text.isascii() and text.isprintable()):
                self._respell(cells)
            if len(cells) > MAX_COLUMNS:
                if any(cells[MAX_COLUMNS:]):
                    raise InputError(f"{row.place} has more than the limit of {MAX_COLUMNS:,} columns.")
                del cells[MAX_COLUMNS:]
            if any(cells):
                yield row

    def _respell(self, cells: list[str]) -> None:
        for position, cell in enumerate(cells):
            if cell.isascii() and cell.isprintable():
                continue
            cells[position] = tidied = tidy(cell)
            self.respelt += tidied != cell
            if len(self.non_ascii) < _SAMPLES and not tidied.isascii():
                # One cell for each letter, as an encoding can be right for one and wrong for the next.
                at = next(number for number, letter in enumerate(tidied) if not letter.isascii())
                self.non_ascii.setdefault(tidied[at], shorten(tidied[max(0, at - 25) :], 40))
