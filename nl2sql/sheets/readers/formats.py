"""The formats that can be loaded, and the reader for each."""

from collections.abc import Collection, Iterator
from pathlib import Path

from nl2sql.errors import InputError
from nl2sql.files import MEGABYTE, read_bytes, reading
from nl2sql.sheets.grid import Grid
from nl2sql.sheets.readers.delimited import read_delimited
from nl2sql.sheets.readers.json_records import json_titles, read_json
from nl2sql.words import as_text

MAX_WORKBOOK_BYTES = 200 * MEGABYTE

WORKBOOK_ENDINGS = (".xlsx", ".xlsm", ".xls", ".ods")
JSON_ENDINGS = (".json", ".jsonl", ".ndjson")
ENDINGS = (".csv", ".tsv", ".tab", *WORKBOOK_ENDINGS)
# Loaded when named, but not from a folder, where they are as often notes or settings as tables.
NAMED_ONLY_ENDINGS = (".txt", *JSON_ENDINGS)
# Spreadsheets that cannot be read.
OTHER_ENDINGS = (".xlsb", ".numbers")


def titles_in(path: Path) -> list[str | None]:
    """Those of a workbook's sheets, or of a JSON file's lists. A file of one table has the title None."""
    if _is_workbook(path):
        from nl2sql.sheets.readers.workbooks import sheet_titles

        return list(sheet_titles(read_bytes(path, MAX_WORKBOOK_BYTES), as_text(path.name)))
    return json_titles(path) if path.suffix.lower() in JSON_ENDINGS else [None]


def read_grids(
    path: Path, titles: Collection[str | None], encoding: str, separator: str | None
) -> Iterator[tuple[str | None, Grid]]:
    """Each grid's rows must be read before the next is asked for."""
    if not titles:
        return
    if _is_workbook(path):
        from nl2sql.sheets.readers.workbooks import read_sheets

        yield from read_sheets(read_bytes(path, MAX_WORKBOOK_BYTES), as_text(path.name), titles)
    elif path.suffix.lower() in JSON_ENDINGS:
        yield from read_json(path, titles)
    else:
        yield None, read_delimited(path, encoding, separator)


def starts_as_workbook(data: bytes) -> bool:
    """As a zip file, an Office file, or an xls file from before 1993."""
    return data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\t\x00\x04\x00", b"\t\x02", b"\t\x04"))


def _is_workbook(path: Path) -> bool:
    """By its first bytes, as agencies often give a file the wrong ending: many an .xls is text."""
    if not path.is_file():
        raise InputError(f"{path} does not exist, or is not a file. Check the path.")
    if path.suffix.lower() in OTHER_ENDINGS:
        raise InputError(f"{path} is in a format that cannot be read. Save it as .xlsx or CSV.")
    with reading(path), path.open("rb") as file:
        start = file.read(4)
    if not start:
        raise InputError(f"{path} is empty.")
    return starts_as_workbook(start) or path.suffix.lower() in (".xlsx", ".xlsm", ".ods")
