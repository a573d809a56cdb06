"""Writing rows as CSV, TSV or xlsx, so that text stays text in a spreadsheet program."""

import csv
import math
import pickle
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import IO, Any, TextIO

from nl2sql.errors import InputError
from nl2sql.progress import track

MAX_XLSX_ROWS = 1_048_576
MAX_XLSX_CELL_LENGTH = 32_767
# A spreadsheet program keeps 15 digits of a number, and shows one of 12 as 1.2E+11.
_TOO_LONG_TO_KEEP, _SHOWN_AS_POWER = 10**15, 10**11
_BATCH = 1000

# What XML cannot hold is written as _x0007_, and so is the start of a text that looks like that.
_NEEDS_ESCAPE = re.compile("[\0-\b\v-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")

# Leading apostrophes count too, so that taking one off again restores any text.
_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]|'*[\t\r]")
_NUMBER = re.compile(r"[+-]\d[\d,]*(\.\d+)?")


def as_plain_text(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return "'" + cell
    return cell


def from_plain_text(cell: str) -> str:
    """Undo `as_plain_text`."""
    return cell[1:] if cell.startswith("'") and as_plain_text(cell[1:]) == cell else cell


def write_delimited(file: TextIO, rows: Iterable[Sequence[object]], separator: str = ",") -> None:
    writer = csv.writer(file, delimiter=separator)
    writer.writerows([as_plain_text(cell) for cell in row] for row in rows)


def write_xlsx(file: IO[bytes], rows: Iterable[Sequence[object]]) -> None:
    """The first row is the header. Memory stays flat, however many follow."""
    import openpyxl  # Late, as it is slow to load.
    from openpyxl.utils import get_column_letter

    # All rows are fetched first: a refusal is then quick, and slow writing uses up no query's time.
    with tempfile.TemporaryFile() as scratch:
        batches, storable, widths = 0, _storable_rows(rows), list[int]()
        while batch := list(islice(storable, _BATCH)):
            pickle.dump(batch, scratch)
            batches += 1
            widths = widths or [max(len(str(cell)) for cell in cells) for cells in zip(*batch, strict=True)]

        book = openpyxl.Workbook(write_only=True)
        page = book.create_sheet("Sheet1")
        page.freeze_panes = "A2"
        for number, width in enumerate(widths, 1):  # In too narrow a column, a number shows as ###.
            page.column_dimensions[get_column_letter(number)].width = min(max(width + 2, 12), 50)
        scratch.seek(0)
        typed = _typing_for(page)
        for _ in track(range(batches), "Writing the workbook"):
            for row in pickle.load(scratch):
                page.append(list(map(typed, row)))
    book.save(file)


def _storable_rows(rows: Iterable[Sequence[object]]) -> Iterator[list[object]]:
    for number, row in enumerate(rows, 1):
        if number > MAX_XLSX_ROWS:
            raise InputError(f"A sheet holds {MAX_XLSX_ROWS:,} rows, and there are more. Save them as CSV.")
        cells = list(map(_storable, row))
        for position, cell in enumerate(cells, 1):
            # A spreadsheet program counts an emoji as two.
            if isinstance(cell, str) and len(cell.encode("utf-16-le")) > 2 * MAX_XLSX_CELL_LENGTH:
                raise InputError(
                    f"Row {number:,}, column {position} has more than the {MAX_XLSX_CELL_LENGTH:,} "
                    "characters that a cell of xlsx can hold. Save it as CSV."
                )
        yield cells


def _storable(cell: object) -> object:
    if isinstance(cell, str):
        return _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", cell)
    if isinstance(cell, int):
        return cell if abs(cell) < _TOO_LONG_TO_KEEP else str(cell)
    return str(cell) if isinstance(cell, float) and not math.isfinite(cell) else cell


def _typing_for(page: Any) -> Callable[[object], object]:
    """Left to itself, openpyxl makes a formula of "=1" and an error of "#N/A"."""
    from openpyxl.cell import WriteOnlyCell

    def typed(value: Any) -> object:
        if isinstance(value, str) and (value.startswith("#") or _FORMULA.match(value)):
            cell = WriteOnlyCell(page, value)
            cell.data_type, cell.quotePrefix = "s", True  # The prefix is unseen, and outlasts an edit.
            return cell
        if isinstance(value, int) and abs(value) >= _SHOWN_AS_POWER:
            cell = WriteOnlyCell(page, value)
            cell.number_format = "0"
            return cell
        return value

    return typed
