"""Finding the header among a table's first rows."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import zip_longest

from nl2sql.sheets.dates import read_date
from nl2sql.sheets.numbers import read_number
from nl2sql.sheets.survey import is_missing
from nl2sql.tabular import ROWS_SEARCHED_FOR_HEADER, Row

SAMPLED_ROWS = 2 * ROWS_SEARCHED_FOR_HEADER
_UNIT_LENGTH = 12


@dataclass
class Layout:
    titles: list[Row]
    header: list[Row]
    """None, one, or several: group names above the column names, or units below them."""
    headers: list[str] = field(default_factory=list)
    other_header: int | None = None
    """Where there is doubt, the line that may be the header instead."""

    @property
    def rows_used(self) -> int:
        return len(self.titles) + len(self.header)


def layout_at(rows: list[Row], header_row: int) -> Layout:
    """The layout that a setting names. 0 means that there is no header."""
    header = [row for row in rows if row.number == header_row]
    titles = [row for row in rows if row.number < header_row]
    return Layout(titles, header, header[0].cells if header else [])


def find_layout(rows: list[Row]) -> Layout:
    """`rows` are the first that are not empty, with their cells trimmed."""
    values = _ValueColumns(rows)
    uses = Counter(position for row in rows for position, cell in enumerate(row.cells) if cell)
    width = sum(count > 1 for count in uses.values())
    # A title fills few cells. So does the header over an unnamed index and one column, but not the first.
    at = next(
        (
            number
            for number, row in enumerate(rows[:ROWS_SEARCHED_FOR_HEADER])
            if 2 * _filled(row) > width or (width == 2 and _filled(row) == 1 and not row.cells[min(uses)])
        ),
        0,
    )
    if values.is_data(rows[at]):
        if at and _adjoin(rows[at - 1], rows[at]) and not values.is_data(rows[at - 1]):
            return Layout(rows[: at - 1], [rows[at - 1]], rows[at - 1].cells, rows[at].number)
        return Layout(rows[:at], [], other_header=rows[at].number)

    # Details of the export can be as wide as a narrow table. Then a better row of names follows.
    for later in range(at + 1, min(len(rows) - 1, ROWS_SEARCHED_FOR_HEADER)):
        above, row, below = rows[later - 1 : later + 2]
        is_apart = above.cells[0].endswith(":") or (_adjoin(row, below) and not _adjoin(above, row))
        if row.cells == rows[at].cells or (values.is_data(row) and not row.cells[0].endswith(":")):
            break
        if values.is_names(row) and _filled(row) + is_apart > _filled(rows[at]):
            at = later

    first, last, headers = at, at, rows[at].cells
    named = [cell for cell in headers if cell]
    needs_groups = len(set(named)) < max(len(named), width)
    if at and needs_groups and _adjoin(rows[at - 1], rows[at]) and _filled(rows[at - 1]) > 1:
        first, headers = at - 1, _joined(_spread(rows[at - 1].cells, headers), headers)
    if at + 2 < len(rows) and values.is_units(rows[at + 1]):
        units = ["" if is_missing(cell) else f"({cell.strip('()[]')})" for cell in rows[at + 1].cells]
        last, headers = at + 1, _joined(headers, units)
    # Where the rows hold unquoted separators, the real header is narrower than they are.
    least = width if values.is_names(rows[at]) else 2
    rivals = [row.number for row in rows[:first] if _filled(row) >= least > 1 and row.cells[0][-1:] != ":"]
    return Layout(rows[:first], rows[first : last + 1], headers, rivals[-1] if rivals else None)


class _ValueColumns:
    """The columns of numbers or dates, over which a name stands out."""

    def __init__(self, rows: list[Row]) -> None:
        self._kinds = {}
        lower = [row.cells for row in rows[max(1, len(rows) // 2) :]]
        for position, cells in enumerate(zip_longest(*lower, fillvalue="")):
            for kind, _ in Counter(filter(None, map(_kind, cells))).most_common(1):
                if kind != "text":
                    self._kinds[position] = kind

    def _compare(self, row: Row) -> Counter[str]:
        """How many of a row's cells are "alike" their column, and the kinds of the others."""
        found = Counter[str]()
        for position, cell in enumerate(row.cells):
            if position in self._kinds and (kind := _kind(cell)):
                usual = self._kinds[position]
                found["alike" if kind == usual or (kind, usual) == ("number", "year") else kind] += 1
        return found

    def is_data(self, row: Row) -> bool:
        found = self._compare(row)
        return found["alike"] > 0 and not found["text"] and not found["date"] and found["year"] < 2

    def is_names(self, row: Row) -> bool:
        found = self._compare(row)
        return not found["alike"] and (found["text"] + found["date"] > 0 or found["year"] > 1)

    def is_units(self, row: Row) -> bool:
        filled = {position: cell for position, cell in enumerate(row.cells) if cell}
        return (
            len(self._kinds) < len(row.cells)  # With no column of text to leave empty, it may be data.
            and set(self._compare(row)) == {"text"}
            and all(
                position in self._kinds and len(cell) <= _UNIT_LENGTH for position, cell in filled.items()
            )
        )


def _kind(cell: str) -> str:
    if is_missing(cell):
        return ""
    if re.fullmatch(r"(1[89]|20)\d\d", cell):
        return "year"
    if read_number(".", cell) or read_number(",", cell):
        return "number"
    return "date" if read_date(True, cell) or read_date(False, cell) else "text"


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _adjoin(above: Row, below: Row) -> bool:
    return below.number == above.number + 1 + "".join(above.cells).count("\n")


def _spread(groups: list[str], headers: list[str]) -> list[str]:
    """A merged cell holds its text in its first column only."""
    spread = [""]
    for group, header in zip_longest(groups, headers, fillvalue=""):
        spread.append(group or (header and spread[-1]))
    return spread[1:]


def _joined(upper: list[str], lower: list[str]) -> list[str]:
    return [" ".join(pair).strip() for pair in zip_longest(upper, lower, fillvalue="")]
