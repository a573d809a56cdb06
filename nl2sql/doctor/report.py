"""What `doctor` finds."""

from typing import Literal

from pydantic import BaseModel, Field

from nl2sql.words import counted

Kind = Literal[
    "unclear_name",
    "number_as_text",
    "date_as_text",
    "number_in_text",
    "constant",
    "repeated_rows",
    "codes",
    "letter_case",
    "missing_key",
    "hidden",
    "unread",
]


class Check(BaseModel):
    name: str
    ok: bool
    detail: str


class Entry(BaseModel):
    """One value for help.yaml: under a table or one of its columns, or else one of the `joins`."""

    table: str
    column: str | None = None
    key: Literal["name", "expression", "about", "caveat", "joins", "hidden"]
    value: str | bool


class ProposedJoin(BaseModel):
    join: str
    """As help.yaml would have it."""
    table: str
    column: str
    to_table: str
    to_column: str
    rows: int
    """Of `table`."""
    unmatched: int
    """Those that the join would leave out."""
    empty: int
    """Those of the unmatched that have no value."""

    def loss(self) -> str:
        if not self.unmatched:
            return f"Every row of {self.table} has a match."
        empty = f", {self.empty:,} of them for an empty {self.column}" if self.empty else ""
        return f"{self.unmatched:,} of {counted(self.rows, 'row')} of {self.table} would go unmatched{empty}."


class Advice(BaseModel):
    kind: Kind
    table: str
    column: str | None = None
    message: str
    entries: list[Entry] = Field(default_factory=list)


class Checkup(BaseModel):
    installation: list[Check]
    data: list[Advice] = Field(default_factory=list)
    joins: list[ProposedJoin] = Field(default_factory=list)
    proposal: str = ""
    """The entries that help.yaml lacks, as YAML."""
    written: bool = False

    @property
    def ok(self) -> bool:
        return all(check.ok for check in self.installation)
