"""`help.yaml`: what the user knows about the data."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from nl2sql.documents import TypedByHand, look_up, parse_yaml, plain_key, validate
from nl2sql.files import MEGABYTE, read_text
from nl2sql.sql.tables import ColumnRef
from nl2sql.sql.text import quote_name, unquote
from nl2sql.words import fold, shorten

HELP_FILE = "help.yaml"
MAX_HELP_BYTES = 5 * MEGABYTE
_SAYS_HIDDEN = re.compile(r"\W*(hidden|hide)\W*(true|yes)?\W*", re.IGNORECASE)
# In a join, a name needs quotes only if it holds one of these marks.
_JOIN_PARTS = re.compile(r'("(?:[^"]|"")*"|[.=]|\sand\s)', re.IGNORECASE)
_JOIN_FORM = "Write each on a line of its own, as in: - flights.origin = airports.code"

log = logging.getLogger(__name__)


def _as_mapping(given: Any) -> Any:
    return {"about": given} if given is None or isinstance(given, str) else given


def _as_entry(given: Any) -> Any:
    """Whoever writes `salary: hidden` does not mean a note."""
    if isinstance(given, str) and _SAYS_HIDDEN.fullmatch(fold(given)):
        return {"hidden": True}
    if isinstance(given, dict) and any(plain_key(k) == "hidden" and v is None for k, v in given.items()):
        raise ValueError("hidden needs a value. Write hidden: true")
    return _as_mapping(given)


def _without_namesakes(entries: dict[str, Any]) -> dict[str, Any]:
    """Names match in any letter case, so the second of two would be passed over, `hidden` and all."""
    for name, count in Counter(map(str.lower, entries)).items():
        if count > 1:
            raise ValueError(f"{name} appears twice, in two spellings")
    return entries


_mapping, _distinct = BeforeValidator(_as_entry), AfterValidator(_without_namesakes)


def read_join(text: str) -> list[tuple[ColumnRef, ColumnRef]]:
    """Its pairs of columns, each with the same table first."""
    parts = [part.strip() for part in _JOIN_PARTS.split(text) if part.strip()]
    # Its shape, with n for a name: `a.b = c.d and ...` is `n.n=n.n&...`.
    marks = "".join({".": ".", "=": "=", "and": "&"}.get(part.lower(), "n") for part in parts)
    sides = [
        [unquote(name) for name in parts[side.start() : side.end() : 2]]
        for side in re.finditer("[n.]+", marks)
    ]
    if re.fullmatch(r"(n(\.n)+=n(\.n)+(&(?!$)|$))+", marks):
        refs = [ColumnRef(".".join(names[:-1]), names[-1]) for names in sides]
        pairs = [
            (left, right) if left.table.lower() == refs[0].table.lower() else (right, left)
            for left, right in zip(refs[::2], refs[1::2], strict=True)
        ]
        tables = {(left.table.lower(), right.table.lower()) for left, right in pairs}
        if len(tables) == 1 and all(str(left).lower() != str(right).lower() for left, right in pairs):
            return pairs
    raise ValueError(f"{shorten(text, 100)!r} is no join of two tables. {_JOIN_FORM}")


def write_join(pairs: Sequence[tuple[ColumnRef, ColumnRef]]) -> str:
    def side(ref: ColumnRef) -> str:
        return ".".join(
            n if re.fullmatch(r"(?i)(?!and$)\w+", n) else quote_name(n) for n in (ref.table, ref.column)
        )

    return " and ".join(f"{side(left)} = {side(right)}" for left, right in pairs)


def _as_joins(given: Any) -> Any:
    """One join needs no dash."""
    joins = [one for one in given if one is not None] if isinstance(given, list) else [given]
    for join in joins:
        if not isinstance(join, str):
            raise ValueError(_JOIN_FORM)
        read_join(join)
    return joins


class ColumnHelp(TypedByHand):
    about: str = ""
    values: dict[str, str] = Field(default_factory=dict)
    name: str = ""
    expression: str = ""
    hidden: bool = False


_NO_COLUMN_HELP = ColumnHelp()


class TableHelp(TypedByHand):
    about: str = ""
    caveat: str = ""
    columns: Annotated[dict[str, Annotated[ColumnHelp, _mapping]], _distinct] = Field(default_factory=dict)
    hidden: bool = False

    @property
    def hides(self) -> bool:
        return self.hidden or any(column.hidden for column in self.columns.values())

    def hidden_names(self) -> set[str]:
        """Of its hidden columns, real and plain, in lower case."""
        names = (name for key, entry in self.columns.items() if entry.hidden for name in (key, entry.name))
        return {name.lower() for name in names if name}

    def given_names(self) -> set[str]:
        """Its plain names and its derived columns, in lower case."""
        derived = (key for key, entry in self.columns.items() if entry.expression)
        return {name.lower() for name in (*derived, *(entry.name for entry in self.columns.values())) if name}

    def column(self, name: str) -> ColumnHelp:
        return look_up(self.columns, name) or _NO_COLUMN_HELP


class Help(TypedByHand):
    version: int = Field(default=1, ge=1, le=1)
    about: str = ""
    tables: Annotated[dict[str, Annotated[TableHelp, _mapping]], _distinct] = Field(default_factory=dict)
    joins: Annotated[list[str], BeforeValidator(_as_joins)] = Field(default_factory=list)

    def table(self, name: str) -> TableHelp:
        return look_up(self.tables, name) or TableHelp()

    def named_tables(self) -> set[str]:
        """In lower case."""
        joined = (ref.table for join in self.joins for ref in read_join(join)[0])
        return set(map(str.lower, [*self.tables, *joined]))

    def hidden_names(self) -> set[str]:
        """Each `table` and `table.column`, in lower case."""
        names = {name for name, table in self.tables.items() if table.hidden}
        for name, table in self.tables.items():
            names |= {f"{name}.{key}" for key, column in table.columns.items() if column.hidden}
        return set(map(str.lower, names))


def load_help(root: Path) -> Help:
    path = root / HELP_FILE
    if not path.exists():
        for misnamed in root.glob("[Hh][Ee][Ll][Pp].[Yy]*[Ll]*"):
            log.warning("%s is not read. Rename it to %s.", misnamed, HELP_FILE)
        return Help()
    return parse_help(read_text(path, MAX_HELP_BYTES), str(path))


def parse_help(text: str, source: str) -> Help:
    return validate(Help, _as_mapping(parse_yaml(text, source)), source)
