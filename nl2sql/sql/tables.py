"""Tables and columns. Runs store a hash of their `repr`, so a new field must be left out of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from nl2sql.sql.text import display_name
from nl2sql.words import one_line

# How the comments in a loaded spreadsheet start, for those that hold the file's own cells or lead to them.
READ_FROM, FILE_SAYS = "Read from the text of", "The file says:"


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    primary_key: bool = False
    references: str = ""
    """The `table.column` that a foreign key points to."""
    key_number: int = field(default=0, repr=False)
    """Shared by the columns of one foreign key."""
    comment: str = field(default="", repr=False)
    """What the database itself says of it."""
    real_name: str = ""
    """The database's own name for it, if help.yaml gives it a plain one."""
    expression: str = ""
    """The SQL that computes it, if help.yaml derives it."""

    @property
    def read_from(self) -> str:
        """In a loaded spreadsheet, the real name of the column whose text it was read from."""
        found = re.match(rf"{READ_FROM} (\S+?)[,.]", self.comment)
        return found[1] if found else ""

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, self.real_name) if self.real_name else (self.name,)

    def describe(self) -> str:
        key = "PRIMARY KEY" if self.primary_key else ""
        references = f"REFERENCES {self.references}" if self.references else ""
        return one_line(f"{display_name(self.name)} {self.type.upper()} {key} {references}")


@dataclass(frozen=True)
class Table:
    name: str
    """`schema.table` only where several schemas have a table of this name."""
    columns: tuple[Column, ...]
    is_view: bool = False
    """Whether its rows are another table's, as a partition's are too."""
    comment: str = field(default="", repr=False)
    is_materialized: bool = field(default=False, repr=False)
    """Whether it is a view whose rows are stored, and so as quick to read as a table's."""
    schema: str = field(default="", repr=False)
    own_name: str = field(default="", repr=False)
    """Its name within its schema."""
    needs_schema: bool = field(default=False, repr=False)
    """Whether the engine would not find it by its own name alone."""

    def column(self, name: str) -> Column | None:
        wanted = name.lower()
        return next((c for c in self.columns if wanted in map(str.lower, c.names)), None)

    def describe(self) -> str:
        return one_line(f"{display_name(self.name)}({', '.join(map(Column.describe, self.columns))})")


@dataclass(frozen=True)
class ColumnRef:
    """A column, by its real names."""

    table: str
    column: str

    def __str__(self) -> str:
        return f"{display_name(self.table)}.{display_name(self.column)}"


def find_table(tables: Sequence[Table], name: str, schema: str = "") -> Table | None:
    """The table that a query means by `name` or `schema.name`. Letter case counts only to settle a tie."""

    def fits(table: Table) -> bool:
        if schema and table.schema:
            return (table.schema.lower(), table.own_name.lower()) == (schema.lower(), name.lower())
        return name.lower() in (table.name.lower(), "" if table.needs_schema else table.own_name.lower())

    return min(filter(fits, tables), key=lambda table: name not in (table.name, table.own_name), default=None)
