"""A row of a table in a file, with its place."""

from dataclasses import dataclass

ROWS_SEARCHED_FOR_HEADER = 50


@dataclass(slots=True)
class Row:
    within: str
    number: int
    cells: list[str]

    @property
    def place(self) -> str:
        """As a person would look it up: "data.csv, line 7"."""
        return f"{self.within} {self.number}"
