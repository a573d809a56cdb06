"""The rows of a source that are in no table. They are kept outside the copy, where no query reads them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from nl2sql.errors import InputError
from nl2sql.files import reading
from nl2sql.settings import SHEETS_FILE

ASIDE_FILE = f"{SHEETS_FILE}.aside.jsonl"
Reason = Literal["title", "header", "total", "note", "skip_rows"]


class AsideRow(BaseModel):
    table: str
    line: int
    """Its number in the file or the sheet."""
    reason: Reason
    cells: list[str]


def read_aside(root: Path) -> Iterator[AsideRow]:
    path = root / ASIDE_FILE
    try:
        with reading(path), path.open("rb") as file:
            yield from map(AsideRow.model_validate_json, file)
    except (InputError, ValueError) as error:
        raise InputError("The rows that were set aside are not on record. Run `nl2sql reload`.") from error
