"""Whether a run's record may hold what help.yaml hides today."""

from collections.abc import Iterable, Mapping, Set
from typing import Literal

from nl2sql.catalog.database import Database
from nl2sql.catalog.hidden_reads import reads_hidden
from nl2sql.examples.withholding import is_withheld
from nl2sql.runlog.record import Run
from nl2sql.trace import QUERY, Step
from nl2sql.words import has_word

Held = Literal["result", "working"]
"""Where the values may be: anywhere, or only in what the model was shown on its way to the result."""


def held_by(run: Run, database: Database, former_names: Iterable[str] = ()) -> Held | None:
    """`former_names` has each `table.column` that a hidden column may have gone by before a rename."""
    schema, notes = database.schema(), database.written_help()
    tables = schema.hidden_tables
    columns = {
        name.lower(): table.hidden_names() | schema.hidden_in(name)
        for name, table in notes.tables.items()
        if table.hides
    }
    for table_name, _, column in (name.rpartition(".") for name in former_names):
        # One that is still there was not renamed, but shown again.
        if (table := schema.table(table_name)) is None or not table.column(column):
            columns.setdefault(table_name, set()).add(column)
    # A follow-up or a correction quotes the answer before it, and a reading may be drawn from any column.
    queries = [run.sql, *([run.earlier.sql, run.earlier.first_sql] if run.earlier else [])]
    queries += [other.sql for other in run.alternatives]
    if any(sql and reads_hidden(sql, schema.dialect, tables, columns) for sql in queries):
        return "result"

    # A whole schema that describes a table as it is seen today shows that the run saw no more of it.
    prompt = "\n".join(part.text for part in run.prompt)
    for name in list(columns):
        if (table := schema.table(name)) and not run.given_tables and f"\n{table.describe()}" in prompt:
            del columns[name]

    def reads(step: Step) -> bool:
        if step.action != QUERY:
            return step.action == "help" and (
                _names_table(step.input, tables) or _names_column(step.input, columns)
            )
        # The answer's own `*` was judged above, by the columns that it stood for.
        by_name_only = step.failed or step.input == run.written_sql
        return reads_hidden(step.input, schema.dialect, tables, columns, by_name_only=by_name_only)

    said = [run.reason or "", *(finding.message for finding in run.findings if finding.code != "caveat")]
    if any(map(reads, run.steps)) or any(_names_column(text, columns) for text in said):
        return "result"
    if prompt:
        working = "\n".join([prompt, *(f"{step.input} {step.observation}" for step in run.steps)])
        if _names_table(working, [*tables, *columns]):
            return "working"
    used = [*run.examples, *filter(None, [run.rests_on])]
    return "working" if any(is_withheld(example, database) for example in used) else None


def _names_table(text: str, tables: Iterable[str]) -> bool:
    return any(has_word(text, table) for table in tables)


def _names_column(text: str, columns: Mapping[str, Set[str]]) -> bool:
    return any(has_word(text, table) and has_word(text, name) for table in columns for name in columns[table])
