"""Trying every reading on every cell of a column, in bounded memory."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import filterfalse
from typing import Any

from nl2sql.engines.base import Cell
from nl2sql.sheets.grid import BETWEEN
from nl2sql.sheets.report import LISTED
from nl2sql.sheets.values import dates, times
from nl2sql.sheets.values.cells import MISSING, is_stand_in
from nl2sql.sheets.values.numbers import MAX_LENGTH, NumberForm, read_number, read_shape, shapes_of

Reader = Callable[[str], tuple[Cell, Any] | None]

DECIMAL_MARKS = {"number": ".", "decimal-comma": ","}
NUMBERS = tuple(DECIMAL_MARKS)
DATES = ("day-first", "month-first")
_PATIENCE = 200
_REMEMBERED = 5000
_MINUTES = re.compile(r":[0-5]\d(?::[0-5]\d(?:\.\d+)?)?")


def _read_truth(text: str) -> tuple[str, bool] | None:
    return (text.lower(), text.islower()) if text.lower() in ("true", "false") else None


def _form(mark: str, shape: str) -> NumberForm | None:
    found = read_shape(mark, shape) if len(shape) <= MAX_LENGTH else None
    return found[1] if found else None


def _readers(latest_year: int) -> dict[str, Reader]:
    return {
        **{name: partial(read_number, mark) for name, mark in DECIMAL_MARKS.items()},
        "day-first": partial(dates.read_date, True, latest_year),
        "month-first": partial(dates.read_date, False, latest_year),
        "month": partial(dates.read_month, latest_year),
        "month-name": dates.read_month_name,
        "time": times.read_clock_time,
        "hours": partial(times.read_duration, True),
        "minutes": partial(times.read_duration, False),
        "true-false": _read_truth,
        "serial-date": dates.read_serial_date,
    }


@dataclass
class Trial:
    """How one reading has fared."""

    read: Reader
    forms: dict[Any, str] = field(default_factory=dict)
    """The first cell of each form."""
    fits: int = 0
    misfits: int = 0
    strays: dict[str, int] = field(default_factory=dict)
    """The first cells that do not fit. The very first of them have their lines."""

    known: set[str] = field(default_factory=set)
    """The first cells that fit. A long column of dates has few different ones."""

    @property
    def knows_all_strays(self) -> bool:
        return len(self.strays) <= _PATIENCE

    @property
    def is_hopeless(self) -> bool:
        return not self.knows_all_strays and self.misfits > self.fits

    @property
    def fits_enough(self) -> bool:
        """Most cells may be withheld. But 60 beside `18 - 29` is a band, and a 1 among `Yes` is a slip."""
        if self.fits >= self.misfits or all(map(is_stand_in, self.strays)):
            return not self.is_hopeless
        are_words = len(self.strays) <= LISTED and not any(map(str.isdigit, "".join(self.strays)))
        return are_words and self.fits > 1 and 10 * self.fits >= self.misfits

    @property
    def has_code(self) -> bool:
        return any(isinstance(form, NumberForm) and form.code for form in self.forms)

    def add(self, counts: Counter[str], line_of: Callable[[str], int]) -> None:
        for cell, count in counts.items():
            if cell in self.known:
                self.fits += count
            elif found := self.read(cell):
                self.fits += count
                if len(self.known) < _REMEMBERED:
                    self.known.add(cell)
                self.forms.setdefault(found[1], cell)
            else:
                self.add_stray(cell, count, line_of)
                if not self.fits and self.is_hopeless:
                    return

    def add_numbers(self, mark: str, counts: Counter[str], line_of: Callable[[str], int]) -> None:
        """`add`, but reading one cell of each shape."""
        shapes = shapes_of(BETWEEN.join(counts)) if counts else []
        first, unfit = dict(zip(reversed(shapes), reversed(counts), strict=True)), set()
        for shape in dict.fromkeys(shapes):
            if form := _form(mark, shape):
                self.forms.setdefault(form, first[shape])
            else:
                unfit.add(shape)
        self.fits += counts.total()
        for (cell, count), shape in zip(counts.items(), shapes, strict=True) if unfit else []:
            if shape in unfit:
                self.fits -= count
                self.add_stray(cell, count, line_of)

    def add_stray(self, cell: str, count: int, line_of: Callable[[str], int]) -> None:
        self.misfits += count
        if len(self.strays) <= _PATIENCE and cell not in self.strays:
            self.strays[cell] = line_of(cell) if len(self.strays) <= LISTED else 0


class Survey:
    def __init__(self, reading: str | None, missing: Collection[str], latest_year: int | None) -> None:
        """The arguments are what the settings say of the column."""
        self.chosen, self.missing, self.latest_year = reading, missing, latest_year
        self.trials = {
            name: Trial(read)
            for name, read in _readers(latest_year or dates.LATEST_YEAR).items()
            # A serial date looks like any other number, so only a setting can ask for it.
            if (name == reading if reading else name != "serial-date")
        }
        self.marks = Counter[str]()
        """The cells that stand for no value."""
        self.is_empty = True
        self._parts = set[str]()
        """The days and the hours that are known to fit."""

    def add(self, text: str, lines: Sequence[int]) -> None:
        """`text` is the cells, joined by `BETWEEN`."""
        self.is_empty = self.is_empty and len(text) < len(lines)
        trials = {name: trial for name, trial in self.trials.items() if self.chosen or not trial.is_hopeless}
        if not self.chosen and any(trial.has_code and not trial.misfits for trial in trials.values()):
            self.trials = {name: trial for name, trial in self.trials.items() if name in NUMBERS}
            trials = {}  # One leading zero settles it.
        if not self.missing and (
            not trials or self._add_known_shapes(text, trials) or self._add_moments(text, trials)
        ):
            return
        cells = text.split(BETWEEN)
        counts = Counter(cells)
        del counts[""]
        for mark in sorted(counts.keys() & {*MISSING, *self.missing}, key=cells.index):
            self.marks[mark] += counts.pop(mark)

        def line_of(cell: str) -> int:
            return lines[cells.index(cell)]

        are_numbers = False
        for name, trial in trials.items():
            if name in DECIMAL_MARKS:
                misfits = trial.misfits
                trial.add_numbers(DECIMAL_MARKS[name], counts, line_of)
                are_numbers = are_numbers or trial.misfits == misfits
            elif are_numbers:  # Then none is a date or a time.
                for cell, count in counts.items():
                    trial.add_stray(cell, count, line_of)
            else:
                trial.add(counts, line_of)

    def _add_known_shapes(self, text: str, trials: dict[str, Trial]) -> bool:
        """Further down a column of numbers, there is seldom anything new, and it only needs counting."""
        if not trials.keys() <= DECIMAL_MARKS.keys():
            return False
        counts = Counter(shapes_of(text))
        del counts[""]
        marks = {mark: counts.pop(mark) for mark in self.marks if mark in counts}
        for name, trial in trials.items():
            if any(_form(DECIMAL_MARKS[name], shape) not in trial.forms for shape in counts):
                return False
        self.marks.update(marks)
        for trial in trials.values():
            trial.fits += counts.total()
        return True

    def _add_moments(self, text: str, trials: dict[str, Trial]) -> bool:
        """Dates with times are nearly all different. If a cell for each day and each hour fits, all do."""
        if not trials.keys() <= set(DATES) or ":" not in text:
            return False
        every, unread = text.split(BETWEEN), {"", *self.marks}
        cells = list(filterfalse(unread.__contains__, every))
        if not (parts := dates.days_and_times(BETWEEN.join(cells))):
            return False
        days, times = zip(*parts, strict=True)
        hours = _MINUTES.sub(":00", BETWEEN.join(times)).split(BETWEEN)
        samples = dict(zip(days, cells, strict=True)) | dict(zip(hours, cells, strict=True))
        new = {part: samples[part] for part in samples if part not in self._parts}
        found = {name: [(trial.read(cell), cell) for cell in new.values()] for name, trial in trials.items()}
        if not all(read for tried in found.values() for read, _ in tried):
            return False
        self._parts.update(new)
        for name, trial in trials.items():
            trial.forms = {read[1]: cell for read, cell in found[name] if read} | trial.forms
            trial.fits += len(cells)
        self.marks.update({mark: every.count(mark) for mark in self.marks})
        return True

    def best(self, *readings: str) -> list[str]:
        """Those of the readings that fit the most cells, and enough of them."""
        trials = {name: self.trials[name] for name in readings if name in self.trials}
        most = max((trial.fits for trial in trials.values() if not trial.is_hopeless), default=0)
        return [name for name, trial in trials.items() if trial.fits == most > 0 and trial.fits_enough]
