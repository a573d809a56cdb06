"""Tables in CSV, TSV and xlsx files. The caller says what a header looks like."""

import csv
import io
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime, time
from itertools import islice
from typing import IO, Any

from nl2sql.errors import InputError
from nl2sql.files import MEGABYTE, check_size

MAX_UNZIPPED_BYTES = 500 * MEGABYTE
MAX_CELL_LENGTH = MEGABYTE
ROWS_SEARCHED_FOR_HEADER = 50
SEPARATORS = ",\t;|"

IsHeader = Callable[[list[str]], bool]


@dataclass(slots=True)
class Row:
    within: str
    number: int
    cells: list[str]

    @property
    def place(self) -> str:
        """As a person would look it up: "data.csv, line 7"."""
        return f"{self.within} {self.number}"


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
    for separator in SEPARATORS:
        try:
            rows = delimited_rows(io.StringIO(text, newline=""), source, separator)
            if sheet := _sheet(source, rows, is_header):
                return sheet
        except InputError:
            continue  # Quotes above the header make no sense with this separator.
    return None


def delimited_rows(lines: Iterable[str], source: str, separator: str) -> Iterator[Row]:
    """Reads no further than the row it yields, so a file of any length can pass through."""
    csv.field_size_limit(max(MAX_CELL_LENGTH, csv.field_size_limit()))
    written: list[str] = []

    def noted() -> Iterator[str]:
        for text in lines:
            written.append(text)
            yield text

    reader = csv.reader(noted(), delimiter=separator, skipinitialspace=True)
    within, line = f"{source}, line", 1
    try:
        for cells in reader:
            if len(written) > 1:
                # A quote that is never closed swallows the rows below it. Only a strict reading notices.
                list(csv.reader(written, reader.dialect, strict=True))
            yield Row(within, line, cells)
            line += len(written)
            written.clear()
    except csv.Error as error:
        raise InputError(
            f"{source}, line {line}: {error}. "
            'A cell that opens with " must close with it, and double any inside.'
        ) from error


@contextmanager
def reading_xlsx(source: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise.
        raise InputError(f"{source} is not an xlsx workbook that can be read: {error}") from error


def open_workbook(file: IO[bytes], source: str, *, formulas: bool = False) -> Any:
    """A workbook whose rows are read on demand. A formula gives its last value, unless `formulas`."""
    import openpyxl

    with reading_xlsx(source):
        with zipfile.ZipFile(file) as archive:
            unzipped = sum(item.file_size for item in archive.infolist())
        check_size(unzipped, MAX_UNZIPPED_BYTES, f"{source}, unzipped,")
        book = openpyxl.load_workbook(file, read_only=True, data_only=not formulas)
        for page in book.worksheets:
            page.reset_dimensions()  # Some programs state a wrong size.
    return book


def read_xlsx(data: bytes, source: str, is_header: IsHeader) -> list[Sheet]:
    """Each worksheet that has a header."""
    sheets = []
    with closing(open_workbook(io.BytesIO(data), source)) as book, reading_xlsx(source):
        for page in book.worksheets:
            rows = [
                Row(f"{source}, sheet {page.title}, row", number, [cell_text(cell) for cell in cells])
                for number, cells in enumerate(page.iter_rows(values_only=True), 1)
                if any(cell is not None for cell in cells)
            ]
            sheets.append(_sheet(page.title, rows, is_header))
    return [sheet for sheet in sheets if sheet]


def cell_text(value: object) -> str:
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return "" if value is None else str(value)


def _sheet(name: str, rows: Iterable[Row], is_header: IsHeader) -> Sheet | None:
    filled = (row for row in rows if any(cell.strip() for cell in row.cells))
    header = next((row for row in islice(filled, ROWS_SEARCHED_FOR_HEADER) if is_header(row.cells)), None)
    return Sheet(name, header, filled) if header else None
