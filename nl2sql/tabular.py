"""Tables in CSV, TSV and xlsx files. The caller says what a header looks like."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from itertools import islice
from typing import TextIO

from nl2sql.errors import InputError
from nl2sql.files import MEGABYTE, check_size

MAX_UNZIPPED_BYTES = 500 * MEGABYTE
MAX_CELL_LENGTH = MEGABYTE
MAX_XLSX_CELL_LENGTH = 32_767
ROWS_SEARCHED_FOR_HEADER = 50

_SEPARATORS = ",\t;|"
# Leading apostrophes count too, so that taking one off again restores any text.
_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]|'*[\t\r]")
_NUMBER = re.compile(r"[+-]\d[\d,]*(\.\d+)?")

IsHeader = Callable[[list[str]], bool]


@dataclass
class Row:
    place: str
    """As a person would look it up: "data.csv, line 7"."""
    cells: list[str]


@dataclass
class Sheet:
    name: str
    header: Row
    rows: Iterator[Row]
    """Those below the header, less the empty ones. A row may be shorter or longer than the header."""


def is_xlsx(data: bytes) -> bool:
    return data.startswith(b"PK\x03\x04")


def read_delimited(text: str, source: str, is_header: IsHeader) -> Sheet | None:
    """The table in a text, by the first separator that gives it a header."""
    csv.field_size_limit(max(MAX_CELL_LENGTH, csv.field_size_limit()))
    for separator in _SEPARATORS:
        try:
            if sheet := _sheet(source, _delimited_rows(text, source, separator), is_header):
                return sheet
        except InputError:
            continue  # Quotes above the header make no sense with this separator.
    return None


def _delimited_rows(text: str, source: str, separator: str) -> Iterator[Row]:
    file = io.StringIO(text, newline="")
    reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
    line, start = 1, 0
    try:
        for cells in reader:
            written = text[start : file.tell()]
            if reader.line_num > line:
                # A quote that is never closed swallows the rows below it. Only a strict reading notices.
                list(csv.reader(io.StringIO(written, newline=""), reader.dialect, strict=True))
            yield Row(f"{source}, line {line}", cells)
            line, start = reader.line_num + 1, file.tell()
    except csv.Error as error:
        raise InputError(
            f"{source}, line {line}: {error}. "
            'A cell that opens with " must close with it, and double any inside.'
        ) from error


def read_xlsx(data: bytes, source: str, is_header: IsHeader) -> list[Sheet]:
    """Each worksheet that has a header. A formula gives the value that was last calculated for it."""
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_size(
                sum(item.file_size for item in archive.infolist()), MAX_UNZIPPED_BYTES, f"{source}, unzipped,"
            )
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        sheets = []
        for page in book.worksheets:
            page.reset_dimensions()  # Some programs state a wrong size.
            rows = [
                Row(f"{source}, sheet {page.title}, row {number}", [_cell_text(cell) for cell in cells])
                for number, cells in enumerate(page.iter_rows(values_only=True), 1)
                if any(cell is not None for cell in cells)
            ]
            sheets.append(_sheet(page.title, rows, is_header))
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise.
        raise InputError(f"{source} is not an xlsx workbook that can be read: {error}") from error
    return [sheet for sheet in sheets if sheet]


def _cell_text(value: object) -> str:
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return "" if value is None else str(value)


def _sheet(name: str, rows: Iterable[Row], is_header: IsHeader) -> Sheet | None:
    filled = (row for row in rows if any(cell.strip() for cell in row.cells))
    header = next((row for row in islice(filled, ROWS_SEARCHED_FOR_HEADER) if is_header(row.cells)), None)
    return Sheet(name, header, filled) if header else None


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
