"""What an update changed, as `reload` shows it."""

from typing import Literal

from pydantic import BaseModel, Field

from nl2sql.curation.checking import ExampleProblem
from nl2sql.engines.base import Row
from nl2sql.sheets.report import Loaded

# How many rows or values of a kind are given. They are always counted in full.
KEPT = 100

Cause = Literal["file", "settings", "reading", "unknown"]


class ColumnChange(BaseModel):
    name: str
    """Its old name, unless it is new."""
    change: Literal["added", "removed", "renamed", "retyped"]
    message: str
    new_name: str | None = None
    examples: list[str] = []
    """The ids of those that read it."""
    is_warning: bool = Field(default=True, exclude=True)
    """A new column is no loss, nor is text that is now understood."""


class NewValues(BaseModel):
    column: str
    values: dict[str, int]
    """The most common, each with its number of rows."""
    count: int
    beside: list[str]
    """A few of the values that it had, the most alike first."""


class RowChanges(BaseModel):
    rows_added: int | None = None
    """None, like `rows_removed`, if there was no old copy to compare with."""
    rows_removed: int | None = None
    compared: list[str] = []
    """The columns that rows were compared by, which are those of `added` and `removed`."""
    added: list[Row] = []
    removed: list[Row] = []
    new_values: list[NewValues] = []


class TableChange(RowChanges):
    table: str
    change: Literal["added", "removed", "changed"]
    cause: Cause
    columns: list[ColumnChange] = []

    def warnings(self) -> list[str]:
        if self.change == "removed":
            return [f"The table {self.table} is gone."]
        return [column.message for column in self.columns if column.is_warning]


class Difference(BaseModel):
    """One row of a result. A side is None where it has no such row."""

    old: Row | None
    new: Row | None


class ChangedAnswer(BaseModel):
    question: str
    sql: str
    run_ids: list[str]
    """Those that were marked right, the newest first."""
    examples: list[str]
    is_check: bool
    columns: list[str]
    old_rows: list[Row]
    old_count: int | None
    """None for a long result whose rows were not counted."""
    new_rows: list[Row] | None = None
    """None if the query gives nothing now, by any name."""
    new_count: int | None = None
    differences: list[Difference] = []
    difference_count: int = 0
    is_reordered: bool = False
    """Whether rows have changed places. `differences` then goes by place."""
    is_partial: bool = False
    """Whether it is too long for all of its differences to be found."""
    recorded_rows: list[Row] | None = None
    """Those that were marked right, if an earlier update had changed them already."""
    error: str | None = None
    """Why the query no longer runs as it is written."""


class Reloaded(Loaded):
    findings: list[ExampleProblem] = Field(default_factory=list)
    """What `examples check` says of the new data."""
    changed_tables: list[TableChange] = Field(default_factory=list)
    tables_unchanged: int = 0
    changed_answers: list[ChangedAnswer] = Field(default_factory=list)
    answers_compared: int = 0
    answers_not_compared: int = 0
    """Those with no old figure that may be shown."""
