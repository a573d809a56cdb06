"""What the data really holds, looked up to mend or check a query. All of it shares one budget of time."""

import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from nl2sql.catalog.database import MAX_VALUE_LENGTH, MAX_VALUES_PER_COLUMN, Database
from nl2sql.catalog.spellings import Spellings
from nl2sql.engines.base import SAMPLED_ROWS, Cell, Digest, Result, Row
from nl2sql.errors import QueryError, TimeLimitError, closest
from nl2sql.sql.parsed import Condition
from nl2sql.sql.tables import ColumnRef
from nl2sql.sql.text import quote_name, quote_string

# No check reads more rows or distinct values than this into memory.
MAX_READ = 500_000
_FIRST_VALUES = 200
# Of a long list of values that a column lacks, only so many get the slow search for what was meant.
_MAX_SEARCHES = 5
_AT_ONCE = 500


class Probes:
    """Made afresh for each question, as it remembers what it has read."""

    def __init__(self, database: Database, seconds: float = math.inf) -> None:
        self._database, self.seconds_left = database, seconds
        self.saw_only_part = False
        """Whether a check had more to read than `MAX_READ`."""
        self.failures: list[QueryError] = []
        self._results: dict[tuple[str, int], Result | None] = {}
        self._lacks: dict[tuple[ColumnRef, str], bool] = {}
        self._spellings: dict[ColumnRef, Spellings] = {}
        self._searches = Counter[ColumnRef]()

    @property
    def ran_out_of_time(self) -> bool:
        return any(isinstance(error, TimeLimitError) for error in self.failures)

    def result(self, sql: str, max_rows: int = 100) -> Result | None:
        """That of a query that only serves a check, or `None` if it cannot be run."""
        if (sql, max_rows) not in self._results:
            self._results[sql, max_rows] = None
            with self._looking():
                self._results[sql, max_rows] = self._database.query(sql, max_rows, self._time_left())
        return self._results[sql, max_rows]

    def rows(self, sql: str, max_rows: int = 100) -> list[Row] | None:
        result = self.result(sql, max_rows)
        return result.rows if result else None

    def all_rows(self, sql: str) -> list[Row] | None:
        result = self.result(sql, MAX_READ)
        self.saw_only_part |= bool(result and result.truncated)
        return result.rows if result else None

    def counts(self, sql: str) -> list[int] | None:
        """The one row of a query that counts."""
        rows = self.rows(sql, 1)
        return [int(cell or 0) for cell in rows[0]] if rows else None

    def digest(self, sql: str, *, ordered: bool) -> Digest | None:
        with self._looking():
            return self._database.digest(sql, ordered=ordered, seconds=self._time_left())
        return None

    def _time_left(self) -> float:
        if self.seconds_left <= 0:
            raise TimeLimitError
        return self.seconds_left

    @contextmanager
    def _looking(self) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        except QueryError as error:
            self.failures.append(error)
        self.seconds_left -= time.monotonic() - started

    def first_values(self, ref: ColumnRef) -> list[Cell]:
        """Enough to tell what kind of thing it holds."""
        table, column = quote_name(ref.table), quote_name(ref.column)
        sql = f"SELECT {column} FROM {table} WHERE {column} IS NOT NULL LIMIT {_FIRST_VALUES}"
        return [value for [value] in self.rows(sql, _FIRST_VALUES) or []]

    def has_gaps(self, ref: ColumnRef) -> bool:
        """Also if that cannot be found out."""
        sql = f"SELECT 1 FROM {quote_name(ref.table)} WHERE {quote_name(ref.column)} IS NULL LIMIT 1"
        return self.rows(sql, 1) != []

    def texts(self, ref: ColumnRef) -> list[str]:
        """Its distinct short texts, to suggest one. A long table is only sampled."""
        sample = (
            f"(SELECT {quote_name(ref.column)} FROM {quote_name(ref.table)} LIMIT {SAMPLED_ROWS}) AS sample"
        )
        rows = self._may_hold_text(ref) and self.rows(self._texts_in(sample, ref), MAX_VALUES_PER_COLUMN)
        return [str(text) for [text] in rows or []]

    def every_text(self, ref: ColumnRef) -> list[str]:
        """Its distinct short texts, from all of its rows."""
        rows = self._may_hold_text(ref) and self.all_rows(self._texts_in(quote_name(ref.table), ref))
        return [str(text) for [text] in rows or []]

    def _texts_in(self, source: str, ref: ColumnRef) -> str:
        column = quote_name(ref.column)
        text = f"CAST({column} AS TEXT)"
        wanted = f"{self._database.dialect.is_text(column)} AND length({text}) <= {MAX_VALUE_LENGTH}"
        return f"SELECT DISTINCT {text} FROM {source} WHERE {wanted}"

    def _may_hold_text(self, ref: ColumnRef) -> bool:
        dialect, table = self._database.dialect, self._database.schema().table(ref.table)
        column = table and table.column(ref.column)
        if not (dialect.has_strict_types and column):
            return True
        return not dialect.is_compound(column.type) and all(
            isinstance(v, str) for v in self.first_values(ref)
        )

    def look_for_values(self, conditions: Sequence[Condition]) -> None:
        """Make `lacks` ready for all the texts of a long `IN` list, in one reading of each column."""
        matches = [c for c in conditions if c.is_text_match]
        for ref in filter(None, dict.fromkeys(match.ref for match in matches)):
            self._look_for(ref, [match.text for match in matches if match.ref == ref])

    def _look_for(self, ref: ColumnRef, texts: Sequence[str]) -> None:
        table, column = quote_name(ref.table), quote_name(ref.column)
        new = [text for text in dict.fromkeys(texts) if (ref, text) not in self._lacks]
        for some in (new[start : start + _AT_ONCE] for start in range(0, len(new), _AT_ONCE)):
            quoted = list(map(quote_string, some))
            found = f"SELECT DISTINCT {column} FROM {table} WHERE {column} IN ({', '.join(quoted)})"
            counts = ", ".join(f"COUNT(CASE WHEN {column} = {one} THEN 1 END)" for one in quoted)
            held = self.counts(f"SELECT {counts} FROM ({found} LIMIT {len(some)}) AS found")
            self._lacks |= {(ref, text): bool(held and not held[n]) for n, text in enumerate(some)}

    def lacks(self, ref: ColumnRef, text: str) -> bool:
        self._look_for(ref, [text])
        return self._lacks[ref, text]

    def spellings(self, ref: ColumnRef, text: str) -> list[str]:
        """Its other values that differ from `text` only in case, accents, spaces and punctuation."""
        return self._spellings_of(ref).others(text)

    def listings(self, ref: ColumnRef, text: str) -> list[str]:
        """Its values that list `text` among others, as `US/UK` does `UK`."""
        return self._spellings_of(ref).lists_with(text)

    def _spellings_of(self, ref: ColumnRef) -> Spellings:
        if ref not in self._spellings:
            texts = self.every_text(ref)
            with self._looking():
                self._spellings[ref] = Spellings(texts)
        return self._spellings[ref]

    def nearest(self, ref: ColumnRef, text: str, cutoff: int = 0) -> list[str]:
        if self._searches[ref] == _MAX_SEARCHES:
            return []
        texts = self.texts(ref)
        self._searches[ref] += len(texts) == MAX_VALUES_PER_COLUMN
        with self._looking():
            self._time_left()
            return closest(text, texts, cutoff=cutoff)
        return []
