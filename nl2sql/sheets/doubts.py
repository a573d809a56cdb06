"""What the load had to say of a table, repeated with the answers that it could affect."""

from nl2sql.agent.transcript import Candidate
from nl2sql.catalog.schema import Schema
from nl2sql.findings import Finding
from nl2sql.sheets.report import Loaded
from nl2sql.sql.text import words_in


def on_answer(chosen: Candidate, schema: Schema, loaded: Loaded) -> list[Finding]:
    named = words_in(chosen.result.sql)
    return [
        Finding.warning("totals_row", f"{table.name} seems to hold a totals row, which would double a sum.")
        for table in loaded.sheets
        if table.totals_rows and table.name.lower() in named
    ]
