"""Rows as the page shows them. Every cell is text already, so a browser cannot round a long number."""

from collections.abc import Sequence

from pydantic import BaseModel

from nl2sql.engines.base import Row
from nl2sql.explaining.formats import Format
from nl2sql.runlog.record import Run
from nl2sql.words import shorten

_LONGEST_CELL = 500


class WordedRows(BaseModel):
    headings: list[str]
    are_numbers: list[bool]
    rows: list[list[str | None]]
    exact: list[list[str | None]]
    """Of each figure that is rounded."""
    truncated: bool
    total: int | None = None
    """Of rows that are truncated, if it is known."""


def word_rows(
    headings: Sequence[str], rows: Sequence[Row], formats: Sequence[Format] = (), *, truncated: bool
) -> WordedRows:
    formats = formats or [Format()] * len(headings)
    texts = [[one.show(cell) for one, cell in zip(formats, row, strict=True)] for row in rows]
    return WordedRows(
        headings=list(headings),
        are_numbers=[not any(isinstance(row[n], str) for row in rows) for n in range(len(headings))],
        rows=[[text and shorten(text, _LONGEST_CELL) for text in row] for row in texts],
        exact=[[str(cell) if isinstance(cell, float) else None for cell in row] for row in rows],
        truncated=truncated,
    )


def rows_of(run: Run) -> WordedRows:
    return word_rows(run.labels or run.columns, run.rows, run.formats, truncated=run.truncated)
