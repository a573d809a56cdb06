"""SQLite's SQL."""

import re

from nl2sql.sql.dialect import Dialect


class SQLiteDialect(Dialect):
    name, grammar = "SQLite", "sqlite"
    has_booleans = has_strict_types = False
    allows_ungrouped_columns = sees_later_ctes = like_ignores_case = True
    whole_type, fraction_type = "INTEGER", "REAL"
    null_safe_equality = "IS"
    row_columns = ("rowid", "oid", "_rowid_")
    bypassing_functions = re.compile(r"pragma_.*|sqlite_(dbpage|stmt)|dbstat")

    def sorts_missing_first(self, *, descending: bool) -> bool:
        return not descending

    def row_identity(self, table: str) -> str:
        return f"{table}.rowid"

    def day_of(self, sql: str) -> str:
        return f"SUBSTR({sql}, 1, 10)"

    def is_text(self, sql: str) -> str:
        return f"typeof({sql}) = 'text'"

    def count_where(self, test: str) -> str:
        return f"SUM({test})"

    def has_digit(self, sql: str) -> str:
        return f"{sql} GLOB '*[0-9]*'"

    def to_number(self, sql: str) -> str:
        return f"CAST({sql} AS REAL)"

    def number_after(self, sql: str, label: str, *, is_fraction: bool) -> str:
        rest = f"SUBSTR({sql}, INSTR({sql}, '{label}') + {len(label)})"
        cast = f"CAST({rest} AS {'REAL' if is_fraction else 'INTEGER'})"
        return f"CASE WHEN {sql} GLOB '*{label}[0-9]*' THEN {cast} END"

    def to_date(self, sql: str, layout: str) -> str:
        # printf takes the number that a text starts with.
        second = f"SUBSTR({sql}, INSTR({sql}, '{layout[2]}') + 1)"
        third = f"SUBSTR({second}, INSTR({second}, '{layout[2]}') + 1)"
        parts = dict(zip(layout[1::3], (sql, second, third), strict=True))
        return f"DATE(PRINTF('%04d-%02d-%02d', {parts['Y']}, {parts['m']}, {parts['d']}))"

    def median(self, sql: str) -> str:
        return f"MEDIAN({sql})"

    def month(self, sql: str, column_type: str) -> str:
        return f"strftime('%Y-%m', {sql})"

    def year(self, sql: str, column_type: str, example: str) -> tuple[str, str | int]:
        return f"strftime('%Y', {sql})", example


SQLITE = SQLiteDialect()
