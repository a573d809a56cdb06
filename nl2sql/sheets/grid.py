"""A file or a worksheet as rows of text, before anything is made of them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from nl2sql.tabular import Row

BETWEEN = "\r"
"""No cell holds it once it is tidied, so many cells can be joined by it and worked on as one text."""


class Merged(NamedTuple):
    """A merged cell, with its ends included. Rows go by their numbers, and columns by position from 0."""

    top: int
    left: int
    bottom: int
    right: int


class Unsure(NamedTuple):
    """What may make an answer wrong. Answers repeat it, so it quotes no cell: the cell might be hidden."""

    code: str
    message: str
    positions: frozenset[int] = frozenset()
    """The columns that it is about. With none, it is about the rows, and so about any answer."""
    encoding: str = ""
    """The one that would end it."""


@dataclass
class Grid:
    source: str
    rows: Iterator[Row]
    separator: str | None = None
    """None unless it is delimited text."""
    noun: str = "row"
    """What `Row.number` counts."""
    has_keys: bool = False
    """Whether the first row is known to be the header, and each of the others a record."""
    merged: list[Merged] = field(default_factory=list)
    """Known before the first row is read. Only the top left cell of each has its text."""

    # The rest fill as the rows are read.
    stored_decimals: set[int] = field(default_factory=set)
    """The columns where the file itself holds a fraction, so that `1.234` has one reading."""
    notes: list[str] = field(default_factory=list)
    doubts: list[Unsure] = field(default_factory=list)
    """Shown as warnings at the load too."""
