"""A file or a worksheet as rows of text, before anything is made of them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from nl2sql.tabular import Row


@dataclass
class Grid:
    source: str
    rows: Iterator[Row]
    separator: str | None = None
    """None for a worksheet."""
    # These two fill as the rows are read.
    stored_decimals: set[int] = field(default_factory=set)
    """The columns where the workbook itself holds a fraction, so that `1.234` has one reading."""
    warnings: list[str] = field(default_factory=list)

    @property
    def noun(self) -> str:
        return "line" if self.separator else "row"
