"""A workspace's spreadsheets and the rows that were set aside, less what help.yaml hides."""

import logging
from collections import defaultdict
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from nl2sql.documents import look_up
from nl2sql.errors import InputError, closest
from nl2sql.help import HELP_FILE, Help
from nl2sql.settings import Settings
from nl2sql.sheets import folders, record
from nl2sql.sheets.aside import AsideRow, read_aside
from nl2sql.sheets.report import Loaded, LoadedTable

log = logging.getLogger(__name__)

State = Literal["loaded", "changed", "new", "gone", "skipped", "output"]


class SourceTable(BaseModel):
    name: str
    sheet: str | None
    rows: int


class Source(BaseModel):
    name: str
    """The file's path from the workspace."""
    state: State
    tables: list[SourceTable] = []


def list_sources(root: Path, settings: Settings, notes: Help) -> list[Source]:
    last = record.read_record(root)
    then, now = last.stamps if last else {}, record.stamps_of(root, record.source_files(root, settings))
    tables = defaultdict(list)
    for table in last.loaded.sheets if last else []:
        tables[table.source].append(SourceTable(name=table.name, sheet=table.sheet, rows=table.rows))

    def state(name: str) -> State:
        if not now.get(name):
            return "gone"
        if name not in then:
            return "new"
        return "skipped" if not tables[name] else "loaded" if now[name] == then[name] else "changed"

    return [
        Source(
            name=name, state=state(name), tables=[t for t in tables[name] if not notes.table(t.name).hidden]
        )
        for name in now | then
    ] + [Source(name=record.relative_name(root, path), state="output") for path in folders.left_out(root)]


def as_shown(loaded: Loaded, notes: Help) -> Loaded:
    """For others to read. A report quotes cells, so a table with anything hidden has only its size."""
    withheld = [f"How it was read is left out, as {HELP_FILE} hides some of it."]
    sheets = [
        LoadedTable(
            **table.model_dump(include={"name", "source", "sheet", "rows", "set_aside"}), notes=withheld
        )
        if notes.table(table.name).hides
        else table
        for table in loaded.sheets
        if not notes.table(table.name).hidden
    ]
    return Loaded(sheets=sheets, warnings=loaded.warnings)


def rows_set_aside(root: Path, loaded: Loaded, notes: Help, table: str | None) -> list[AsideRow]:
    """A title or a total belongs to no one column, so a table with anything hidden shows no cells."""
    seen = {one.name: one for one in loaded.sheets if not notes.table(one.name).hidden}
    if table is not None:
        if not (found := look_up(seen, table)):
            near = closest(table, seen)
            raise InputError(
                f"There is no table {table}." + (f" Closest: {', '.join(near)}." if near else "")
            )
        seen = {found.name: found}
    rows = [row for row in read_aside(root) if row.table in seen]
    hiding = [name for name in dict.fromkeys(row.table for row in rows) if notes.table(name).hides]
    for name in hiding:
        log.warning("The cells of %s are left out, as %s hides some of that table.", name, HELP_FILE)
    if table is None and len(seen) < len(loaded.sheets):
        log.warning("The tables that %s hides are left out.", HELP_FILE)
    return [row.model_copy(update={"cells": []}) if row.table in hiding else row for row in rows]
