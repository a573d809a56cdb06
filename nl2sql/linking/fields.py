"""A table's columns, by the part that each can play in a question."""

import re
import statistics
from dataclasses import dataclass
from functools import cached_property

from nl2sql.catalog.keys import noun_of
from nl2sql.catalog.schema import ColumnProfile, Schema
from nl2sql.sql.tables import ColumnRef, Table
from nl2sql.words import name_words, singular_to_show

# A number by one of these names says how many things its row stands for.
_TALLIES = {"count", "total", "number", "n", "frequency", "freq", "cnt"}
# Nobody adds these up.
_POSITIONS = {"rank", "index", "latitude", "longitude", "lat", "lon", "lng"}


@dataclass(frozen=True, eq=False)
class Field:
    ref: ColumnRef
    profile: ColumnProfile
    type: str

    @property
    def said(self) -> str:
        return " ".join(name_words(self.ref.column)) or "value"

    @property
    def is_measure(self) -> bool:
        return self.profile.kind in ("number", "number_as_text")

    @property
    def is_time(self) -> bool:
        return self.profile.kind in ("date", "year")

    @property
    def size(self) -> float:
        """That of a usual value, to tell a part from its whole."""
        sizes = [abs(value) for value in self.profile.values if isinstance(value, int | float)]
        return statistics.mean(sizes or [0])

    @property
    def year(self) -> str:
        """The one in its name, in a table that has a column for each."""
        years = [word for word in name_words(self.ref.column) if re.fullmatch(r"(18|19|20)\d\d", word)]
        return years[0] if len(years) == 1 else ""

    @property
    def subject(self) -> str:
        """Its name without the year."""
        return " ".join(word for word in name_words(self.ref.column) if word != self.year)


@dataclass(frozen=True)
class Test:
    """What a question asks of one column."""

    field: Field
    operator: str
    """A comparison, or `has` or `lacks` for a part of the text. With `taught`, the value is the SQL."""
    value: str | float
    """For a time, as much of an ISO date as is given."""
    place: int = 0
    word: str = ""
    """The one that was taught."""


class Fields:
    """Those of one table that hold something."""

    def __init__(self, table: Table, schema: Schema) -> None:
        self.table = table.name
        types = {column.name: column.type for column in table.columns}
        self.all = [
            Field(ColumnRef(table.name, column.name), column, types[column.name])
            for column in schema.profile.get(table.name, [])
            if column.name in types and not schema.dialect.is_compound(types[column.name])
            if column.values or not column.is_complete
        ]
        self.times = [field for field in self.all if field.is_time]
        self.tally = next((f for f in self.all if f.is_measure and f.said in _TALLIES), None)

    def named(self, column: str) -> Field | None:
        return next((field for field in self.all if field.ref.column == column), None)

    @cached_property
    def measures(self) -> list[Field]:
        """The likeliest first."""
        found = [field for field in self.all if field.is_measure and field.said not in _POSITIONS]
        return sorted(found, key=lambda field: field is not self.tally)

    @cached_property
    def label(self) -> Field | None:
        """What a row goes by."""
        # A category with too many values to list is a name that repeats.
        names = [f for f in self.all if f.profile.kind in ("name", "category") and not f.profile.choices]
        names = [f for f in names if any(str(value)[:1].isalpha() for value in f.profile.values)]
        texts = self._of_kind("name") + self._of_kind("category")
        named = [
            field
            for field in texts
            if field.said.endswith(("name", "title")) or noun_of(field.said) == noun_of(self.table)
        ]
        dates = [field for field in self.times if field.profile.kind == "date" and field is self.all[0]]
        names.sort(key=lambda field: field.profile.kind != "name" and field is not self.all[0])
        return next(iter(named + names + dates + self._of_kind("key") + texts), None)

    @cached_property
    def series(self) -> list[list[Field]]:
        """Each measure that has a column for each year, the earliest first."""
        dated = sorted((field for field in self.measures if field.year), key=lambda field: field.year)
        each = (
            [f for f in dated if f.subject == subject] for subject in dict.fromkeys(f.subject for f in dated)
        )
        return [columns for columns in each if len(columns) > 1]

    @property
    def thing(self) -> str:
        """What a row is. A long name says more about the file than about its rows."""
        words, label = name_words(self.table), self.label
        if (
            len(words) > 1
            and label
            and label.profile.kind == "name"
            and not label.said.endswith(("name", "title"))
        ):
            return label.said
        return singular_to_show(" ".join(words)) or "row"

    def names_rows(self, field: Field) -> bool:
        return field is self.label and field.profile.kind not in ("category", "date")

    @cached_property
    def categories(self) -> list[Field]:
        return self._of_kind("category")

    def _of_kind(self, kind: str) -> list[Field]:
        return [field for field in self.all if field.profile.kind == kind]
