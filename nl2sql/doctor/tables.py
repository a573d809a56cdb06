"""What is wrong with a table's rows, and with the keys between tables."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from nl2sql.catalog.keys import Key
from nl2sql.catalog.likely_joins import ProposedJoin
from nl2sql.doctor.report import Advice, Entry
from nl2sql.doctor.sample import ColumnSample, Sample
from nl2sql.engines.base import Cell
from nl2sql.errors import QueryError
from nl2sql.sql.tables import ColumnRef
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


class KeyAdvice:
    def __init__(self, keys: Sequence[Key], proposed: Sequence[ProposedJoin]) -> None:
        self._targets = {child: parent for key in keys for child, parent in key.pairs}
        self._proposed = {ColumnRef(join.table, join.column): join for join in proposed}
        self._looked_up = {*self._targets.values(), *(ColumnRef(j.to_table, j.to_column) for j in proposed)}
        # Over several columns, only the combination need be unique.
        self._written = {key.pairs[0] for key in keys if key.is_from_help and len(key.pairs) == 1}

    def on(self, sample: Sample) -> Iterator[Advice]:
        for column in sample.columns:
            yield from self._on_column(column, ColumnRef(sample.table.name, column.column.name))
        if not any(column.primary_key for column in sample.table.columns) and not any(
            len(column.counts) == len(sample.rows) for column in sample.columns
        ):
            message = "It has no primary key, and no column that tells every row apart."
            yield Advice(kind="missing_key", table=sample.table.name, message=message)

    def _on_column(self, column: ColumnSample, ref: ColumnRef) -> Iterator[Advice]:
        words, is_unique = name_words(ref.column), len(column.counts) == len(column.cells)
        join, target = self._proposed.get(ref), self._targets.get(ref)
        entries = [Entry(table=ref.table, key="joins", value=join.join)] if join else []
        if join and (likely := ColumnRef(join.to_table, join.to_column)) != target:
            share, loss = ("most", f" {join.loss()}") if join.unmatched else ("all", "")
            message = f"No foreign key is declared, but {share} of its values are in {likely}.{loss}"
            yield column.advice("missing_key", message, *entries)
        elif target:
            if not column.column.references:
                message = f"No foreign key is declared. By its name, it is joined to {target}."
                yield column.advice("missing_key", message, *entries)
            yield from self._on_key(column, ref, target)
        elif words[1:][-1:] == ["id"] and not (
            is_unique or column.column.primary_key or ref in self._looked_up
        ):
            message = "It looks like a key, but nothing says to which table. Say so under `joins`."
            yield column.advice("missing_key", message)

    def _on_key(self, column: ColumnSample, ref: ColumnRef, target: ColumnRef) -> Iterator[Advice]:
        if (strays := _strays(column.sample, ref, target)) is None:
            yield column.advice("unread", f"Whether each value matches a {target} could not be checked.")
        elif strays:
            message = f"In {counted(strays, 'row')} it matches no {target}, so a join leaves those out."
            yield column.advice("missing_key", message)
        if (ref, target) in self._written and _has_repeats(column.sample, target):
            message = (
                f"It is joined to {target}, where a value may have several rows, so a join repeats rows."
            )
            yield column.advice("repeated_rows", message)


def _has_repeats(sample: Sample, ref: ColumnRef) -> bool:
    column = quote_name(ref.column)
    with suppress(QueryError):
        sql = f"SELECT COUNT({column}) - COUNT(DISTINCT {column}) FROM {quote_name(ref.table)}"
        return bool(sample.database.query(sql, 1).rows[0][0])
    return False


def _strays(sample: Sample, child: ColumnRef, parent: ColumnRef) -> int | None:
    """In the whole table. None if they cannot be counted."""
    values = f"SELECT {quote_name(child.column)} AS value FROM {quote_name(child.table)}"
    column = quote_name(parent.column)
    known = f"SELECT {column} FROM {quote_name(parent.table)} WHERE {column} IS NOT NULL"
    with suppress(QueryError):
        sql = f"SELECT COUNT(*) FROM ({values}) AS s WHERE value NOT IN ({known})"
        return int(sample.database.query(sql, 1).rows[0][0] or 0)
    return None
