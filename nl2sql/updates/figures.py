"""How two results of one query differ."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from nl2sql.catalog.database import Database
from nl2sql.engines.base import Cell, Digest, Row
from nl2sql.runlog.record import Run
from nl2sql.sql.syntax import is_ordered
from nl2sql.updates.report import Difference

# Of a longer result, the rest is compared by its hash.
MAX_COMPARED_ROWS = 20_000

Key = tuple[Cell, ...]


@dataclass
class Figure:
    sql: str
    """In the database's own names."""
    columns: list[str]
    rows: list[Row]
    truncated: bool
    whole: Digest | None
    """Of a truncated result, if it is known."""

    @classmethod
    def recorded(cls, run: Run) -> "Figure":
        return cls(run.sql or "", run.columns, run.rows, run.truncated, run.whole_result)

    @classmethod
    def asked(cls, database: Database, sql: str) -> "Figure":
        result = database.query(sql, MAX_COMPARED_ROWS)
        whole = database.digest(sql, ordered=is_ordered(sql)) if result.truncated else None
        return cls(result.sql, result.columns, result.rows, result.truncated, whole)

    @property
    def count(self) -> int | None:
        return self.whole.rows if self.whole else None if self.truncated else len(self.rows)

    def digest(self) -> Digest:
        return self.whole or Digest.of(self.rows, ordered=is_ordered(self.sql))

    def with_only(self, columns: Sequence[str]) -> "Figure":
        places = [self.columns.index(name) for name in columns]
        return replace(self, columns=list(columns), rows=[[row[n] for n in places] for row in self.rows])


def lined_up(old: Figure, new: Figure, renames: dict[str, str]) -> tuple[Figure, Figure]:
    """With the same columns, as those of `*` may come, go and move."""
    if old.columns == new.columns:
        return old, new
    old = replace(old, columns=[renames.get(name, name) for name in old.columns])
    shared = [name for name in dict.fromkeys(old.columns) if name in new.columns]
    return old.with_only(shared), new.with_only(shared)


def is_same(old: Figure, new: Figure) -> bool:
    if old.whole or (new.whole and not old.truncated):
        return old.digest() == new.digest()
    was, now = _keys(old.rows), _keys(new.rows)
    if old.truncated:  # Only its first rows are known.
        return was == now[: len(was)] if is_ordered(new.sql) or new.truncated else Counter(was) < Counter(now)
    return was == now if is_ordered(new.sql) else Counter(was) == Counter(now)


def differences(old: Figure, new: Figure) -> list[Difference]:
    """A row whose figures changed is paired with its old self, by the cells that name it."""
    removed, added = _lacking(old.rows, new.rows), _lacking(new.rows, old.rows)
    places, found = _naming_places(old.rows, new.rows), []
    unpaired = {_key([row[n] for n in places]): row for row in removed}
    if len(unpaired) < len(removed):  # Whole rows, and some of them repeat.
        found, unpaired = [Difference(old=row, new=None) for row in removed], {}
    found[:0] = [Difference(old=unpaired.pop(_key([row[n] for n in places]), None), new=row) for row in added]
    found += [Difference(old=row, new=None) for row in unpaired.values()]
    # A row that one side lacks may only lie past the end of what was read of it.
    return [
        d
        for d in found
        if (d.old is not None or not old.truncated) and (d.new is not None or not new.truncated)
    ]


def is_reordered(old: Figure, new: Figure) -> bool:
    """Whether rows that both have stand in another order, which no difference of cells would show."""
    was, now = _keys(old.rows), _keys(new.rows)
    counts, others = Counter(was), Counter(now)
    stayed = [[key for key in keys if counts[key] == others[key]] for keys in (was, now)]
    return is_ordered(new.sql) and stayed[0] != stayed[1]


def moves(old: Figure, new: Figure) -> list[Difference]:
    """The places that hold another row."""
    pairs = (zip if old.truncated or new.truncated else zip_longest)(old.rows, new.rows)
    return [Difference(old=was, new=now) for was, now in pairs if _key(was or []) != _key(now or [])]


def _naming_places(old: list[Row], new: list[Row]) -> Sequence[int]:
    """The columns that tell rows apart: those of text, or else the first few."""
    rows = old + new
    if len(old) <= 1 and len(new) <= 1:
        return []
    width = len(rows[0])
    texts = [n for n in range(width) if any(isinstance(row[n], str) for row in rows)]
    for places in [*([texts] if len(texts) < width else []), *map(range, range(1, width))]:
        if all(len({tuple(row[n] for n in places) for row in side}) == len(side) for side in (old, new)):
            return places
    return range(width)


def _lacking(rows: list[Row], others: list[Row]) -> list[Row]:
    unmatched, found = Counter(_keys(others)), []
    for row, key in zip(rows, _keys(rows), strict=True):
        unmatched[key] -= 1
        if unmatched[key] < 0:
            found.append(row)
    return found


def _keys(rows: list[Row]) -> list[Key]:
    return list(map(_key, rows))


def _key(row: Row) -> Key:
    """A sum of floats differs in its last digits with the order of its terms."""
    return tuple(float(f"{c:.13g}") if isinstance(c, float) and not c.is_integer() else c for c in row)
