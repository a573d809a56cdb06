"""Trying every reading on every cell of a column, in bounded memory."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from nl2sql.engines.base import Cell
from nl2sql.sheets.dates import read_date, read_serial_date
from nl2sql.sheets.numbers import NumberForm, read_number
from nl2sql.sheets.report import LISTED

Reader = Callable[[str], tuple[Cell, Any] | None]


def _read_truth(text: str) -> tuple[str, bool] | None:
    return (text.lower(), text.islower()) if text.lower() in ("true", "false") else None


READERS: dict[str, Reader] = {
    "number": partial(read_number, "."),
    "decimal-comma": partial(read_number, ","),
    "day-first": partial(read_date, True),
    "month-first": partial(read_date, False),
    "true-false": _read_truth,
    "serial-date": read_serial_date,
}
# A serial date looks like any other number, so only a setting can ask for it.
_INFERRED = [name for name in READERS if name != "serial-date"]

_MISSING = {"", "na", "n/a", "n.a.", "nan", "null", "none", "\\n", "?", ".", "..", "...", "…", "$-", "$ -"}
_MISSING |= {"-", "--", "---", "–", "—", "−"}
_MISSING |= {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
_PATIENCE = 200
_UNTIDY = re.compile("[\r\0\xa0\u202f\ufeff\u200b]")


def is_missing(cell: str) -> bool:
    """Whether it stands for no value, if it is among numbers or dates."""
    return cell.lower() in _MISSING


def tidy(cell: str) -> str:
    """One spelling for text that looks the same, so that a typed value finds it."""
    if _UNTIDY.search(cell):
        cell = re.sub("[\xa0\u202f]", " ", re.sub("\r\n?", "\n", cell)).strip(" \0\ufeff\u200b")
    return cell if cell.isascii() else unicodedata.normalize("NFC", cell)


@dataclass
class Trial:
    """How one reading has fared."""

    read: Reader
    forms: dict[Any, str] = field(default_factory=dict)
    """The first cell of each form."""
    fits: int = 0
    misfits: int = 0
    first_misfits: dict[str, int] = field(default_factory=dict)
    """Cells, with their lines."""

    @property
    def is_hopeless(self) -> bool:
        return self.misfits > max(_PATIENCE, self.fits)

    @property
    def has_code(self) -> bool:
        return any(isinstance(form, NumberForm) and form.code for form in self.forms)

    def add(self, counts: dict[str, int], line_of: Callable[[str], int]) -> None:
        for cell, count in counts.items():
            if found := self.read(cell):
                self.fits += count
                self.forms.setdefault(found[1], cell)
                continue
            self.misfits += count
            if len(self.first_misfits) <= LISTED:
                self.first_misfits.setdefault(cell, line_of(cell))
            if self.is_hopeless:
                return


class Survey:
    def __init__(self, reading: str | None, missing: Collection[str]) -> None:
        """`reading` and `missing` are what the settings say of the column."""
        self.chosen, self.missing = reading, missing
        tried = _INFERRED if reading is None else [name for name in READERS if name == reading]
        self.trials = {name: Trial(READERS[name]) for name in tried}
        self.marks = Counter[str]()
        """The cells that stand for no value."""
        self.is_empty = True

    def add(self, cells: Sequence[str], lines: Sequence[int]) -> None:
        self.is_empty = self.is_empty and not any(cells)
        trials = [trial for trial in self.trials.values() if not trial.is_hopeless]
        if not self.chosen and any(trial.has_code for trial in trials):
            trials = []  # One leading zero settles it.
        if not (trials or self.missing):
            return
        counts = Counter(cells)
        del counts[""]
        for mark in [cell for cell in counts if cell in self.missing or cell.lower() in _MISSING]:
            self.marks[mark] += counts.pop(mark)
        for trial in trials:
            trial.add(counts, lambda cell: lines[cells.index(cell)])

    def fitting(self, *readings: str) -> list[str]:
        """Those of the readings that fit every cell."""
        trials = self.trials
        return [
            name for name in readings if name in trials and trials[name].fits and not trials[name].misfits
        ]
