"""The formats that can be loaded, and the reader for each."""

from collections.abc import Collection, Iterator
from pathlib import Path

from nl2sql.errors import InputError
from nl2sql.files import reading
from nl2sql.sheets.delimited import read_delimited
from nl2sql.sheets.grid import Grid
from nl2sql.sheets.workbooks import open_workbook

WORKBOOK_ENDINGS = (".xlsx", ".xlsm", ".xls", ".ods")
JSON_ENDINGS = (".json", ".jsonl", ".ndjson")
ENDINGS = (".csv", ".tsv", ".tab", *WORKBOOK_ENDINGS)
# Loaded when named, but not from a folder, where they are as often notes or settings as tables.
NAMED_ONLY_ENDINGS = (".txt", *JSON_ENDINGS)
# Spreadsheets that cannot be read.
OTHER_ENDINGS = (".xlsb", ".numbers")


def titles_in(path: Path) -> list[str | None]:
    """Those of a workbook's sheets. Any other file has the one title None."""
    if not _is_workbook(path):
        return [None]
    with open_workbook(path) as book:
        return list(book.titles)


def read_grids(
    path: Path, titles: Collection[str | None], encoding: str, separator: str | None
) -> Iterator[tuple[str | None, Grid]]:
    """Each grid's rows must be read before the next is asked for."""
    if None in titles:
        yield None, read_delimited(path, encoding, separator)
    elif titles:
        with open_workbook(path) as book:
            for title in filter(titles.__contains__, book.titles):
                grid = book.grid(title)
                grid.notes += ["This sheet is hidden in the workbook."] if book.is_hidden(title) else []
                yield title, grid


def _is_workbook(path: Path) -> bool:
    """By its first bytes, as agencies often give a file the wrong ending. Other formats are refused."""
    if not path.is_file():
        raise InputError(f"{path} does not exist, or is not a file. Check the path.")
    with reading(path), path.open("rb") as file:
        start = file.read(4)
    if path.suffix.lower() in OTHER_ENDINGS or start == b"\xd0\xcf\x11\xe0":
        raise InputError(
            f"{path} is in a format that cannot be read, or has a password. Save it as plain .xlsx or CSV."
        )
    return start == b"PK\x03\x04" or path.suffix.lower() in WORKBOOK_ENDINGS
