"""Writing rows as CSV, TSV or xlsx, so that text stays text in a spreadsheet program."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import TextIO

from nl2sql.errors import InputError

MAX_XLSX_CELL_LENGTH = 32_767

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


def write_xlsx(rows: Iterable[Sequence[str]]) -> bytes:
    import openpyxl

    book = openpyxl.Workbook()
    for number, row in enumerate(rows, 1):
        cells = [str(as_plain_text(cell)) for cell in row]
        if any(
            len(cell) > MAX_XLSX_CELL_LENGTH or re.search("[\0-\b\v-\x1f\ufffe\uffff]", cell)
            for cell in cells
        ):
            raise InputError(
                f"Row {number} ({row[0]}) has text that xlsx cannot hold: control characters, or more "
                f"than {MAX_XLSX_CELL_LENGTH:,} characters. Use another format."
            )
        book.worksheets[0].append(cells)
        for cell in book.worksheets[0][number]:
            cell.data_type = "s"  # Otherwise "#N/A" becomes an error value.
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()
