"""Opening a workbook of any kind. A cell becomes the text that a CSV file of it would hold, but unrounded."""

import io
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Protocol
from zipfile import ZipFile

from nl2sql.errors import InputError
from nl2sql.files import MEGABYTE, check_size
from nl2sql.sheets.grid import Grid
from nl2sql.sheets.readers.ods import Ods
from nl2sql.sheets.readers.worksheet import Worksheet
from nl2sql.sheets.readers.xlsx import Xlsx

MAX_UNZIPPED_BYTES = 500 * MEGABYTE
_LOCKED_XLSX = "EncryptedPackage".encode("utf-16-le")


class _Workbook(Protocol):
    def titles(self) -> list[str]: ...

    def worksheets(self, titles: Collection[str | None]) -> Iterator[Worksheet]: ...


def sheet_titles(data: bytes, source: str) -> list[str]:
    with _opened(data, source) as book:
        return book.titles()


def read_sheets(data: bytes, source: str, titles: Collection[str | None]) -> Iterator[tuple[str, Grid]]:
    with _opened(data, source) as book:
        for sheet in book.worksheets(titles):
            yield sheet.title, sheet.grid()


@contextmanager
def _opened(data: bytes, source: str) -> Iterator[_Workbook]:
    try:
        yield (
            _open_zipped(ZipFile(io.BytesIO(data)), source)
            if data.startswith(b"PK")
            else _open_old(data, source)
        )
    except (InputError, ImportError, MemoryError):
        raise
    except Exception as error:  # Damage shows as whatever the zip, XML and xls readers raise.
        if _LOCKED_XLSX in data or str(error) == "Workbook is encrypted":
            raise _locked(source) from error
        raise InputError(
            f"{source} is damaged, or is not an xlsx workbook, nor xls or ods ({error}). "
            "Download it again. Save it as .xlsx or CSV if a spreadsheet program can open it."
        ) from error


def _open_zipped(archive: ZipFile, source: str) -> _Workbook:
    check_size(sum(item.file_size for item in archive.infolist()), MAX_UNZIPPED_BYTES, f"{source}, unzipped,")
    names = archive.namelist()
    if "xl/workbook.bin" in names:
        raise InputError(f"{source} is an xlsb workbook, which cannot be read. Save it as .xlsx or CSV.")
    if "META-INF/manifest.xml" in names and b"encryption-data" in archive.read("META-INF/manifest.xml"):
        raise _locked(source)
    return Ods(archive, source) if "content.xml" in names else Xlsx(archive, source)


def _open_old(data: bytes, source: str) -> _Workbook:
    from nl2sql.sheets.readers.xls import Xls

    return Xls(data, source)


def _locked(source: str) -> InputError:
    return InputError(f"{source} has a password. Save it as a new file without one, and use that.")
