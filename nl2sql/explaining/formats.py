"""A result's figures as a reader writes them: 31.4%, $1,250, 0.00123."""

import math
import unicodedata
from collections.abc import Sequence

from pydantic import BaseModel

from nl2sql.engines.base import Cell

_SYMBOLS = {"dollars": "$", "euros": "€", "pounds": "£"}
_ENDINGS = {"": "", "percent": "%", "points": " percentage points"}
_LEAST_DIGITS = 3
# A float holds no more, and those after them are noise.
_MOST_DIGITS = 15
# In a longer list, some figures are bound to be near each other.
_COMPARED, _MOST_EXTRA_PLACES = 25, 3


class Format(BaseModel, frozen=True):
    unit: str = ""
    is_amount: bool = False
    """So it may have separators, which would spoil a year or a code."""
    is_rounded: bool = False
    """Only what was worked out is. A stored value keeps its digits."""
    more_places: int = 0
    is_over_rows: bool | None = None
    """Whether it is worked out over rows, as a count is. None if that is not known."""

    def telling_apart(self, cells: Sequence[Cell]) -> "Format":
        """With enough decimals that a few figures which differ also look different."""
        figures = {cell for cell in cells if isinstance(cell, int | float)}
        for more in range(_MOST_EXTRA_PLACES + 1 if self.is_rounded and len(figures) <= _COMPARED else 0):
            finer = self.model_copy(update={"more_places": more})
            if len(set(map(finer.show, figures))) == len({f"{figure:.12g}" for figure in figures}):
                return finer
        return self

    def show(self, cell: Cell) -> str | None:
        if not isinstance(cell, int | float) or not math.isfinite(cell):
            return None if cell is None else str(cell)
        symbol = _SYMBOLS.get(self.unit, self.unit)
        is_money = any(unicodedata.category(letter) == "Sc" for letter in symbol)
        digits, sign = self._digits(abs(cell), is_money=is_money), "-" * (cell < 0)
        return f"{sign}{symbol}{digits}" if is_money else sign + digits + _ENDINGS.get(symbol, f" {symbol}")

    def _digits(self, number: float, *, is_money: bool) -> str:
        separator = "," * self.is_amount
        if isinstance(number, int) or not 1e-9 < number < 10**_MOST_DIGITS:
            return format(number, separator if isinstance(number, int) else f".{_MOST_DIGITS}g")
        before = math.floor(math.log10(number)) + 1
        places = _MOST_DIGITS - before
        if self.is_rounded:
            places = min(places, self._places(number, before))
        whole, _, fraction = f"{number:{separator}.{places}f}".partition(".")
        fraction = fraction.rstrip("0")
        return f"{whole}.{fraction.ljust(2 * is_money, '0')}" if fraction else whole

    def _places(self, number: float, before: int) -> int:
        is_percent = self.unit in ("percent", "points")
        places = max(1 if is_percent else 2, _LEAST_DIGITS - is_percent - before) + self.more_places
        # Nearly all is not all.
        everything = 100 if is_percent else 1
        while places < _MOST_DIGITS and round(number, places) == everything != round(number, 12):
            places += 1
        return places
