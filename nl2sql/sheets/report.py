"""What a load did, as `init` and `reload` show it."""

import json
from collections.abc import Sequence
from typing import ClassVar, Literal

from pydantic import BaseModel, JsonValue

from nl2sql.words import one_line, shorten

LISTED = 5
ADD = "put this in nl2sql.toml and reload:"
READINGS = {
    "text": "Text, as it is written",
    "number": "Numbers, with a point before the decimals",
    "decimal-comma": "Numbers, with a comma before the decimals",
    "day-first": "Dates, with the day first",
    "month-first": "Dates, with the month first",
    "serial-date": "Dates, as a count of days",
    "month": "Months of a year",
    "time": "Times of day",
    "hours": "Durations, in hours and minutes",
    "minutes": "Durations, in minutes and seconds",
    "true-false": "True or false",
}


class LoadedColumn(BaseModel):
    name: str
    header: str
    type: str = "TEXT"
    reading: str = "text"
    """As the `columns` setting would name it."""
    unit: str | None = None
    conversions: list[str] = []
    read_from: str | None = None
    """For a column that the file does not have, the one beside it whose text it was read from."""


class Doubt(BaseModel):
    """What answers repeat. It quotes no cell, as the cell might be hidden."""

    ADVICE: ClassVar = "`nl2sql reload` shows what to do."

    code: str
    message: str
    columns: list[str] = []
    """With none, it is about the rows, and so about every answer from the table."""
    use: Literal["any", "value", "sum"] = "any"
    """How a query must use one of them to be affected. To list, group or count it is no use of its value."""


class Option(BaseModel):
    """One way to settle a doubt: a value for a setting under `sheets.TABLE`."""

    label: str
    table: str
    key: list[str]
    value: JsonValue

    @property
    def line(self) -> str:
        return setting(self.table, self.key, self.value)


class Decision(BaseModel):
    """What only the user can say. The table's warning about it, if it has one, starts with `problem`."""

    problem: str
    options: list[Option]


class LoadedTable(BaseModel):
    name: str
    source: str
    sheet: str | None = None
    rows: int = 0
    columns: list[LoadedColumn] = []
    description: str = ""
    """The titles above it and the notes below it."""
    set_aside: dict[str, int] = {}
    """How many rows were left out, by reason."""
    notes: list[str] = []
    warnings: list[str] = []
    doubts: list[Doubt] = []
    decisions: list[Decision] = []
    chosen: list[Option] = []
    """The user's settings for it."""
    non_ascii: list[str] = []
    """A few cells that a wrong encoding would garble."""
    totals_rows: list[int] = []
    ragged_rows: list[int] = []
    """Line numbers of rows in the table that may be totals, and of ragged ones: the first thousand."""

    def headers(self) -> dict[str, str]:
        """By column. One that has no header goes by its name."""
        return {column.name: column.header or column.name for column in self.columns}

    def problems(self) -> list[str]:
        """Its warnings, without the lines to paste."""
        starts = [decision.problem for decision in self.decisions]
        return [next((one for one in starts if text.startswith(one)), text) for text in self.warnings]

    def option(self, label: str, key: Sequence[str], value: JsonValue) -> Option:
        return Option(label=label, table=self.name, key=list(key), value=value)

    def ask(self, problem: str, advice: str, options: Sequence[Option]) -> None:
        """`advice` says in words, for a terminal, what the options do."""
        self.warnings.append(f"{problem} {advice}".rstrip())
        self.decisions += [Decision(problem=problem, options=list(options))] if options else []

    def raise_doubt(
        self, code: str, problem: str, advice: str, options: Sequence[Option], columns: Sequence[str] = ()
    ) -> None:
        """The load shows the advice. Answers repeat only the problem, so that must quote no cell."""
        self.ask(problem, advice, options)
        self.doubts.append(Doubt(code=code, message=f"{problem} {Doubt.ADVICE}", columns=list(columns)))


class Loaded(BaseModel):
    sheets: list[LoadedTable] = []
    warnings: list[str] = []
    """Those about no one table."""

    def all_warnings(self) -> list[str]:
        return [*(warning for table in self.sheets for warning in table.warnings), *self.warnings]


class Lines:
    """Counts lines of one kind, and remembers the first of them."""

    def __init__(self, noun: str, numbers: Sequence[int] = ()) -> None:
        self.noun, self.count, self.first = noun, len(numbers), list(numbers[:1000])

    def __bool__(self) -> bool:
        return self.count > 0

    def add(self, number: int) -> None:
        self.count += 1
        if self.count <= 1000:
            self.first.append(number)

    def __str__(self) -> str:
        listed = sorted(self.first)[: 2 * LISTED]
        more = f" and {self.count - len(listed):,} more" if self.count > len(listed) else ""
        return f"{self.noun}{'s' if self.count > 1 else ''} {', '.join(map(str, listed))}{more}"


def quoted(cell: str) -> str:
    return f'"{shorten(one_line(cell), 60)}"'


def setting(table: str, key: Sequence[str], value: object) -> str:
    """A line to paste into nl2sql.toml, on a line of its own."""
    path = ".".join(part if part.isascii() else f'"{part}"' for part in ("sheets", table, *key))
    return f"\n    {path} = {json.dumps(value, ensure_ascii=False)}"
