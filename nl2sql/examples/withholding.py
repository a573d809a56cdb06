"""Examples that would put hidden names or values into a prompt."""

from sqlglot import exp

from nl2sql.catalog.database import Database
from nl2sql.examples.example import Example
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.trace import QUERY, Step
from nl2sql.words import has_word


def is_withheld(example: Example, database: Database) -> bool:
    if not (example.is_own and any(table.hides for table in database.written_help().tables.values())):
        return False
    trace = example.trace
    return any(_reveals(step, database, has_answer=bool(trace.answer)) for step in trace.steps)


def _reveals(step: Step, database: Database, *, has_answer: bool) -> bool:
    schema, text = database.schema(), f"{step.thought}\n{step.observation}"
    if step.action == QUERY:
        parsed = ParsedQuery(step.input, database.engine.tables(), database.dialect)
        tables = [table.name for table in parsed.tree.find_all(exp.Table)]
        refs = [(table, "") for table in tables] + [(p.table, p.column) for p in parsed.columns()]
        stars = (star for star in parsed.tree.find_all(exp.Star) if not isinstance(star.parent, exp.Count))
        shows_whole_rows = (step.observation or has_answer) and any(stars)
        if not tables or schema.hides_any(refs) or (shows_whole_rows and any(map(schema.hidden_in, tables))):
            return True
    else:
        text += f"\n{step.input}"
        tables = [table for table in schema.hidden_columns if has_word(step.input, table)]
    names = [*schema.hidden_tables, *(column for table in tables for column in schema.hidden_in(table))]
    return any(has_word(text, name) for name in names)
