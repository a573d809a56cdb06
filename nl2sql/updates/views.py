"""Either copy as a `Database`, though help.yaml may name columns that only the other has."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from nl2sql.catalog.database import Database
from nl2sql.documents import look_up
from nl2sql.engines.base import Engine
from nl2sql.engines.opening import open_engine
from nl2sql.errors import InputError
from nl2sql.help import ColumnHelp, Help, TableHelp
from nl2sql.updates.hiding import Unseen
from nl2sql.updates.update import Update


class _View(Database):
    def __init__(self, engine: Engine, notes: Help, unseen: Unseen) -> None:
        super().__init__(engine, None)
        self._notes = Help()
        for table in engine.tables():
            name, written = table.name.lower(), notes.table(table.name).columns.items()
            columns = {
                key.lower(): own for key, own in written if bool(own.expression) != bool(table.column(key))
            }
            for key in filter(table.column, unseen.columns[name]):
                columns[key] = columns.get(key, ColumnHelp()).model_copy(update={"hidden": True})
            if columns or name in unseen.tables:
                self._notes.tables[name] = TableHelp(columns=columns, hidden=name in unseen.tables)

    def written_help(self) -> Help:
        return self._notes


def followed(notes: Help, update: Update) -> Help:
    """With each renamed column's entry under its new name, so that its plain name still works."""
    tables = {}
    for name, table in notes.tables.items():
        renames = update.renames.get(name.lower(), {})
        columns = {look_up(renames, key) or key: entry for key, entry in table.columns.items()}
        tables[name] = table.model_copy(update={"columns": columns})
    return notes.model_copy(update={"tables": tables})


@contextmanager
def view_of(path: Path, notes: Help, unseen: Unseen, query_seconds: float) -> Iterator[Database]:
    with closing(open_engine(str(path), query_seconds)) as engine:
        view = _View(engine, notes, unseen)
        try:
            view.schema()
        except InputError:  # An expression reads what this copy lacks.
            view = _View(engine, Help(), unseen)
        yield view
