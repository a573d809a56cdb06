"""Which columns have a new name. A wrong rename would change what a query means, so each must be proved."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from typing import Any

from nl2sql.sheets.report import LoadedColumn, LoadedTable
from nl2sql.updates.rows import MAX_COLUMNS, Pairs, Versions, column_list

_BATCH = 1000
_SAMPLE = 200
_MAX_KEY_COLUMNS = 30


def kind_of(column: LoadedColumn) -> str:
    """Values of two kinds cannot be compared."""
    if column.type != "TEXT":
        return "numbers"
    return "text" if column.reading in ("text", "true-false") else "dates"


def in_kind_of(was: LoadedColumn, now: LoadedColumn, table: LoadedTable) -> LoadedColumn | None:
    """`now`, or the column beside it, in which numbers or dates live on that have become text."""
    beside = (column for column in table.columns if column.read_from == now.name)
    return next((column for column in (now, *beside) if kind_of(column) == kind_of(was)), None)


def own_columns(table: LoadedTable) -> list[LoadedColumn]:
    """Those that the file has."""
    return [column for column in table.columns if not column.read_from]


def find_renames(table: Versions, *, is_same_file: bool) -> dict[str, str]:
    """Each new name by the old one, in an order in which they can be made one at a time."""
    old, new = ({c.name.lower(): c for c in own_columns(one)} for one in (table.old, table.new))
    if old.keys() <= new.keys():
        return {}
    if is_same_file and _has_same_places(table):
        pairs = [(was.name, now.name) for was, now in zip(old.values(), new.values(), strict=True)]
    else:
        shared = [key for key in old if key in new and kind_of(old[key]) == kind_of(new[key])]
        pairs = _with_same_values(
            table,
            [(old[key].name, new[key].name) for key in shared[:_MAX_KEY_COLUMNS]],
            [column.name for key, column in old.items() if key not in new],
            [column.name for key, column in new.items() if key not in old],
        )
    beside = [
        (was.name, now.name)
        for was in table.old.columns
        for now in table.new.columns
        if (was.read_from, now.read_from) in pairs and was.reading == now.reading
    ]
    return _in_order({was: now for was, now in [*pairs, *beside] if was.lower() != now.lower()})


def _in_order(waiting: dict[str, str]) -> dict[str, str]:
    """A name must be given up before it is taken. Columns that swapped names cannot be followed."""
    ordered: dict[str, str] = {}
    while free := [was for was, now in waiting.items() if now.lower() not in map(str.lower, waiting)]:
        ordered |= {was: waiting.pop(was) for was in free}
    return ordered


def _has_same_places(table: Versions) -> bool:
    """Whether both were read from the same cells. A file may hold several tables of one width."""
    old, new = own_columns(table.old), own_columns(table.new)
    if len(old) != len(new) or table.old.sheet != table.new.sheet:
        return False
    alike = [(was.name, now.name) for was, now in zip(old, new, strict=True) if kind_of(was) == kind_of(now)]
    return 2 * sum(shares_values(table, *pair) for pair in alike) > len(alike)


def shares_values(table: Versions, old: str, new: str) -> bool:
    """Whether most of a sample of one column's values are in the other, both ways round."""
    sides = (column_list("o", [old]), table.old_table), (column_list("n", [new]), table.new_table)
    for (column, source), (other, others_source) in (sides, sides[::-1]):
        sample = table.read(
            f"SELECT DISTINCT {column} FROM {source} WHERE {column} IS NOT NULL LIMIT {_SAMPLE}"
        )
        needed, marks = len(sample) // 2 + 1, ", ".join("?" * len(sample))
        found = f"SELECT DISTINCT {other} FROM {others_source} WHERE {other} IN ({marks}) LIMIT {needed}"
        if len(table.read(found, *(value for (value,) in sample))) < needed:
            return False
    return True


def _with_same_values(
    table: Versions, shared: Pairs, gone: list[str], added: list[str]
) -> list[tuple[str, str]]:
    """The columns that are equal in every row that both copies have, and equal to no third."""
    if not (gone and added) or len(gone) + len(added) > MAX_COLUMNS:
        return []
    names = [*gone, *added]
    groups, seen, count = [0] * len(names), [set[Any]() for _ in names], 0
    rows = table.connection.execute(_paired_rows(table, shared, gone, added))
    while batch := list(islice(rows, _BATCH)):
        count += len(batch)
        numbers: dict[object, int] = {}
        for place, cells in enumerate(zip(*batch, strict=True)):
            groups[place] = numbers.setdefault((groups[place], cells), len(numbers))
            if len(seen[place]) < 2:
                seen[place] |= set(cells) - {None}
    if 2 * count < min(table.old.rows, table.new.rows):
        return []
    equal = defaultdict(list)
    for place, group in enumerate(groups):
        if len(seen[place]) > 1:  # Any two columns of nothing but 0 are equal.
            equal[group].append(place)
    twos = (places for places in equal.values() if len(places) == 2)
    return [(names[was], names[now]) for was, now in twos if was < len(gone) <= now]


def _paired_rows(table: Versions, shared: Pairs, gone: list[str], added: list[str]) -> str:
    """A query for the rows that agree in the shared columns. Several that agree are paired in their order."""

    def numbered(name: str, alias: str, source: str, keys: Sequence[str], values: Sequence[str]) -> str:
        groups = f"PARTITION BY {column_list(alias, keys)}" if keys else ""
        names = ", ".join([*headings, *(f"v{n}" for n in range(len(values)))])
        return f"""{name} ({names}) AS MATERIALIZED (
            SELECT row_number() OVER ({groups} ORDER BY {alias}._rowid_),
                {column_list(alias, [*keys, *values])} FROM {source})"""

    headings = [f"k{number}" for number in range(len(shared) + 1)]
    old = numbered("was", "o", table.old_table, [was for was, _ in shared], gone)
    new = numbered("now", "n", table.new_table, [now for _, now in shared], added)
    values = [*(f"was.v{n}" for n in range(len(gone))), *(f"now.v{n}" for n in range(len(added)))]
    agree = " AND ".join(f"was.{heading} IS now.{heading}" for heading in headings)
    return f"WITH {old}, {new} SELECT {', '.join(values)} FROM was JOIN now ON {agree}"
