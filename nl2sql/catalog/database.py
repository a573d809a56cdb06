"""An engine with help.yaml laid over it. The rest of nl2sql reads the user's data only through this."""

from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from nl2sql.catalog.overlay import build_schema
from nl2sql.catalog.real_names import start
from nl2sql.catalog.removed import read_removed
from nl2sql.catalog.schema import Schema
from nl2sql.engines.base import SAMPLED_ROWS, Cursor, Digest, Engine, Result
from nl2sql.help import HELP_FILE, Help, load_help
from nl2sql.sql.tables import ColumnRef
from nl2sql.sql.text import quote_name

MAX_VALUE_LENGTH = 80
MAX_VALUES_PER_COLUMN = 20_000


class Database:
    def __init__(self, engine: Engine, root: Path | None, require: Callable[[], None] = lambda: None) -> None:
        """`require` is called before each use, and may say better than the engine why there is no data."""
        self.engine, self.dialect = engine, engine.dialect
        self._root, self._require = root, require
        self._read: tuple[tuple[int, ...], Help] | None = None
        self._built: tuple[object, Schema] | None = None

    def written_help(self) -> Help:
        """help.yaml as it stands. This needs no database, which may be out of reach."""
        stamp = self._help_stamp()
        if self._read is None or self._read[0] != stamp:
            self._read = stamp, load_help(self._root) if self._root else Help()
        return self._read[1]

    def schema(self) -> Schema:
        """Built again whenever the schema or help.yaml has changed."""
        self._require()
        sources = self.engine.tables(), self.written_help()
        built = self._built[1] if self._built and self._built[0] == sources else None
        # Equal sources are kept too: the very same objects are then compared at once, not table by table.
        self._built = sources, built or build_schema(self.engine, sources[1], read_removed(self._root))
        return self._built[1]

    def _help_stamp(self) -> tuple[int, ...]:
        if not self._root or not (self._root / HELP_FILE).exists():
            return ()
        status = (self._root / HELP_FILE).stat()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def fingerprint(self) -> str:
        self._require()
        return self.engine.fingerprint()

    def has_fingerprint(self, recorded: str | None) -> bool:
        # The first release took only the start of PostgreSQL's fingerprint, that of the schema.
        return self.fingerprint().startswith(recorded or "?")

    def is_small(self) -> bool:
        return self.engine.is_small()

    def execute(self, sql: str, *, seconds: float | None = None) -> Cursor:
        return start(self.engine, self.schema(), sql, seconds)

    def query(self, sql: str, max_rows: int, seconds: float | None = None) -> Result:
        return self.execute(sql, seconds=seconds).fetch(max_rows)

    def digest(self, sql: str, *, ordered: bool, seconds: float | None = None) -> Digest:
        """Of every row that a query gives."""
        with closing(self.execute(sql, seconds=seconds).rows) as rows:
            return Digest.of(rows, ordered=ordered)

    def short_texts(self, ref: ColumnRef) -> Iterator[str]:
        """A column's distinct texts that are short enough to be named in a question."""
        owner = self.schema().table(ref.table)
        found = owner and owner.column(ref.column)
        if found and not found.expression:
            real_name = found.real_name or found.name
            return self.engine.short_texts(ref.table, real_name, MAX_VALUE_LENGTH, MAX_VALUES_PER_COLUMN)
        sample = f"SELECT {quote_name(ref.column)} FROM {quote_name(ref.table)} LIMIT {SAMPLED_ROWS}"
        rows = self.query(f"SELECT DISTINCT * FROM ({sample}) AS sample", MAX_VALUES_PER_COLUMN).rows
        return (value for [value] in rows if isinstance(value, str) and len(value) <= MAX_VALUE_LENGTH)
