"""The rows of a source that are in no table. They are kept outside the copy, where no query reads them."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Literal

from pydantic import BaseModel

from nl2sql.errors import InputError
from nl2sql.files import reading
from nl2sql.settings import SHEETS_FILE
from nl2sql.sheets.layouts.rows import text_of
from nl2sql.sheets.report import Lines, LoadedTable
from nl2sql.tabular import Row
from nl2sql.words import shorten

ASIDE_FILE = f"{SHEETS_FILE}.aside.jsonl"
Reason = Literal["title", "header", "total", "note", "skip_rows"]
_REMEMBERED = 100
_MAX_DESCRIPTION = 5000


class AsideRow(BaseModel):
    table: str
    line: int
    """Its number in the file or the sheet."""
    reason: Reason
    cells: list[str]


class Aside:
    """Writes one table's rows to the file, and remembers enough of them for its report."""

    def __init__(self, table: LoadedTable, noun: str, file: IO[bytes]) -> None:
        self._table, self._file = table, file
        self.lines: dict[str, Lines] = defaultdict(lambda: Lines(noun))
        self.first: dict[str, list[Row]] = defaultdict(list)
        self.repeated_headers = Lines(noun)

    def add(self, row: Row, reason: Reason) -> None:
        entry = AsideRow(table=self._table.name, line=row.number, reason=reason, cells=row.cells)
        self._file.write(entry.model_dump_json().encode() + b"\n")
        if reason == "header" and any(row.cells == other.cells for other in self.first[reason]):
            self.repeated_headers.add(row.number)
        elif len(self.first[reason]) < _REMEMBERED:
            self.first[reason].append(row)
        self.lines[reason].add(row.number)
        self._table.set_aside[reason] = self.lines[reason].count

    def description(self) -> str:
        """Without the rules that are drawn between notes."""
        texts = dict.fromkeys(text_of(row) for reason in ("title", "note") for row in self.first[reason])
        return shorten("\n".join(text for text in texts if text.strip("-=_* ")), _MAX_DESCRIPTION)


def read_aside(root: Path) -> Iterator[AsideRow]:
    path = root / ASIDE_FILE
    try:
        with reading(path), path.open("rb") as file:
            yield from map(AsideRow.model_validate_json, file)
    except (InputError, ValueError) as error:
        raise InputError("The rows that were set aside are not on record. Run `nl2sql reload`.") from error
