"""What `doctor` finds."""

from typing import Literal

from pydantic import BaseModel, Field

from nl2sql.catalog.likely_joins import ProposedJoin as ProposedJoin  # Front ends may not reach catalog.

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
