"""Examples that would put hidden names or values into a prompt."""

import re

from sqlglot import exp

from nl2sql.databases.plain.database import PlainDatabase
from nl2sql.databases.reading import Reading
from nl2sql.examples.example import Example
from nl2sql.trace import QUERY, Step


def is_withheld(example: Example, database: PlainDatabase) -> bool:
    if not (example.is_own and any(table.hides for table in database.written_help().tables.values())):
        return False
    trace = example.trace
    return any(_reveals(step, database, has_answer=bool(trace.answer)) for step in trace.steps)


def _reveals(step: Step, database: PlainDatabase, *, has_answer: bool) -> bool:
    layout, text = database.layout(), f"{step.thought}\n{step.observation}"
    if step.action == QUERY:
        reading = Reading(step.input, database.engine.tables())
        tables = [table.name for table in reading.tree.find_all(exp.Table)]
        places = [(table, "") for table in tables] + [(p.table, p.column) for p in reading.places()]
        stars = (star for star in reading.tree.find_all(exp.Star) if not isinstance(star.parent, exp.Count))
        shows_whole_rows = (step.observation or has_answer) and any(stars)
        if (
            not tables
            or layout.hides_any(places)
            or (shows_whole_rows and any(map(layout.hidden_in, tables)))
        ):
            return True
    else:
        text += f"\n{step.input}"
        tables = [table for table in layout.hidden_columns if _holds(step.input, table)]
    names = [*layout.hidden_tables, *(column for table in tables for column in layout.hidden_in(table))]
    return any(_holds(text, name) for name in names)


def _holds(text: str, name: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text, re.IGNORECASE) is not None
