"""Whether some rows add up to others. Evidence is in digits that agree, as 1, 2, 3 adds up by chance."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]

EXACT = 1e-5
_MAX_LEVELS = 7


class Sums:
    def __init__(self, columns: list[Floats]) -> None:
        self.columns, self.kept = columns, np.ones(len(columns[0]), bool)

    def set_aside(self, rows: Mask) -> None:
        self.kept &= ~rows

    def digits(self, column: Floats, values: Floats) -> Floats:
        """100, 200 and 300 are no less likely to add up than 1, 2 and 3."""
        step = max(1, np.gcd.reduce(np.round(np.clip(column, -1e16, 1e16) * 100).astype(np.int64))) / 100
        return np.log10(np.clip(np.abs(values) / step, 1, 1000))

    def together(self, nominees: Mask, tolerance: float) -> float | None:
        """The evidence that they add up to the other rows: once, or once for each level of totals."""
        others, evidence = self.kept & ~nominees, []
        for column in self.columns:
            own, rest = column[nominees].sum(), column[others].sum()
            levels = round(own / rest) if rest else 0
            # Or a column of ones would do.
            sums_several = 1.5 * np.count_nonzero(column[nominees]) <= levels * np.count_nonzero(
                column[others]
            )
            is_close = is_near(own, levels * rest, tolerance if levels == 1 else tolerance / 10)
            if is_close and sums_several and 0 < levels <= min(_MAX_LEVELS, nominees.sum()):
                evidence.append(self.digits(column, np.array(own)))
        return float(sum(evidence)) if evidence else None

    def each(self, nominees: Mask, tolerance: float) -> tuple[Mask, Floats]:
        """Which of them sum the rows before them, after them or all, and the evidence for each row."""
        others, at = self.kept & ~nominees, np.flatnonzero(nominees)
        proven, evidence = np.zeros(len(others), bool), np.zeros(len(others))
        for column in self.columns:
            own, parts = column[at], np.where(others, column, 0)
            fits, sums_several = np.zeros(len(at), bool), np.zeros(len(at), bool)
            for total, count in zip(_stretches(parts, at), _stretches(parts != 0, at), strict=True):
                is_close = is_near(own, total, tolerance) & (own != 0)
                fits, sums_several = fits | is_close, sums_several | (is_close & (count > 1))
            if sums_several.any():
                proven[at[fits]] = True
                evidence[at[sums_several]] += self.digits(column, own[sums_several])
        return proven, evidence

    def outlines(self) -> dict[tuple[int, ...], float]:
        """Sets of rows that each sum the next few or the last few, with the evidence for each set."""
        found: dict[tuple[int, ...], float] = {}
        for column in self.columns:
            at = np.flatnonzero(self.kept & (column != 0))
            for order in (at, at[::-1]) if len(at) > 2 and column.min() >= 0 else ():
                for heads, sizes in _outlines(column[order]):
                    rows = tuple(sorted(order[heads].tolist()))
                    # A running sum that grows in small steps will meet any number.
                    steps = column[order[heads]] / sizes
                    found[rows] = found.get(rows, 0) + float(self.digits(column, steps)[sizes > 1].sum())
        return found


def _outlines(column: Floats) -> Iterator[tuple[list[int], Floats]]:
    """Totals that stand above their parts, and how many parts each has. A few rows may be left over."""
    running, enough = np.cumsum(column), 0.8 * len(column)

    def end(start: int, total: float) -> int:
        """The row by which those after `start` add up to the total, or 0."""
        at = int(np.searchsorted(running, running[start] + total - 0.005))
        return at if start < at < len(column) and abs(running[at] - running[start] - total) < 0.005 else 0

    # A country, its regions, and then all their states.
    if (regions := end(0, column[0])) and (states := end(regions, column[0])) > max(2 * regions, enough - 1):
        yield [*range(regions + 1)], np.array([states - regions, *[1] * (regions - 1), regions], float)
        return
    for first in (1, 0):  # Each region above its own states, perhaps under their country.
        heads = [first]
        while heads[-1] < len(column) and (last := end(heads[-1], column[heads[-1]])):
            heads.append(last + 1)
        sizes = np.diff(heads).astype(np.float64) - 1
        if heads.pop() >= enough and heads:
            if not first:
                yield heads, sizes
            elif is_near(column[0], column[heads].sum(), EXACT):
                yield [0, *heads], np.array([len(heads), *sizes])
                return


def _stretches(parts: Floats | Mask, at: NDArray[np.intp]) -> list[Floats]:
    """For each of the rows `at`, the sum since the one before, up to the next, and of the whole."""
    running = np.cumsum(parts, dtype=np.float64)
    between = np.diff(running[at], prepend=0, append=running[-1])
    return [between[:-1], between[1:], np.full(len(at), running[-1])]


def is_near(own: Floats, total: Floats, tolerance: float) -> Mask:
    return np.abs(own - total) <= tolerance * np.abs(own)
