"""An example that is being written or changed, and is not stored yet."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from nl2sql.context import Context
from nl2sql.curation.checking import check_trace
from nl2sql.errors import InputError, QueryError
from nl2sql.examples.example import read_example
from nl2sql.examples.lessons import Point, lesson_in, points_of, write_lesson
from nl2sql.explaining.explanation import explain, explain_sql
from nl2sql.explaining.formats import Format
from nl2sql.explaining.labels import headings
from nl2sql.revising.edit import Edit
from nl2sql.revising.editing import edited_by_all
from nl2sql.runlog.correcting import Corrector
from nl2sql.runlog.record import Run
from nl2sql.runlog.recorder import Recorder
from nl2sql.sql.text import quote_name
from nl2sql.trace import QUERY, Step, labelled
from nl2sql.trace_file import Located, read_trace, with_fields, with_steps
from nl2sql.words import tidy_question

SOURCE = "The example"


@dataclass
class Tried:
    problems: list[str] = field(default_factory=list)
    """Why it would be refused."""
    warnings: list[str] = field(default_factory=list)
    run: Run | None = None
    """Of its last query. It is not recorded."""


@dataclass
class Amending:
    recorder: Recorder
    """One that keeps no runs."""

    @cached_property
    def _context(self) -> Context:
        return self.recorder.pipeline.context("")

    def explain(self, sql: str) -> str:
        return explain_sql(sql, self._context.glossary).text

    def headings(self, sql: str, columns: Sequence[str]) -> tuple[list[str], list[Format]]:
        parsed = self._context.schema.parse_as_meant(sql)
        return headings(parsed, columns, self._context.glossary, trusts_aliases=True)

    def lesson_in_words(self, lesson: str, sql: str) -> str:
        """Each piece of SQL in it, told as a clause of the example's query would be."""
        tables = self._context.schema.parse(sql).tables_read() if lesson else []

        def told(found: re.Match[str]) -> str:
            for table in tables:
                parsed = self._context.schema.parse(f"SELECT {found[1]} FROM {quote_name(table.name)}")
                if parsed.is_readable and parsed.columns():
                    first = explain(parsed, self._context.glossary).clauses[0].text
                    return first.replace("whether ", "the rows where ", first.startswith("whether "))
            return found[0]

        return re.sub("`([^`]+)`", told, lesson).replace("The user said:", "You said:")

    def corrector(self, sql: str) -> Corrector:
        """For the choices and values that a query's clauses have."""
        return Corrector(self.recorder, Run(status="answered", sql=sql))

    def amended(self, text: str, question: str | None, edits: Sequence[Edit]) -> str:
        """All other lines stay as they are, but for those that told of the old query's rows."""
        trace = read_trace(text, SOURCE).trace
        if question is not None and question != trace.question:
            text = with_fields(text, {"question": labelled("Question", tidy_question(question))}, SOURCE)
        if not edits:
            return text
        if not trace.sql:
            raise InputError("This example has no query to change.")
        trace.steps[len(trace.looks)] = Step(
            action=QUERY, input=edited_by_all(trace.sql, edits, self._context)
        )
        edited = with_fields(with_steps(text, trace.steps, SOURCE), {"finalanswer": ""}, SOURCE)
        was, now = (points_of(read_example("", one, SOURCE), self._context.schema) for one in (text, edited))
        # The model reads a lesson's words, so one that the query no longer bears out would still be taught.
        return edited if was and was == now else self.without_lesson(edited, now)

    def without_lesson(self, text: str, but: Sequence[Point] = ()) -> str:
        example = read_example("", text, SOURCE)
        if not lesson_in(example):
            return text
        thought = labelled("Thought", write_lesson(but, "", ()) if but else "")
        return with_fields(text, {f"{len(example.trace.looks) + 1} thought": thought}, SOURCE)

    def try_out(self, located: Located) -> Tried:
        """By the checks that storing it would make, and those that its answer would get."""
        pipeline, tried, trace = self.recorder.pipeline, Tried(), located.trace
        for problem in check_trace(located, pipeline.actions, pipeline.retriever.linker).problems:
            (tried.problems if problem.kind == "broken" else tried.warnings).append(problem.message)
        if trace.sql and not tried.problems:
            try:
                run = tried.run = self.recorder.query(self._context.schema.as_meant(trace.sql))
            except QueryError as error:
                return Tried([str(error)])
            # A typed query is run without the profile, which tells an amount from a code.
            run.labels, run.formats = self.headings(trace.sql, run.columns)
            tried.warnings += run.warnings
        return tried
