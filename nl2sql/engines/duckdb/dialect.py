"""DuckDB's SQL."""

import re

from nl2sql.engines.duckdb.shorthands import written_out
from nl2sql.sql.dialect import Dialect
from nl2sql.sql.text import tokens

_COMPOUND = re.compile(r"(?i).*\]|(struct|map|union|json|variant|geometry)\b.*")
_DATED = re.compile(r"(?i)date|timestamp")
_EXAMPLE_CHANGES = {
    "sailed_on TEXT": "sailed_on DATE",
    "fare REAL": "fare DOUBLE",
    " TEXT": " VARCHAR",
    "strftime('%Y', sailed_on) = '2024'": "year(sailed_on) = 2024",
    "CAST reads the digits at the start of a text": "regexp_extract takes what the pattern's brackets match",
    "SUBSTR(remarks, INSTR(remarks, 'crew of ') + 8)": "regexp_extract(remarks, 'crew of ([0-9]+)', 1)",
    "remarks LIKE": "remarks ILIKE",
    "GROUP BY ferries.ferry_id": "GROUP BY ferries.ferry_id, ferries.ferry_name",
    '"COUNT(*)"': '"count_star()"',
    '"MAX(fare)"': '"max(fare)"',
}


class DuckDBDialect(Dialect):
    name, grammar = "DuckDB", "duckdb"
    has_booleans = has_strict_types = True
    allows_ungrouped_columns = sees_later_ctes = like_ignores_case = False
    whole_type, fraction_type = "BIGINT", "DOUBLE"
    whole_division = "//"
    null_safe_equality = "IS NOT DISTINCT FROM"
    row_columns = ("rowid",)
    # These take SQL as text. The engine itself refuses the functions that give tables.
    bypassing_functions = re.compile(
        r"json_serialize_\w+|json_execute\w+|pg_\w+|\w+_description|get_block_size"
    )
    example_changes = _EXAMPLE_CHANGES

    def sorts_missing_first(self, *, descending: bool) -> bool:
        return False

    def in_standard_sql(self, sql: str) -> str:
        return written_out(sql, self)

    def obscures_names(self, sql: str) -> bool:
        return any(token[0].upper() in ("DESCRIBE", "SUMMARIZE", "SHOW", "TABLE") for token in tokens(sql))

    def is_compound(self, column_type: str) -> bool:
        return _COMPOUND.fullmatch(column_type) is not None

    def comparable(self, sql: str) -> str:
        return f"CAST({sql} AS TEXT)"

    def row_identity(self, table: str) -> str:
        return f"{table}.rowid"

    def day_of(self, sql: str) -> str:
        return f"CAST({sql} AS DATE)"

    def is_text(self, sql: str) -> str:
        return f"{sql} IS NOT NULL"

    def count_where(self, test: str) -> str:
        return f"COUNT(*) FILTER (WHERE {test})"

    def has_digit(self, sql: str) -> str:
        return f"{sql} GLOB '*[0-9]*'"

    def to_number(self, sql: str) -> str:
        return f"CAST(NULLIF({sql}, '') AS DOUBLE)"

    def number_after(self, sql: str, label: str, *, is_fraction: bool) -> str:
        digits = "[0-9]+(?:[.][0-9]+)?" if is_fraction else "[0-9]+"
        found = f"NULLIF(regexp_extract({sql}, '{label}({digits})', 1), '')"
        return f"CAST({found} AS {self.fraction_type if is_fraction else self.whole_type})"

    def to_date(self, sql: str, layout: str) -> str:
        return f"CAST(strptime({sql}, '{layout}') AS DATE)"

    def median(self, sql: str) -> str:
        return f"MEDIAN({sql})"

    def month(self, sql: str, column_type: str) -> str:
        return f"strftime({sql}, '%Y-%m')" if _DATED.match(column_type) else f"SUBSTR({sql}, 1, 7)"

    def year(self, sql: str, column_type: str, example: str) -> tuple[str, str | int]:
        return (
            (f"year({sql})", int(example)) if _DATED.match(column_type) else (f"SUBSTR({sql}, 1, 4)", example)
        )


DUCKDB = DuckDBDialect()
