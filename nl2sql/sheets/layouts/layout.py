"""Finding the header among a table's first rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise, zip_longest

from nl2sql.sheets.grid import Merged
from nl2sql.sheets.layouts.rows import Columns, adjoin, echoes, filled, opens_like_note, positions
from nl2sql.sheets.values.cells import MISSING, is_stand_in, kind_of
from nl2sql.sheets.values.numbers import read_number
from nl2sql.tabular import ROWS_SEARCHED_FOR_HEADER, Row
from nl2sql.words import one_line

SAMPLED_ROWS = 2 * ROWS_SEARCHED_FOR_HEADER
_LONGEST_STAND_IN = 25
_UNIT = re.compile(
    r"""[(\[].{2,}[)\]] | (in|per)\ .+ | .*[%$€£#/°].* | .*000s? | no\.
    | per\ ?cent | anzahl | nombre | número
    | (thousand|million|billion|number|count|unit|dollar|euro|pound|person|tonne|ton)s?
    | (year|month|day|hour|minute|second)s?""",
    re.VERBOSE | re.IGNORECASE,
)


@dataclass
class Layout:
    columns: Columns
    titles: list[Row]
    header: list[Row]
    """None, one, or several: group names above the column names, or units below them."""
    headers: list[str] = field(default_factory=list)
    other_header: int | None = None
    """Where there is doubt, the line that may be the header instead."""
    is_assumed: bool = False
    """Whether nothing tells the header from a row."""

    @property
    def rows_used(self) -> int:
        return len(self.titles) + len(self.header)


def layout_at(rows: list[Row], header_row: int) -> Layout:
    """The layout that a setting names. 0 means that there is no header."""
    header = [row for row in rows if row.number == header_row]
    titles = [row for row in rows if row.number < header_row]
    columns = Columns(_first_table(rows[len(titles) :]))
    return Layout(columns, titles, header, list(map(one_line, header[0].cells)) if header else [])


def find_layout(rows: list[Row], merged: Sequence[Merged]) -> Layout:
    """`rows` are the first that are not empty, with their cells trimmed."""
    rows = _first_table(rows)
    columns = Columns(rows[1:])
    uses = Counter(position for row in rows for position in positions(row))
    width = sum(count > 1 for count in uses.values())
    # A title fills few cells. So does the header over an unnamed index and one column, but not the first.
    at = next(
        (
            number
            for number, row in enumerate(rows[:ROWS_SEARCHED_FOR_HEADER])
            if 2 * filled(row) > width or (width == 2 and filled(row) == 1 and not row.cells[min(uses)])
        ),
        0,
    )
    if columns.is_data(rows[at]):
        if at and adjoin(rows[at - 1], rows[at]) and not columns.is_data(rows[at - 1]):
            at, other = at - 1, rows[at].number
            header = _Header(rows, at, columns, merged)
            return header.layout(other if header.first == at else None)
        return Layout(columns, rows[:at], [], other_header=rows[at].number)

    header = _Header(rows, _row_of_names(rows, at, columns), columns, merged)
    # Where the rows hold unquoted separators, the real header is narrower than they are.
    least = width if columns.is_names(rows[header.last]) else 2
    rivals = [row for row in rows[: header.first] if filled(row) >= least > 1 and not opens_like_note(row)]
    rivals = [row for row in rivals if columns.is_names(row) or not columns.is_names(rows[header.last])]
    layout = header.layout(rivals[-1].number if rivals else None)
    layout.is_assumed = not columns.kinds
    return layout


def _first_table(rows: list[Row]) -> list[Row]:
    """Another table below it would blur what its columns hold."""
    wide = [at for at, row in enumerate(rows) if filled(row) > 1]
    kinds = [tuple(kind_of(cell).replace("year", "number") for cell in rows[at].cells) for at in wide]
    for number in range(3, len(wide)):
        last, end = wide[number - 1 : number + 1]
        if (
            "number" in kinds[number - 1]
            and "number" not in kinds[number]
            and echoes(rows[end], rows[wide[0]].cells)
        ):
            return rows[:end]
        if (last == end - 1 and adjoin(rows[last], rows[end])) or opens_like_note(rows[last]):
            continue
        # The details of an export are narrower than its table, and few of them are of one kind.
        is_all_text = set(kinds[number - 1]) <= {"", "text"}
        if is_all_text and all(adjoin(*pair) for pair in pairwise(rows[last : end + 1])):
            continue
        needed = 2 + (filled(rows[last]) < filled(rows[end])) + is_all_text
        is_table = number >= needed and len(set(kinds[number - needed : number])) == 1
        is_words = set(kinds[number]) <= {"", "text"} and kinds[number] != kinds[number - 1]
        if is_table and (is_words or Columns(rows[end + 1 : end + 5]).is_surely_names(rows[end])):
            return rows[:end]
    return rows


def _row_of_names(rows: list[Row], at: int, columns: Columns) -> int:
    """Details of the export can be as wide as a narrow table. Then a better row of names follows."""
    for later in range(at + 1, min(len(rows) - 1, ROWS_SEARCHED_FOR_HEADER)):
        above, row, below = rows[later - 1 : later + 2]
        if row.cells == rows[at].cells or (columns.is_data(row) and _ends_search(rows, at, later, columns)):
            break
        is_apart = (
            opens_like_note(above)
            or above.cells[0].endswith(":")
            or (adjoin(row, below) and not adjoin(above, row))
        )
        is_named = columns.is_names(rows[at])
        if not columns.is_surely_names(row) or filled(row) < filled(rows[at]):
            continue
        is_fuller = filled(row) > filled(rows[at]) and _lacks_names(rows[at].cells, columns)
        if is_apart or is_fuller or not is_named:
            at = later
    return at


def _ends_search(rows: list[Row], at: int, later: int, columns: Columns) -> bool:
    """A detail such as `Rows, 512` looks like a record, but does not fill the table's columns."""
    is_narrow = len(columns.well_filled) > max(filled(rows[at]), filled(rows[later]))
    return not (rows[later].cells[0].endswith(":") or (is_narrow and filled(rows[later]) == 2))


def _lacks_names(headers: list[str], columns: Columns) -> bool:
    """The first column is often left unnamed."""
    names = [headers[n] if n < len(headers) else "" for n in sorted(columns.well_filled)]
    return "" in names[1:] or len(set(names)) < len(names)


class _Header:
    """A row of names, with the rows of groups above it and of parts or units below it."""

    def __init__(self, rows: list[Row], at: int, columns: Columns, merged: Sequence[Merged]) -> None:
        self._rows, self._columns = rows, columns
        self._ends = {(one.top, one.left): one.right for one in merged if one.top <= rows[-1].number}
        self.first = self.last = at
        self._has_units = self._is_numbered = self._is_described = False
        while (
            self.last + 2 < len(rows) and not self._is_closed() and self._belongs_below(rows[self.last + 1])
        ):
            self.last += 1
        while self.first and self._belongs_above(rows[self.first - 1]):
            self.first -= 1

    def _is_closed(self) -> bool:
        """Whether its last row is of a kind that ends it."""
        return self._has_units or self._is_numbered or self._is_described

    def layout(self, other_header: int | None) -> Layout:
        titles, header = self._rows[: self.first], self._rows[self.first : self.last + 1]
        return Layout(self._columns, titles, header, self._names(), other_header)

    def _belongs_below(self, row: Row) -> bool:
        columns, above = self._columns, self._rows[self.last]
        labels = [n for n in positions(row) if n not in columns.kinds]
        if not "".join(row.cells).strip("-=_"):  # No units, or a rule.
            self._has_units = adjoin(above, row)
            return self._has_units
        if _numbers_columns(row) and adjoin(above, row):
            self._is_numbered = True
            return True
        if self.last == self.first and adjoin(above, row) and self._describes_columns(row):
            self._is_described = True
            return True
        # With no column of text to leave empty, it may be data.
        if not columns.is_names(row) or columns.well_filled <= columns.kinds.keys():
            return False
        if not labels and all(map(_is_unit, filter(None, row.cells))):
            self._has_units = True
            return True
        is_under_name = any(n < len(above.cells) and above.cells[n] not in ("", row.cells[n]) for n in labels)
        # m and f could stand in for values, but then they would not be all that tells two columns apart.
        is_of_words = columns.is_surely_names(row) or not labels
        has_need = _lacks_names(self._names(spread=False), columns)
        return has_need and is_of_words and adjoin(above, row) and not is_under_name

    def _describes_columns(self, row: Row) -> bool:
        """As the line of labels under a line of codes. A record would not have so many different words."""
        columns, below = self._columns, self._rows[self.last + 2]
        words = {cell for n, cell in enumerate(row.cells) if n in columns.kinds}
        needed = 2 if min(columns.well_filled, default=0) in columns.kinds else 3
        needed = 1 if all(len(word) > _LONGEST_STAND_IN for word in words) else needed
        is_full = columns.well_filled <= set(positions(row)) and not any(map(is_stand_in, words))
        are_words = len(words) >= needed and set(map(kind_of, words)) == {"text"}
        return is_full and are_words and columns.is_names(row) and columns.is_data(below)

    def _belongs_above(self, row: Row) -> bool:
        if not adjoin(row, self._rows[self.first]) or opens_like_note(row):
            return False
        names, spans = (
            self._names(),
            [end - left for (top, left), end in self._ends.items() if top == row.number],
        )
        is_indented = positions(row)[0] > min(self._columns.well_filled, default=0)
        is_grouped = self.last - self._is_closed() > self.first or any(spans)
        if filled(row) == 1:
            return is_indented and (is_grouped or _lacks_names(names, self._columns))
        unnamed = [n for n in positions(row) if n >= len(names) or not names[n]]
        return is_indented or is_grouped or bool(unnamed) or _lacks_names(names, self._columns)

    def _names(self, *, spread: bool = True) -> list[str]:
        rows = self._rows[self.first : self.last + 1 - self._is_numbered]
        width = max(len(row.cells) for row in rows)
        lines = [[*map(one_line, row.cells), *[""] * (width - len(row.cells))] for row in rows]
        if self._has_units:
            lines[-1] = [
                "" if cell in MISSING or not cell.strip("-=_") else f"({cell.strip('()[]')})"
                for cell in lines[-1]
            ]
        starts: set[int] = set()
        for number, row in enumerate(rows[: len(rows) - 1 - self._has_units] if spread else []):
            starts.update(positions(row))
            is_named = list(map(any, zip(*lines[number + 1 :], strict=True)))
            lines[number] = self._spread(row.number, lines[number], starts, is_named)
        return [" ".join(dict.fromkeys(filter(None, parts))) for parts in zip_longest(*lines)]

    def _spread(self, number: int, groups: list[str], starts: set[int], is_named: list[bool]) -> list[str]:
        """A merged cell holds its text in its first column only. In a text file, its end must be inferred."""
        ends = {left: end for (top, left), end in self._ends.items() if top == number and end > left}
        spread, start = list(groups), 0
        for position in range(len(groups)):
            if position in starts:
                start = position
            elif position <= ends.get(start, -1) if ends else is_named[start] and is_named[position]:
                spread[position] = groups[start]
        return spread


def _numbers_columns(row: Row) -> bool:
    """(1), (2), (3), which a workbook may store as negative numbers."""
    cells = list(filter(None, row.cells))
    numbers = range(1, len(cells) + 1)
    return len(cells) > 2 and cells in ([f"({n})" for n in numbers], [f"-{n}" for n in numbers])


def _is_unit(cell: str) -> bool:
    if cell in MISSING or _UNIT.fullmatch(cell):
        return not is_stand_in(cell) or cell in MISSING or cell in "%$€£#"
    found = read_number(".", f"1 {cell}")
    return bool(found and found[1].unit)
