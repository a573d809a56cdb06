"""PostgreSQL's SQL."""

import re

from nl2sql.sql.dialect import Dialect
from nl2sql.sql.text import display_name, quote_name, tokens

_UNSORTABLE = re.compile(r"(json|xml|point|line|lseg|box|path|polygon|circle)\b")
_COMPOUND = re.compile(r".*\[\]|(jsonb?|xml|money|point|line|lseg|box|path|polygon|circle|geo\w+)\b.*")
_EXAMPLE_CHANGES = {
    "sailed_on TEXT": "sailed_on DATE",
    "outcome TEXT. Most": "outcome text. Most",
    "strftime('%Y', sailed_on) = '2024'": "EXTRACT(YEAR FROM sailed_on) = 2024",
    "CAST reads the digits at the start of a text": "SUBSTRING takes what the pattern's brackets match",
    "SUBSTR(remarks, INSTR(remarks, 'crew of ') + 8)": "SUBSTRING(remarks FROM 'crew of ([0-9]+)')",
    "remarks LIKE": "remarks ILIKE",
    "AS INTEGER) DESC": "AS INTEGER) DESC NULLS LAST",
    '"COUNT(*)"': '"count"',
    '"MAX(fare)"': '"max"',
}


class PostgresDialect(Dialect):
    name, grammar = "PostgreSQL", "postgres"
    has_booleans = has_strict_types = True
    allows_ungrouped_columns = sees_later_ctes = like_ignores_case = ignores_case_of_names = False
    whole_type, fraction_type = "BIGINT", "NUMERIC"
    null_safe_equality = "IS NOT DISTINCT FROM"
    row_columns = ("tableoid", "ctid")
    # These run SQL that is given as text, or read the catalog, its statistics or the files beneath.
    bypassing_functions = re.compile(
        r"(query|table|cursor|schema|database)_to_xml.*|ts_stat|ts_rewrite|dblink.*|crosstab.*|connectby"
        r"|xpath_table|pg_(?!typeof).*|lo_.*|get_raw_page|(col|obj|shobj)_description"
    )
    example_changes = _EXAMPLE_CHANGES

    def sorts_missing_first(self, *, descending: bool) -> bool:
        return descending

    def exact_name(self, name: str) -> str:
        return display_name(name) if name.islower() else quote_name(name)

    def obscures_names(self, sql: str) -> bool:
        return any(t[0].upper() == "TABLE" or sql.startswith(('U&"', 'u&"'), t.start()) for t in tokens(sql))

    def is_compound(self, column_type: str) -> bool:
        return _COMPOUND.fullmatch(column_type) is not None

    def sortable(self, sql: str, column_type: str) -> str:
        return f"{sql}::text" if _UNSORTABLE.match(column_type) else sql

    def comparable(self, sql: str) -> str:
        return f"{sql}::text"

    def row_identity(self, table: str) -> str:
        return f"{table}.tableoid::text || {table}.ctid"

    def day_of(self, sql: str) -> str:
        return f"CAST({sql} AS DATE)"

    def is_text(self, sql: str) -> str:
        return f"{sql} IS NOT NULL"

    def count_where(self, test: str) -> str:
        return f"COUNT(*) FILTER (WHERE {test})"

    def has_digit(self, sql: str) -> str:
        return f"{sql} ~ '[0-9]'"

    def to_number(self, sql: str) -> str:
        return f"CAST(NULLIF({sql}, '') AS NUMERIC)"

    def number_after(self, sql: str, label: str, *, is_fraction: bool) -> str:
        return f"CAST(SUBSTRING({sql} FROM '{label}([0-9]+(?:[.][0-9]+)?)') AS NUMERIC)"

    def to_date(self, sql: str, layout: str) -> str:
        written = layout.replace("%Y", "YYYY").replace("%m", "MM").replace("%d", "DD")
        return f"TO_DATE({sql}, '{written}')"

    def median(self, sql: str) -> str:
        return f"PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY {sql})"

    def month(self, sql: str, column_type: str) -> str:
        return f"LEFT({sql}::text, 7)"

    def year(self, sql: str, column_type: str, example: str) -> tuple[str, str | int]:
        if column_type.startswith(("date", "timestamp")):
            return f"EXTRACT(YEAR FROM {sql})", int(example)
        return f"LEFT({sql}::text, 4)", example


POSTGRES = PostgresDialect()
