"""What can be told of a row: by itself, and against the rows below it."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest

from nl2sql.sheets.values.cells import is_stand_in, kind_of
from nl2sql.tabular import Row

_NOTE = re.compile(
    r"""[*†‡§©#] | [-=_]{3} | [\[(]\w{1,8}[\])]\ | [¹²³⁴⁵⁶⁷⁸⁹] | (\w+\ ){0,2}[^\W\d]+\ ?:(\ |$)
    | (foot)?notes?$ | sources?$""",
    re.VERBOSE | re.IGNORECASE,
)


def filled(row: Row) -> int:
    return len(row.cells) - row.cells.count("")


def positions(row: Row) -> list[int]:
    return [position for position, cell in enumerate(row.cells) if cell]


def text_of(row: Row) -> str:
    return " ".join(filter(None, row.cells))


def adjoin(above: Row, below: Row) -> bool:
    return below.number <= above.number + 1 + "".join(above.cells).count("\n")


def opens_like_note(row: Row) -> bool:
    """With a footnote's mark, a rule, or a label such as `Source:`."""
    return bool(_NOTE.match(next(filter(None, row.cells))))


def echoes(row: Row, header: list[str]) -> bool:
    """Two exports that were joined have no gap between them, but much the same names."""
    names = {name.lower() for name in header if len(name) > 2}
    cells = [cell.lower().rstrip(" _0123456789") for cell in row.cells]
    return row.cells != header and 2 * sum(cell in names for cell in cells) > len(cells)


class Columns:
    """What some rows show of their columns. Over one of numbers or dates, a name stands out."""

    def __init__(self, rows: Sequence[Row]) -> None:
        """The upper half of the rows is passed over, as it may hold titles and the header."""
        wide = [row for row in rows if filled(row) > 1] or rows
        lower = [row.cells for row in wide[len(wide) // 2 :]]
        self._cells = [Counter(cells) for cells in zip_longest(*lower, fillvalue="")]
        self._all = list(zip_longest(*(row.cells for row in rows), fillvalue=""))
        self.kinds: dict[int, str] = {}
        """Of the columns that are not text."""
        for position, cells in enumerate(self._cells):
            kinds = Counter(kind_of(cell) for cell in cells.elements() if not is_stand_in(cell))
            del kinds[""]
            if kinds and (kind := kinds.most_common(1)[0][0]) != "text":
                self.kinds[position] = kind
        self.well_filled = {n for n, cells in enumerate(self._cells) if 2 * cells[""] <= len(lower)}

    def count(self, position: int, cell: str) -> int:
        return self._cells[position][cell] if position < len(self._cells) else 0

    def is_numbering(self, position: int) -> bool:
        """Whether it runs 1, 2, 3, as wards do and amounts do not."""
        cells = set(self._all[position]) - {""}
        numbers = sorted(int(cell) for cell in cells if cell.isdecimal() and len(cell) < 10)
        return len(numbers) > 1 and numbers[-1] - numbers[0] < 1.5 * len(numbers)

    def _compare(self, row: Row) -> Counter[str]:
        """How many of a row's cells are "alike" their column, and the kinds of the others."""
        found = Counter[str]()
        for position, cell in enumerate(row.cells):
            if position in self.kinds and (kind := kind_of(cell)):
                usual = self.kinds[position]
                is_alike = kind == usual or (kind, usual) == ("number", "year")
                is_usual = kind == "text" and self.count(position, cell) > 1
                found["alike" if is_alike or is_usual else kind] += 1
        return found

    def has_value(self, row: Row) -> bool:
        found = self._compare(row)
        return found["alike"] + found["year"] > 0

    def is_data(self, row: Row) -> bool:
        found = self._compare(row)
        is_of_years = found["year"] > max(1, found["alike"])
        return found["alike"] > 0 and not (found["text"] or found["date"] or is_of_years)

    def is_names(self, row: Row) -> bool:
        found = self._compare(row)
        return not found["alike"] and (found["text"] + found["date"] > 0 or found["year"] > 1)

    def is_surely_names(self, row: Row) -> bool:
        """Not just a record that has words in place of its values, or amounts that look like years."""
        cells = [cell for position, cell in enumerate(row.cells) if cell and position in self.kinds]
        if not self.is_names(row) or all(map(is_stand_in, cells)):
            return False
        if any(kind_of(cell) != "year" for cell in cells):
            return True
        return all(abs(int(a) - int(b)) <= 10 for a, b in pairwise(cells))
