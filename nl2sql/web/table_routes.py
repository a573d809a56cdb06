"""Routes for looking at a table, and for its notes. For the page: their keys may change."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from nl2sql.doctor.overview import ColumnOverview
from nl2sql.doctor.report import Advice, Entry
from nl2sql.reports.plain_text import for_reader
from nl2sql.sql.tables import ColumnRef
from nl2sql.web.problems import or_not_found
from nl2sql.web.rows import WordedRows, word_rows
from nl2sql.web.service import CHANGES, Body, Served
from nl2sql.words import counted, shorten

router = APIRouter()


class WordedColumn(BaseModel):
    name: str
    heading: str
    about: str
    comment: str
    values: str
    missing: str


class WordedOverview(BaseModel):
    name: str
    title: str
    size: str
    about: str
    caveat: str
    columns: list[WordedColumn]
    rows: WordedRows


class Note(Body):
    table: str
    column: str | None = None
    key: Literal["about", "caveat"]
    value: str
    before: str
    """The note that the change began from, so that it never undoes someone else's."""


class Taken(Body):
    entries: list[Entry] = Field(min_length=1, max_length=100)


@router.get("/table")
def table(name: str, service: Served) -> WordedOverview:
    """Its first rows, and what each column holds."""
    with service.pool.borrow_to_query() as workspace, or_not_found():
        found, is_loaded = workspace.overview(name), workspace.has_spreadsheets
    count, columns = found.row_count, found.columns
    return WordedOverview(
        **found.model_dump(include={"name", "title", "about", "caveat"}),
        size=", ".join(
            [*([] if count is None else [counted(count, "row")]), counted(len(columns), "column")]
        ),
        columns=[_word_column(column, is_loaded=is_loaded) for column in columns],
        rows=word_rows(
            [column.heading for column in columns],
            found.rows,
            [column.format for column in columns],
            truncated=count != len(found.rows),
        ).model_copy(update={"total": count}),
    )


def _word_column(column: ColumnOverview, *, is_loaded: bool) -> WordedColumn:
    show, common = column.format.show, column.commonest
    values = "; ".join(f"{shorten(one.value, 60)} ({one.rows:,})" for one in common)
    if column.lowest is not None:
        values = f"From {show(column.lowest)} to {show(column.highest)}"
    elif (column.different or 0) > len(common):
        values = f"{column.different:,} different. The commonest: {values}"
    # A loaded column's comment is the loader's, written for the model.
    comments = [column.comment] * (not is_loaded) + [
        f"{code} means {text}." for code, text in column.meanings.items()
    ]
    return WordedColumn(
        **column.model_dump(include={"name", "heading", "about"}),
        comment=" ".join(comments).strip(),
        values=values,
        missing="Not counted, for lack of time" if column.missing is None else f"{column.missing:,} missing",
    )


@router.put("/notes", status_code=204, dependencies=CHANGES)
def write_note(note: Note, service: Served) -> None:
    """Change one note in help.yaml. 409 means that it no longer reads as `before`."""
    with service.pool.borrow() as workspace:
        workspace.write_note(Entry(**note.model_dump(exclude={"before"})), note.before)


@router.get("/advice")
def advice(table: str, service: Served) -> list[Advice]:
    """What `nl2sql doctor` says of a table, with the entries that help.yaml lacks."""
    with service.pool.borrow_to_query() as workspace:
        found, glossary = workspace.advice(table), workspace.glossary()
    for one in found:
        start = f"{glossary.column(ColumnRef(one.table, one.column))}: " if one.column else ""
        one.message = start + for_reader(one.message, glossary, within=one.table)
    return found


@router.post("/advice", status_code=204, dependencies=CHANGES)
def take_advice(taken: Taken, service: Served) -> None:
    """Add some of those entries to help.yaml. An `about` or a `caveat` may be reworded."""
    with service.pool.borrow_to_query() as workspace:
        workspace.take_advice(taken.entries)
