"""A `Database` over an engine. The rest of nl2sql reads the rows through it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from nl2sql.databases.base import Cursor, Database, Table, query
from nl2sql.databases.plain.building import build_layout
from nl2sql.databases.plain.layout import Layout
from nl2sql.databases.plain.rewriting import start
from nl2sql.databases.values import SAMPLED_ROWS
from nl2sql.help import HELP_FILE, Help, load_help
from nl2sql.sqltext import quote_name


class PlainDatabase:
    def __init__(self, engine: Database, root: Path | None) -> None:
        self.engine = engine
        self.dialect = engine.dialect
        self._root = root
        self._read: tuple[tuple[int, ...], Help] | None = None
        self._built: tuple[object, Layout] | None = None

    def written_help(self) -> Help:
        """help.yaml as it stands. This needs no database, which may be out of reach."""
        stamp = self._help_stamp()
        if self._read is None or self._read[0] != stamp:
            self._read = stamp, load_help(self._root) if self._root else Help()
        return self._read[1]

    def layout(self) -> Layout:
        """Built again whenever the schema or help.yaml has changed."""
        sources = self.engine.tables(), self.written_help()
        if self._built is None or self._built[0] != sources:
            self._built = sources, build_layout(self.engine, sources[1])
        return self._built[1]

    def _help_stamp(self) -> tuple[int, ...]:
        if not self._root or not (self._root / HELP_FILE).exists():
            return ()
        status = (self._root / HELP_FILE).stat()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def tables(self) -> list[Table]:
        return self.layout().tables

    def execute(
        self, sql: str, shown: Sequence[Table] | None = None, *, seconds: float | None = None
    ) -> Cursor:
        return start(self.engine, self.layout(), sql, seconds)

    def short_texts(self, table: str, column: str, max_length: int, max_count: int) -> Iterator[str]:
        owner = self.layout().table(table)
        found = owner and owner.column(column)
        if found and not found.expression:
            return self.engine.short_texts(table, found.real_name or found.name, max_length, max_count)
        sample = f"SELECT {quote_name(column)} FROM {quote_name(table)} LIMIT {SAMPLED_ROWS}"
        rows = query(self, f"SELECT DISTINCT * FROM ({sample}) AS sample", max_count).rows
        return (value for [value] in rows if isinstance(value, str) and len(value) <= max_length)

    def drawn_from(self, table: str) -> frozenset[tuple[str, str]]:
        return self.engine.drawn_from(table)

    def fingerprint(self) -> str:
        return self.engine.fingerprint()

    def is_small(self) -> bool:
        return self.engine.is_small()

    def close(self) -> None:
        self.engine.close()
