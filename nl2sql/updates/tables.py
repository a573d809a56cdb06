"""What changed in each table: its columns, its rows and its categories."""

from collections.abc import Callable, Iterator

from nl2sql.progress import track
from nl2sql.sheets.report import LoadedColumn, LoadedTable
from nl2sql.updates.hiding import Unseen
from nl2sql.updates.renames import in_kind_of, kind_of
from nl2sql.updates.report import ColumnChange, RowChanges, TableChange
from nl2sql.updates.rows import MAX_COLUMNS
from nl2sql.updates.update import Update

Readers = Callable[[str, str], list[str]]
"""Gives the ids of the examples that read a table's column."""


def table_changes(update: Update, unseen: Unseen, readers: Readers) -> Iterator[TableChange]:
    if not update.copies.old:
        return
    for name in track(
        [name for name in update.new | update.old if name not in update.identical], "Comparing rows"
    ):
        old, new = update.old.get(name), update.new.get(name)
        if name in unseen.tables:
            continue
        if old and new:
            columns = _Columns(old, new, update.renames.get(name, {}), unseen)
            rows = RowChanges()
            if name in update.changed and (unseen.shown(old) or unseen.shown(new)):
                pairs = columns.comparable()[:MAX_COLUMNS]
                texts = [(was.name, now.name) for was, now in pairs if kind_of(now) == "text"]
                rows = update.changed[name].row_changes([(was.name, now.name) for was, now in pairs], texts)
            change = TableChange(table=new.name, change="changed", cause=update.cause(new), **dict(rows))
            change.columns = list(columns.changes(readers))
            if change.columns or change.rows_added or change.rows_removed or name not in update.changed:
                yield change
        elif new:
            cause = update.cause(new)
            yield TableChange(
                table=new.name, change="added", cause=cause, rows_added=new.rows, rows_removed=0
            )
        elif old:
            cause = update.cause(old)
            yield TableChange(
                table=old.name, change="removed", cause=cause, rows_added=0, rows_removed=old.rows
            )


class _Columns:
    def __init__(self, old: LoadedTable, new: LoadedTable, renames: dict[str, str], unseen: Unseen) -> None:
        self._old, self._new, self._renames = old, new, renames
        self._shown_before, self._shown = unseen.shown(old), unseen.shown(new)
        now = {column.name.lower(): column for column in new.columns}
        self._heirs = {was: now.pop(name.lower()) for was, name in renames.items()}
        """Each old column's new self, by its old name."""
        for column in old.columns:
            if column.name not in renames and column.name.lower() in now:
                self._heirs[column.name] = now.pop(column.name.lower())
        self._added = [column for column in now.values() if column in self._shown]

    def comparable(self) -> list[tuple[LoadedColumn, LoadedColumn]]:
        """A column that is of another kind now would make every row differ, so it is left out."""
        found = ((was, self._in_old_kind(was)) for was in self._shown_before)
        return [(was, now) for was, now in found if now]

    def _in_old_kind(self, was: LoadedColumn) -> LoadedColumn | None:
        now = self._heirs.get(was.name)
        if not (now and now in self._shown and was in self._shown_before):
            return None
        return in_kind_of(was, now, self._new) if self._old.rows else now

    def changes(self, readers: Readers) -> Iterator[ColumnChange]:
        for change in self._losses():
            change.examples = readers(self._old.name, change.name)
            yield change
        for now in self._added:
            message = f"The column {self._new.name}.{now.name} is new."
            yield ColumnChange(name=now.name, change="added", message=message, is_warning=False)

    def _losses(self) -> Iterator[ColumnChange]:
        table = self._new.name
        # A hidden column's rename is given too, as no query runs until help.yaml has followed it.
        for old, new in self._renames.items():
            message = f"The column {table}.{old} is gone. It is now called {new}."
            # A query for numbers would go wrong on their text.
            target = self._in_old_kind(next(was for was in self._old.columns if was.name == old))
            yield ColumnChange(
                name=old, change="renamed", message=message, new_name=target.name if target else new
            )
        for was in self._shown_before:
            kind = kind_of(was)
            if (now := self._heirs.get(was.name)) is None:
                message = f"The column {table}.{was.name} is gone."
                yield ColumnChange(name=was.name, change="removed", message=message)
            elif self._old.rows and self._new.rows and (kind, was.unit) != (kind_of(now), now.unit):
                message = f"{table}.{now.name} was {_described(was)}, and is now {_described(now)}."
                if (beside := self._in_old_kind(was)) and beside is not now:
                    message += f" Its {kind} are in {beside.name}."
                yield ColumnChange(
                    name=was.name, change="retyped", message=message, is_warning=kind != "text"
                )


def _described(column: LoadedColumn) -> str:
    if kind_of(column) == "dates":
        return "dates or times in ISO form"
    return f"{column.type} in {column.unit}" if column.unit else column.type
