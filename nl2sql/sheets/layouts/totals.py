"""Rows that sum the others, and so would double every sum.

A label, or a gap where a label should be, only nominates a row. The arithmetic decides.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from operator import not_
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from nl2sql.engines.base import Cell
from nl2sql.sheets.grid import BETWEEN
from nl2sql.sheets.layouts.sums import EXACT, Floats, Mask, Sums, is_near

MAX_SUMMED = 6
# Published parts are often rounded, and their total is not. That is allowed for where the label is plain.
_ROUNDED = 0.011
_MAX_WITH_GAPS = 6
_MAX_LOOSE_LABELS = 10
_Nomination = Literal["gap", "same label", "own labels"]
_AVERAGES: dict[str, Callable[[Floats], Any]] = {"average": np.mean, "mean": np.mean, "median": np.median}
_HINTS = (
    "tota",
    "gesamt",
    "overall",
    *(BETWEEN + word for word in ("sum", "all ", f"all{BETWEEN}", "both", *_AVERAGES)),
)
_LABEL = re.compile(
    r"""(?i:(grand\ |sub[-\ ]?|overall\ )?totals?(\ (all|for|of)\b.*|\ ?[:(*].*)?
      | sum:? | (ins)?gesamt | summe | totaal | totale | totalt)
      | .{1,40}\ (Total|TOTAL|[Ss]ubtotal)""",
    re.VERBOSE,
)
_LOOSE_LABEL = re.compile(r"(?i)((sub-?)?totals?|all|overall|both)\b.{0,40}|.{1,40}\b(sub)?totals?\W*")


@dataclass
class Found:
    proven: set[int] = field(default_factory=set)
    suspected: set[int] = field(default_factory=set)
    inexact: set[int] = field(default_factory=set)
    """Totals like the proven ones, which their own parts do not add up to. All three are line numbers."""


class Totals:
    """Gathers what the search needs while a table is written."""

    def __init__(self) -> None:
        self._count = 0
        self._lines: list[NDArray[np.int64]] = []
        self._numbers: dict[str, list[Floats]] = defaultdict(list)
        self._gaps: dict[int, list[Mask]] = defaultdict(list)
        self._labelled: list[int] = []
        self._averages: dict[int, str] = {}
        self._loosely_labelled: dict[str, list[int]] = defaultdict(list)

    def add(self, lines: list[int], texts: list[str], numbers: dict[str, list[Cell]]) -> None:
        """`texts` are the columns that may hold a label or lack one, the same in each batch."""
        self._lines.append(np.array(lines, np.int64))
        for name, values in numbers.items():
            self._numbers[name].append(np.array(values, np.float64))
        for position, text in enumerate(texts):
            lowered = f"{BETWEEN}{text.lower()}{BETWEEN}"
            if position < _MAX_WITH_GAPS:
                has_gaps = BETWEEN * 2 in lowered
                gaps = (
                    np.fromiter(map(not_, text.split(BETWEEN)), bool)
                    if has_gaps
                    else np.zeros(len(lines), bool)
                )
                self._gaps[position].append(gaps)
            if any(hint in lowered for hint in _HINTS):
                self._find_labels(text.split(BETWEEN))
        self._count += len(lines)

    def _find_labels(self, cells: list[str]) -> None:
        distinct = set(cells)
        plain = set(filter(_LABEL.fullmatch, distinct))
        loose = set(filter(_LOOSE_LABEL.fullmatch, distinct - plain))
        averages = {cell: word for cell in distinct if (word := cell.lower().rstrip(":")) in _AVERAGES}
        for at, cell in enumerate(cells, self._count) if plain or loose or averages else []:
            if cell in averages:
                self._averages[at] = averages[cell]
            elif cell in plain:
                self._labelled.append(at)
            elif cell in loose:
                self._loosely_labelled[cell].append(at)

    def find(self, withheld: set[str]) -> Found:
        """`withheld` are the number columns in which words stand for some of the numbers."""
        if not self._numbers or self._count < 2:
            return Found()
        lines = np.concatenate(self._lines)
        columns = {name: np.concatenate(self._numbers.pop(name)) for name in [*self._numbers]}
        labelled, suspected = self._mask(self._labelled), self._mask([])
        averages = self._proven_averages(list(columns.values()), labelled)
        sums = Sums([np.nan_to_num(column, copy=False) for column in columns.values()])
        sums.set_aside(averages)

        partial = [columns[name] for name in columns.keys() & withheld]
        if _is_category(sums, labelled):
            labelled = self._mask([])
        proven, inexact = _labelled_totals(sums, labelled, partial)
        sums.set_aside(proven)
        for nominees, kind in self._other_nominees():
            nominees = (nominees | labelled) & sums.kept
            if (nominees & ~labelled).any() and 3 * nominees.sum() <= 2 * sums.kept.sum():
                proven, likely = _nominated_totals(sums, nominees, kind)
                sums.set_aside(proven)
                suspected |= likely
        for rows, evidence in sorted(sums.outlines().items(), key=lambda item: item[1])[-1:]:
            sums.set_aside(self._mask(list(rows) if evidence >= 4 else []))
            sums.set_aside(_labelled_totals(sums, labelled & sums.kept, [])[0])
        if sums.kept.all():
            proven, likely = _unlabelled_total(sums, partial)
            sums.set_aside(proven)
            suspected |= likely
        masks = ~sums.kept, (suspected | labelled) & sums.kept, inexact
        return Found(*(set(lines[mask].tolist()) for mask in masks))

    def _proven_averages(self, columns: list[Floats], totals: Mask) -> Mask:
        """One often stands beside the total. Where there are many, the word is a category."""
        others, proven = ~(totals | self._mask(list(self._averages))), []
        for at, word in self._averages.items() if len(self._averages) <= len(_AVERAGES) else []:
            is_at_end = not (others[:at].any() and others[at:].any())
            known = ((column[at], column[others & ~np.isnan(column)]) for column in columns)
            if is_at_end and any(
                len(rest) > 1 and is_near(own, _AVERAGES[word](rest), _ROUNDED) for own, rest in known
            ):
                proven.append(at)
        return self._mask(proven)

    def _other_nominees(self) -> Iterator[tuple[Mask, _Nomination]]:
        groups = sorted(self._loosely_labelled.values(), key=len, reverse=True)
        if groups[1:]:
            yield (
                self._mask([at for group in groups for at in group]),
                "same label" if groups[0][1:] else "own labels",
            )
        for group in groups[:_MAX_LOOSE_LABELS]:
            yield self._mask(group), "same label" if group[1:] else "own labels"
        yield from ((np.concatenate(gaps), "gap") for gaps in self._gaps.values())

    def _mask(self, indexes: list[int]) -> Mask:
        mask = np.zeros(self._count, bool)
        mask[indexes] = True
        return mask


def _is_category(sums: Sums, labelled: Mask) -> bool:
    """As among insurance claims, or eclipses. Totals are larger than their parts."""
    others = sums.kept & ~labelled
    if labelled.sum() < 3 or not others.any():
        return not others.any()
    means = ((np.abs(column[labelled]).mean(), np.abs(column[others]).mean()) for column in sums.columns)
    return all(own <= 1.2 * rest for own, rest in means)


def _labelled_totals(sums: Sums, labelled: Mask, partial: list[Floats]) -> tuple[Mask, Mask]:
    """The totals, and those of them that do not add up. `partial` are the columns that lack some parts."""
    none, others = np.zeros_like(labelled), sums.kept & ~labelled
    if not labelled.any():
        return none, none
    covers_parts = any(column[labelled].sum() >= column[others].sum() > 0 for column in partial)
    if covers_parts or sums.together(labelled, _ROUNDED) is not None:
        return labelled, none
    proven, _ = sums.each(labelled, _ROUNDED)
    if proven.sum() > 1 and 2 * proven.sum() >= labelled.sum():
        return labelled, labelled & ~proven
    # Among many that fail, one that fits does so by chance.
    return (sums.each(labelled, EXACT)[0] if labelled.sum() < 3 else none), none


def _nominated_totals(sums: Sums, nominees: Mask, kind: _Nomination) -> tuple[Mask, Mask]:
    """Those that are proven, and those that are likely."""
    none, together = np.zeros_like(nominees), sums.together(nominees, EXACT)
    # One gap amid the rows is most likely a value that nobody filled in.
    is_lone_gap = kind == "gap" and nominees.sum() == 1
    if is_lone_gap and (together is None or (together < 3 and not nominees[[0, -1]].any())):
        return none, none
    proven, evidence = sums.each(nominees, EXACT)
    share = proven.sum() / nominees.sum()
    if together is not None and (share >= 0.5 or kind != "gap"):
        return (nominees, none) if max(together, evidence.sum()) >= 1 else (none, nominees)
    if share == 1 and evidence.sum() >= 2:
        return nominees, none
    if kind == "own labels":
        return evidence >= 3, none
    # Rows of one label are treated alike.
    return none, nominees if kind == "same label" and share >= 0.1 and evidence.sum() >= 2 else none


def _unlabelled_total(sums: Sums, partial: list[Floats]) -> tuple[Mask, Mask]:
    """Such as a country among its states. It is the largest row, and half of the sum, or a third."""
    count = len(sums.kept)
    once, more, nearly = np.zeros(count), np.zeros(count), np.zeros(count, bool)
    for column in sums.columns if count > 3 else []:
        at = int(np.argmax(np.abs(column)))
        own, rest = column[at], column.sum() - column[at]
        if own and np.count_nonzero(is_near(own, column, 0.01)) == 1:
            levels = round(rest / own)
            if 0 < levels <= 3 and is_near(rest, levels * own, 10 * EXACT):
                (once if levels == 1 else more)[at] += sums.digits(column, own)
            nearly[at] |= (
                count > 5 and 0 < rest <= own <= 1.1 * rest and any(column is one for one in partial)
            )
    is_at_end = np.isin(np.arange(count), [0, count - 1])
    # With no label to go by, three digits must agree, or four amid the rows: fewer may be chance.
    likely = (once >= 3) | (((once >= 2) | nearly) & is_at_end) | (more > 3)
    return (once > 3) | ((once == 3) & is_at_end), likely
