"""What is wrong with a table's rows, and with the keys between tables."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from nl2sql.catalog.keys import Key
from nl2sql.doctor.report import Advice, Entry
from nl2sql.doctor.sample import ColumnSample, Sample
from nl2sql.engines.base import Cell
from nl2sql.errors import QueryError
from nl2sql.sql.tables import ColumnRef, Table
from nl2sql.sql.text import quote_name
from nl2sql.words import counted, name_words

# A column with fewer values than this may agree between rows by chance.
_VARIED = 5
_NEARLY_ALL = 0.8


def repeated_rows(sample: Sample) -> Iterator[Advice]:
    table = sample.table.name
    if copies := len(sample.rows) - len(set(map(tuple, sample.rows))):
        message = (
            f"It has {counted(copies, 'row')} the same as an earlier one, which counts and sums include."
        )
        yield Advice(kind="repeated_rows", table=table, message=message)
    label = _label(sample)
    if label is None or copies >= label.counts.total() - len(label.counts):
        return
    groups: dict[Cell, list[int]] = defaultdict(list)
    for position, cell in enumerate(label.cells):
        if label.counts[cell] > 1:
            groups[cell].append(position)

    def goes_with_label(other: ColumnSample) -> bool:
        same = sum(len({other.cells[position] for position in rows}) == 1 for rows in groups.values())
        is_varied = len({other.cells[rows[0]] for rows in groups.values()}) >= min(_VARIED, len(groups))
        return other is not label and is_varied and same >= _NEARLY_ALL * len(groups)

    if len(groups) > 1 and (repeated := [c.column.name for c in sample.columns if goes_with_label(c)]):
        name, listed = label.column.name, ", ".join(repeated[:6])
        caveat = (
            f"One {name} may have several rows, each repeating its {listed}. Count and sum each {name} once."
        )
        figures = f"{label.counts.total():,} rows hold {len(label.counts):,} different values of {name}."
        entries = [
            Entry(table=table, key="caveat", value=caveat),
            label.note("Repeats: count it with DISTINCT."),
        ]
        yield Advice(kind="repeated_rows", table=table, message=f"{figures} {caveat}", entries=entries)


def _label(sample: Sample) -> ColumnSample | None:
    """The column that seems to say which thing a row is about."""
    texts = [column for column in sample.columns if column.texts and not column.column.references]
    named = [column for column in texts if name_words(column.column.name)[-1:] in (["name"], ["title"])]
    return next(iter(named + texts), None)


def missing_keys(sample: Sample, tables: Sequence[Table], keys: Sequence[Key]) -> Iterator[Advice]:
    if len(tables) < 2:
        return
    targets = {child: parent for key in keys for child, parent in key.pairs}
    for column in sample.columns:
        ref = ColumnRef(sample.table.name, column.column.name)
        target = targets.get(ref)
        if target and not column.column.references:
            yield column.advice(
                "missing_key", f"No foreign key is declared. By its name, it is joined to {target}."
            )
        strays = _strays(sample, ref, target) if target else 0
        if strays is None:
            yield column.advice("unread", f"Whether each value matches a {target} could not be checked.")
        elif strays:
            message = f"In {counted(strays, 'row')} it matches no {target}, so a join leaves those out."
            yield column.advice("missing_key", message)
        if not target and not column.column.primary_key and ref not in targets.values():
            yield from _undeclared(column, ref, tables)
    if not any(column.primary_key for column in sample.table.columns) and not any(
        len(column.counts) == len(sample.rows) for column in sample.columns
    ):
        message = "It has no primary key, and no column that tells every row apart."
        yield Advice(kind="missing_key", table=sample.table.name, message=message)


def _undeclared(column: ColumnSample, ref: ColumnRef, tables: Sequence[Table]) -> Iterator[Advice]:
    words = name_words(ref.column)
    is_unique = len(column.counts) == len(column.cells)
    if len(words) < 2 or words[-1] not in ("id", "code", "key") or is_unique:
        return
    namesakes = [
        ColumnRef(t.name, c.name) for t in tables if t.name != ref.table and (c := t.column(ref.column))
    ]
    for target in namesakes[:5]:
        if _strays(column.sample, ref, target) == 0:
            message = f"No foreign key is declared, but all of its values are in {target}."
            yield column.advice("missing_key", message, column.note(f"Joins to {target}."))
            return
    if words[-1] == "id":
        yield column.advice(
            "missing_key", "It looks like a key, but nothing says to which table. Say so in its `about`."
        )


def _strays(sample: Sample, child: ColumnRef, parent: ColumnRef) -> int | None:
    """In the whole table. None if they cannot be counted."""
    values = f"SELECT {quote_name(child.column)} AS value FROM {quote_name(child.table)}"
    column = quote_name(parent.column)
    known = f"SELECT {column} FROM {quote_name(parent.table)} WHERE {column} IS NOT NULL"
    with suppress(QueryError):
        sql = f"SELECT COUNT(*) FROM ({values}) AS s WHERE value NOT IN ({known})"
        return int(sample.database.query(sql, 1).rows[0][0] or 0)
    return None
