"""What a column really holds, looked up to mend or check a query."""

import math
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

from nl2sql.catalog.database import Database
from nl2sql.engines.base import Row
from nl2sql.errors import QueryError, TimeLimitError, closest
from nl2sql.sql.tables import ColumnRef
from nl2sql.sql.text import quote_name, quote_string
from nl2sql.words import bare

_LIST_MARK = re.compile(r"\s*[/,;|]\s*")


class Probes:
    """Made afresh for each question, as it remembers what it has read."""

    def __init__(self, database: Database, seconds: float = math.inf) -> None:
        """All of its looking up together may take `seconds`."""
        self._database = database
        self.ran_out_of_time = False
        self._seconds = seconds
        self._texts: dict[ColumnRef, list[str]] = {}
        self._probed: dict[str, list[Row] | None] = {}

    def rows(self, sql: str, max_rows: int = 100) -> list[Row] | None:
        """The rows of a query that only serves a check, or `None` if it cannot be run."""
        if sql not in self._probed:
            self._probed[sql] = None
            with self._looking():
                self._probed[sql] = self._database.query(sql, max_rows, self._time_left()).rows
        return self._probed[sql]

    def texts(self, ref: ColumnRef) -> list[str]:
        """Its distinct short texts. A long table is only sampled."""
        if ref not in self._texts:
            self._texts[ref] = []
            with self._looking():
                self._time_left()
                self._texts[ref] = list(self._database.short_texts(ref))
        return self._texts[ref]

    def _time_left(self) -> float:
        if self._seconds <= 0:
            raise TimeLimitError
        return self._seconds

    @contextmanager
    def _looking(self) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        except QueryError as error:
            self.ran_out_of_time |= isinstance(error, TimeLimitError)
        self._seconds -= time.monotonic() - started

    def lacks(self, ref: ColumnRef, text: str) -> bool:
        table, column = quote_name(ref.table), quote_name(ref.column)
        return self.rows(f"SELECT 1 FROM {table} WHERE {column} = {quote_string(text)} LIMIT 1") == []

    def spellings(self, ref: ColumnRef, text: str) -> list[str]:
        """Its other values that differ from `text` only in case, accents, spaces and punctuation."""
        wanted = bare(text)
        return [held for held in self.texts(ref) if held != text and bare(held) == wanted]

    def listings(self, ref: ColumnRef, text: str) -> list[str]:
        """Its values that list `text` among others, as `US/UK` does `UK`."""
        wanted = bare(text)
        lists = ((held, _LIST_MARK.split(held)) for held in self.texts(ref))
        return [held for held, items in lists if len(items) > 1 and wanted in map(bare, items)]

    def nearest(self, ref: ColumnRef, text: str, cutoff: int = 0) -> list[str]:
        return closest(text, self.texts(ref), cutoff=cutoff)
