"""Finding what separates the cells of a text, from its first lines."""

import re
from collections import Counter
from itertools import groupby
from typing import NamedTuple

from nl2sql.sheets.values.numbers import read_number

# Of equals the first wins: cells often hold commas, and seldom tabs.
SEPARATORS = "\t;|,"
NUMBER = re.compile(r"[-+]?[$€£]?\d[\d.,/:-]*%?")
"""Or a date: enough to tell a column of values from a piece of a sentence."""

_QUOTED = re.compile(r'(?<![^,|;\s])"(?:[^"]++|"")*+"(?![^,|;\s])')
# Sentences and numbers have commas and semicolons of their own, but not like these.
_BETWEEN_CELLS = {
    ",": re.compile(r"(?<!\d),(?! |$)|,(?![ \d]|$)"),
    ";": re.compile(r";(?! |$)"),
}
# However many they are, lines that read as sentences beat a title, but lose to a table of two rows.
_PROSE_SCORE = 1.5


class Shape(NamedTuple):
    separator: str
    width: int
    """That of most rows."""
    is_one_column: bool = False
    """Whether any separator is part of a cell."""
    is_spaced: bool = False
    """Whether a space follows each separator, as in a sentence."""


def find_shape(sample: str, usual: str, told: str | None) -> Shape:
    lines = [line.strip(" ") for line in re.split(r"\r*\n|\r", _QUOTED.sub("x", sample))]
    fits = {one: _fit(lines, one) for one in ("" if told else SEPARATORS)}
    separator = told or max((one for one in fits if fits[one][0]), key=fits.__getitem__, default=usual)
    split = [line for line in lines if separator in line]
    if not told and _is_one_column(lines, separator):
        return Shape(separator, 1, is_one_column=True)
    if not split:
        return Shape(separator, 1)
    count = Counter(line.count(separator) for line in split).most_common(1)[0][0]
    return Shape(separator, count + 1, is_spaced=all(is_sentence(line, separator) for line in split))


def is_sentence(line: str, separator: str) -> bool:
    return f"{separator} " in line and _is_prose(line, separator)


def _is_prose(line: str, separator: str) -> bool:
    """Whether the line has the separator only as a sentence or a number would."""
    return separator in _BETWEEN_CELLS and separator in line and not _BETWEEN_CELLS[separator].search(line)


def _fit(lines: list[str], separator: str) -> tuple[float, bool]:
    """How many lines it makes rows of, in tables of any widths, and whether one has a plain header."""
    filled = [line for line in lines if line]
    tables: dict[int, list[int]] = {}
    for number, line in enumerate(filled):
        if count := line.count(separator):
            tables.setdefault(count, []).append(number)
    rows, has_header, has_prose = 0, False, False
    for top, *others in tables.values():
        table = [filled[number] for number in (top, *others)]
        if top == 0 or (others and _is_table(table, filled[top:], separator)):
            is_header = not _is_prose(table[0], separator)
            is_sure = is_header or top == 0 or _has_values(table, separator)
            rows += len(table) * is_sure
            has_header, has_prose = has_header or is_header, has_prose or not is_sure
    return max(rows, _PROSE_SCORE * has_prose), has_header


def _is_table(table: list[str], lines: list[str], separator: str) -> bool:
    """Rather than a few cells of one column that hold a list. `lines` start with the table's first."""
    is_most = 2 * sum(separator in line for line in lines) > len(lines)
    is_unbroken = len(table) > 2 and lines[: len(table)] == table
    return is_most or is_unbroken or _has_values(table, separator)


def _has_values(lines: list[str], separator: str) -> bool:
    """Whether the first line has a name over a column of numbers."""
    columns = zip(*(line.split(separator) for line in lines), strict=False)
    return any(
        not NUMBER.fullmatch(name.strip())
        and 2 * sum(bool(NUMBER.fullmatch(c.strip())) for c in cells) > len(cells)
        for name, *cells in columns
    )


def _is_one_column(lines: list[str], separator: str) -> bool:
    """As `Smith, John` or `1,200` under a header of one cell."""
    blocks = [list(run) for is_filled, run in groupby(lines, bool) if is_filled]
    if blocks and separator in max(blocks, key=len)[0]:
        return False
    return all(
        is_sentence(line, separator) or read_number(".", line) or read_number(",", line)
        for line in lines
        if separator in line
    ) and not any(_has_values([line for line in block if separator in line], separator) for block in blocks)
