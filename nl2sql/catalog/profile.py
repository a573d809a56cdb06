"""What kind of thing each column holds, judged from a table's first rows."""

import re
import time
from collections import Counter
from collections.abc import Sequence

from nl2sql.catalog.database import Database
from nl2sql.catalog.schema import ColumnKind, ColumnProfile, Profile
from nl2sql.engines.base import Cell, Result
from nl2sql.errors import QueryError
from nl2sql.sql.tables import Table
from nl2sql.sql.text import quote_name
from nl2sql.words import name_words

SAMPLED_ROWS = 2000
MAX_SECONDS = 15
FEW_VALUES = 6
_CHOICES = 30
_SHORT = 40
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_PLAIN_NUMBER = re.compile(r"-?\$?(0|[1-9]\d{0,2}(,\d{3})+|[1-9]\d*)(\.\d+)?")
_IDENTIFYING = {"id", "key", "zip", "postal", "phone"}


def first_rows(database: Database, table: Table, count: int) -> Result:
    # By name, as a login that is granted only some columns may not use `*`.
    columns = ", ".join(quote_name(column.name) for column in table.columns)
    return database.query(f"SELECT {columns} FROM {quote_name(table.name)} LIMIT {count + 1}", count)


def read_profile(database: Database) -> Profile:
    tables, keys = database.schema().stored_tables, database.schema().keys
    children = {(child.table, child.column): key for key in keys for child, _ in key.pairs}
    shared_ids = _shared_ids(tables)
    profile: Profile = {}
    deadline = time.monotonic() + MAX_SECONDS
    for table in tables:
        if time.monotonic() > deadline:
            break
        try:
            sample = first_rows(database, table, SAMPLED_ROWS)
        except QueryError:
            continue
        profile[table.name] = []
        for position, column in enumerate(table.columns):
            counts = Counter(row[position] for row in sample.rows if row[position] not in (None, ""))
            key = children.get((table.name, column.name))
            # A spreadsheet is often joined by a name, such as a country's, which questions still ask about.
            may_be_key = key or column.primary_key or column.name in shared_ids
            is_key = (key and not key.is_from_help) or (
                may_be_key and all(isinstance(value, int) for value in counts)
            )
            values = [value for value, _ in counts.most_common(FEW_VALUES) if _is_short(value)]
            kind = "key" if is_key else _kind(column.name, counts)
            profile[table.name].append(
                ColumnProfile(
                    name=column.name,
                    kind=kind,
                    choices=list(filter(_is_short, counts))
                    if kind == "category" and len(counts) <= _CHOICES
                    else [],
                    values=values,
                    is_complete=len(values) == len(counts) and not sample.truncated,
                    has_gaps=counts.total() < len(sample.rows),
                )
            )
    return profile


def _shared_ids(tables: Sequence[Table]) -> set[str]:
    """Names such as `userid`. Only one that unlike tables share is taken for a key, as `paid` is none."""
    shapes = {frozenset(column.name for column in table.columns) for table in tables}
    counts = Counter(name for shape in shapes for name in shape if name.lower().endswith("id"))
    return {name for name, count in counts.items() if count > 1}


def _is_short(value: Cell) -> bool:
    return not isinstance(value, str) or (len(value) <= _SHORT and value.isprintable() and value[:2] != "x'")


def _kind(name: str, counts: Counter[Cell]) -> ColumnKind:
    words = name_words(name)
    if _IDENTIFYING.intersection(words) or ("code" in words and all(isinstance(v, int) for v in counts)):
        return "key"
    if not counts or 2 * sum(map(_is_short, counts)) < len(counts):
        return "other"
    if all(_ISO_DATE.match(str(value)) for value in counts):
        return "date"
    # `year_2016_murders`, from the header "2016 murders", holds no years. Nor does `cost_per_year`.
    is_named_so = "year" in words and not any(re.fullmatch(r"per|\d{4}", word) for word in words)
    if is_named_so and all(re.fullmatch(r"-?\d{1,4}", str(value)) for value in counts):
        return "year"
    if len(counts) > 2 and all(isinstance(value, int) and 1900 < value < 2100 for value in counts):
        return "year"  # By another name, such as `season`.
    if set(counts) <= {0, 1}:
        return "category"
    if all(isinstance(value, int | float) for value in counts):
        return "number"
    if all(_PLAIN_NUMBER.fullmatch(str(value)) for value in counts):
        return "number_as_text"
    return "category" if len(counts) <= 0.7 * counts.total() else "name"
