"""Joins that the values suggest: from a column to one of another table that has each value once.

Each table's first rows are read once, and its candidates are found through an index of values, so the cost
grows with the number of tables and not with the number of pairs. Only a likely join is counted in full.
"""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from operator import itemgetter

from pydantic import BaseModel

from nl2sql.catalog.database import Database
from nl2sql.catalog.keys import Key, noun_of
from nl2sql.catalog.likelihood import Rank, Values, rank
from nl2sql.catalog.profile import first_rows
from nl2sql.engines.base import Cell
from nl2sql.errors import QueryError
from nl2sql.help import write_join
from nl2sql.sql.tables import ColumnRef, Table
from nl2sql.sql.text import quote_name
from nl2sql.words import counted

log = logging.getLogger(__name__)

MAX_ROWS, MIN_ROWS, MAX_CELLS = 10_000, 100, 1_000_000
MAX_SECONDS, SECONDS_A_QUERY = 15, 3
# Of the columns that share a value or a name, only so many are compared.
_MOST_HOLDERS = 12
_LONGEST = 100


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

    @property
    def key(self) -> Key:
        return Key(((ColumnRef(self.table, self.column), ColumnRef(self.to_table, self.to_column)),))

    def loss(self) -> str:
        if not self.unmatched:
            return f"Every row of {self.table} has a match."
        empty = f", {self.empty:,} of them for an empty {self.column}" if self.empty else ""
        return f"{self.unmatched:,} of {counted(self.rows, 'row')} of {self.table} would go unmatched{empty}."


def propose_joins(database: Database) -> list[ProposedJoin]:
    schema = database.schema()
    if len(schema.stored_tables) < 2:
        return []
    deadline = time.monotonic() + MAX_SECONDS
    columns = list(_sampled(database, schema.stored_tables, deadline))
    targets, ways = _Targets(columns), _Ways(schema.keys, columns)
    likely = [(its_rank, child, parent) for child in columns for its_rank, parent in targets.of(child)]
    proposed = []
    for _, child, parent in sorted(likely, key=itemgetter(0), reverse=True):
        if time.monotonic() > deadline:
            break
        if ways.allow(child.ref, parent.ref) and (join := _counted(database, child, parent)):
            ways.add(child.ref, parent.ref)
            proposed.append((child.position, join))
    if time.monotonic() > deadline:
        log.warning("The search for joins stopped at its limit of %s s, so there may be more.", MAX_SECONDS)
    return [join for _, join in sorted(proposed, key=itemgetter(0))]


def _sampled(database: Database, tables: Sequence[Table], deadline: float) -> Iterator[Values]:
    """The columns that might be a key: of whole numbers or short texts, and not all the same."""
    width, position = sum(len(table.columns) for table in tables), 0
    count = max(MIN_ROWS, min(MAX_ROWS, MAX_CELLS // max(width, 1)))
    for table in (table for table in tables if time.monotonic() < deadline):
        with suppress(QueryError):
            sample = first_rows(database, table, count)
            for column, cells in zip(table.columns, zip(*sample.rows, strict=True), strict=False):
                counts = Counter(_comparable(cell) for cell in cells if cell not in (None, ""))
                if len(counts) > 1 and None not in counts and not (column.expression or column.read_from):
                    position += 1
                    yield Values(table, column, counts, not sample.truncated, position)


def _comparable(cell: Cell) -> Cell:
    """One file may have 02134 where another has 2134. None for what is no key."""
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() else None
    if isinstance(cell, str) and len(cell) > _LONGEST:
        return None
    return int(cell) if isinstance(cell, str) and cell.isascii() and cell.isdigit() else cell


class _Targets:
    """The columns that have each value once, found by their values and by their names."""

    def __init__(self, columns: Sequence[Values]) -> None:
        self._by_value: dict[Cell, list[Values]] = defaultdict(list)
        self._by_name: dict[str, list[Values]] = defaultdict(list)
        for column in (column for column in columns if column.rows_a_value == 1):
            for name in {column.stem or column.thing, noun_of(column.column.name)}:
                self._by_name[name].append(column)
            for value in [] if column.fills_a_range else column.counts:
                self._by_value[value].append(column)

    def of(self, child: Values) -> list[tuple[Rank, Values]]:
        """The few that a column most likely points to."""
        held = (self._by_value.get(value, []) for value in child.tried)
        hits = Counter(parent for parents in held for parent in parents[:_MOST_HOLDERS])
        named = (self._by_name.get(name, []) for name in sorted({*child.nouns, noun_of(child.column.name)}))
        found = [parent for parent, _ in hits.most_common(_MOST_HOLDERS)]
        found += [parent for parents in named for parent in parents[:_MOST_HOLDERS]]
        ranked = [(its_rank, parent) for parent in dict.fromkeys(found) if (its_rank := rank(child, parent))]
        return sorted(ranked, key=itemgetter(0), reverse=True)[:3]


class _Ways:
    """A column points to one other, and the joins between two tables all point to one column."""

    def __init__(self, keys: Sequence[Key], columns: Sequence[Values]) -> None:
        self._pointing = {one.ref for one in columns if one.column.references}
        self._targets: dict[frozenset[str], set[ColumnRef]] = defaultdict(set)
        for child, parent in (pair for key in keys for pair in key.pairs if pair[0] in self._pointing):
            self.add(child, parent)

    def allow(self, child: ColumnRef, parent: ColumnRef) -> bool:
        targets = self._targets[frozenset((child.table, parent.table))]
        return child not in self._pointing and (not targets or parent in targets)

    def add(self, child: ColumnRef, parent: ColumnRef) -> None:
        self._pointing.add(child)
        self._targets[frozenset((child.table, parent.table))].add(parent)


def _counted(database: Database, child: Values, parent: Values) -> ProposedJoin | None:
    """On every row. None if the join would repeat rows, or leave out most, or cannot be counted."""
    own, other = quote_name(child.column.name), quote_name(parent.column.name)
    known = f"FROM {quote_name(parent.table.name)} WHERE {other} IS NOT NULL"
    values = f"(SELECT {own} AS value FROM {quote_name(child.table.name)}) AS pointing"
    matches = f"COUNT(CASE WHEN value IN (SELECT {other} {known}) THEN 1 END)"

    def counts(sql: str) -> list[int]:
        return [int(cell or 0) for cell in database.query(sql, 1, SECONDS_A_QUERY).rows[0]]

    try:
        rows, filled, matched = counts(f"SELECT COUNT(*), COUNT(value), {matches} FROM {values}")
        if 2 * matched < filled or counts(f"SELECT COUNT({other}) - COUNT(DISTINCT {other}) {known}") != [0]:
            return None
    except QueryError:
        return None
    real = [ColumnRef(one.table.name, one.column.real_name or one.column.name) for one in (child, parent)]
    return ProposedJoin(
        join=write_join([(real[0], real[1])]),
        table=child.table.name,
        column=child.column.name,
        to_table=parent.table.name,
        to_column=parent.column.name,
        rows=rows,
        unmatched=rows - matched,
        empty=rows - filled,
    )
