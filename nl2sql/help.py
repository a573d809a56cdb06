"""`help.yaml`: what the user knows about the data."""

import logging
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field

from nl2sql.documents import TypedByHand, parse_yaml, validate
from nl2sql.files import MEGABYTE, read_text

HELP_FILE = "help.yaml"
MAX_HELP_BYTES = 5 * MEGABYTE

log = logging.getLogger(__name__)


def _as_mapping(given: Any) -> Any:
    return {"about": given} if given is None or isinstance(given, str) else given


class ColumnHelp(TypedByHand):
    about: str = ""
    values: dict[str, str] = Field(default_factory=dict)
    name: str = ""
    expression: str = ""
    hidden: bool = False


class TableHelp(TypedByHand):
    about: str = ""
    caveat: str = ""
    columns: dict[str, Annotated[ColumnHelp, BeforeValidator(_as_mapping)]] = Field(default_factory=dict)
    hidden: bool = False

    def column(self, name: str) -> ColumnHelp:
        return _look_up(self.columns, name) or ColumnHelp()


class Help(TypedByHand):
    version: int = Field(default=1, ge=1, le=1)
    about: str = ""
    tables: dict[str, Annotated[TableHelp, BeforeValidator(_as_mapping)]] = Field(default_factory=dict)

    def table(self, name: str) -> TableHelp:
        return _look_up(self.tables, name) or TableHelp()


Entry = TypeVar("Entry")


def _look_up(entries: dict[str, Entry], name: str) -> Entry | None:
    return next((entry for key, entry in entries.items() if key.lower() == name.lower()), None)


def load_help(root: Path) -> Help:
    path = root / HELP_FILE
    if not path.exists():
        for misnamed in root.glob("[Hh][Ee][Ll][Pp].[Yy]*[Ll]*"):
            log.warning("%s is not read. Rename it to %s.", misnamed, HELP_FILE)
        return Help()
    notes = validate(Help, _as_mapping(parse_yaml(read_text(path, MAX_HELP_BYTES), str(path))), str(path))
    tables = notes.tables.values()
    columns = [column for table in tables for column in table.columns.values()]
    if any(table.hidden for table in tables) or any(c.hidden or c.name or c.expression for c in columns):
        # Someone who wrote `hidden` must not believe that it protects them.
        log.warning("%s: `hidden`, `name` and `expression` are not applied, so nothing is hidden.", path)
    return notes
