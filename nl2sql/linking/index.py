"""The database's values, as `embeddings.db` holds them."""

import json
from collections import defaultdict
from collections.abc import Iterable

from nl2sql.index_file import IndexConnection
from nl2sql.linking.values import Value, link_values, mask
from nl2sql.sql.tables import ColumnRef


class ValueIndex:
    def __init__(self, connection: IndexConnection) -> None:
        self._db = connection

    def replace(self, values: Iterable[tuple[str, Value]]) -> None:
        self._db.execute("DELETE FROM known_values")
        rows = ((key, value.table, value.column, value.text) for key, value in values)
        self._db.executemany("INSERT INTO known_values VALUES (?, ?, ?, ?)", rows)
        counts = self._db.execute("SELECT table_name, column_name, count(*) FROM known_values GROUP BY 1, 2")
        self._db.set_fact("value counts", json.dumps(list(counts)))

    def look_up(self, keys: list[str]) -> dict[str, list[Value]]:
        found = defaultdict(list)
        sql = "SELECT * FROM known_values WHERE key IN (SELECT value FROM json_each(?)) ORDER BY rowid"
        for key, *value in self._db.execute(sql, (json.dumps(keys),)):
            found[key].append(Value(*value))
        return found

    def holding(self, key: str, ref: ColumnRef | None = None) -> list[Value]:
        """The first few values that have these words among their own."""
        column = "AND table_name = ?2 AND column_name = ?3" if ref else ""
        sql = f"""SELECT table_name, column_name, text FROM known_values
            WHERE instr(key, ?1) AND instr(' ' || key || ' ', ' ' || ?1 || ' ') {column} LIMIT 200"""
        return [Value(*row) for row in self._db.execute(sql, (key, ref.table, ref.column) if ref else (key,))]

    def keys_starting(self, start: str) -> list[str]:
        sql = "SELECT DISTINCT key FROM known_values WHERE key >= ?1 AND key < ?1 || char(1114111)"
        return self._db.column(sql, start)

    def value_counts(self) -> dict[ColumnRef, int]:
        counts = json.loads(self._db.fact("value counts") or "[]")
        return {ColumnRef(table, column): count for table, column, count in counts}

    def masked(self, question: str) -> str:
        return mask(question, link_values(question, self.look_up))
