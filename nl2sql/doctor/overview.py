"""A table as a reader first looks at it: some rows, and what each column holds."""

from pydantic import BaseModel

from nl2sql.catalog.database import Database
from nl2sql.catalog.glossary import Glossary
from nl2sql.catalog.probes import Probes
from nl2sql.catalog.profile import first_rows
from nl2sql.engines.base import Cell, Row
from nl2sql.explaining.formats import Format
from nl2sql.explaining.units import format_of_column
from nl2sql.sql.tables import Column, ColumnRef, Table
from nl2sql.sql.text import quote_name

FIRST_ROWS = 50
MAX_SECONDS = 10
_COMMONEST = 5


class Common(BaseModel):
    value: str
    rows: int


class ColumnOverview(BaseModel):
    """A count is of the whole table. It is None if time ran out."""

    name: str
    heading: str
    about: str
    """As help.yaml has it."""
    comment: str
    """What the database says of it."""
    meanings: dict[str, str]
    format: Format
    missing: int | None = None
    lowest: Cell = None
    highest: Cell = None
    different: int | None = None
    commonest: list[Common] = []


class TableOverview(BaseModel):
    name: str
    title: str
    about: str
    caveat: str
    row_count: int | None
    columns: list[ColumnOverview]
    rows: list[Row]


def overview_of(table: Table, database: Database, glossary: Glossary) -> TableOverview:
    notes, probes = database.written_help().table(table.name), Probes(database, MAX_SECONDS)
    rows = first_rows(database, table, FIRST_ROWS).rows
    counts = probes.counts(f"SELECT COUNT(*) FROM {quote_name(table.name)}")
    columns = []
    for place, column in enumerate(table.columns):
        ref, own = ColumnRef(table.name, column.name), notes.column(column.real_name or column.name)
        found = ColumnOverview(
            name=column.name,
            heading=glossary.heading(ref),
            about=own.about,
            comment=column.comment,
            meanings=own.values,
            format=format_of_column(glossary, ref),
        )
        is_numeric = {type(row[place]) for row in rows} - {type(None)} in ({int}, {float}, {int, float})
        kind = glossary.kind(ref)
        has_range = kind in ("number", "year", "date") or (is_numeric and kind != "category")
        _count(found, table, column, probes, has_range=has_range)
        columns.append(found)
    title = glossary.table(table.name)
    return TableOverview(
        name=table.name,
        title=title,
        about=notes.about,
        caveat=notes.caveat,
        row_count=counts[0] if counts else None,
        columns=columns,
        rows=rows,
    )


def _count(found: ColumnOverview, table: Table, column: Column, probes: Probes, *, has_range: bool) -> None:
    name, source = quote_name(column.name), f"FROM {quote_name(table.name)}"
    text = f"CAST({name} AS TEXT)"  # Not every type of every engine can be compared.
    filled = f"{source} WHERE {text} != ''"
    if counts := probes.counts(f"SELECT COUNT(*) - COUNT(NULLIF({text}, '')) {source}"):
        found.missing = counts[0]
    if has_range:
        if ends := probes.rows(f"SELECT MIN({name}), MAX({name}) {filled}"):
            found.lowest, found.highest = ends[0]
        return
    groups = f"SELECT {text}, COUNT(*), COUNT(*) OVER () {filled} GROUP BY 1 ORDER BY 2 DESC, 1"
    for value, rows, different in probes.rows(groups, _COMMONEST) or []:
        found.commonest.append(Common(value=str(value), rows=int(rows or 0)))
        found.different = int(different or 0)
