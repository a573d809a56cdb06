"""Runs and examples in words for someone who writes no SQL and has no terminal."""

import re
import textwrap
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from pydantic import BaseModel

from nl2sql.curation.amending import Amending
from nl2sql.errors import Nl2sqlError
from nl2sql.examples.example import Example
from nl2sql.examples.lessons import lesson_in
from nl2sql.explaining.teller import Clause
from nl2sql.findings import Band
from nl2sql.reports import confidence_text, run_text
from nl2sql.reports.chart_drawing import NARROW, WIDE, Drawing, draw
from nl2sql.reports.charts import Chart, chart_for
from nl2sql.reports.plain_text import for_reader, without_commands
from nl2sql.runlog.marks import is_same_query
from nl2sql.runlog.record import UNFINISHED, Mark, Run, Status
from nl2sql.trace import QUERY, Step
from nl2sql.web.rows import WordedRows, rows_of
from nl2sql.web.why import Why, word_why
from nl2sql.words import shorten
from nl2sql.workspace import Workspace

_LONGEST_EDIT = 160
_ACTIONS = {
    "tables": "Looked at the list of tables",
    "schema": "Looked at a table's columns",
    "help": "Read the notes on the data",
    QUERY: "Ran a query",
}


class WordedEntry(BaseModel):
    """A stored example, or a file that is meant to be one."""

    id: str
    question: str
    explanation: str = ""
    lesson: str = ""
    sql: str | None = None
    text: str = ""
    notes: list[str] = []
    warnings: list[str] = []
    problem: str = ""


class WordedStep(BaseModel):
    title: str
    source: str
    input: str
    observation: str
    failed: bool


class WordedChart(BaseModel):
    title: str
    wide: Drawing
    narrow: Drawing


class Reading(BaseModel):
    difference: str
    answer: str


class Wording(BaseModel):
    run_id: str
    question: str
    asked: str
    question_to_keep: str
    data_changed: bool
    status: Status
    is_open: bool
    """Whether it has no end on record, and so may be running in another process."""
    follows: str | None
    corrects: str | None
    chain: list[str]
    change: str
    mark: Mark | None
    headline: str
    reason: str
    explanation: str
    clauses: list[Clause]
    basis: str
    band: Band | None
    band_text: str
    confidence: str
    supported_by: str | None
    support: str
    warnings: list[str]
    alternatives: list[Reading]
    rows: WordedRows
    chart: WordedChart | None
    chart_is_held: bool
    """Whether it would have one, but for its warnings."""
    sql: str | None
    sql_to_correct: str
    stored: WordedEntry | None
    """The example that asks its question."""
    is_stored: bool
    """Whether that has its query too."""
    steps: list[WordedStep]
    why: Why
    facts: dict[str, str]


def by_words(text: str, limit: int) -> str:
    """Shortened, but never inside a figure."""
    return textwrap.shorten(text, limit, placeholder=" …", break_on_hyphens=False)


def word_entry(example: Example, amending: Amending) -> WordedEntry:
    return WordedEntry(
        **example.model_dump(include={"id", "question", "sql", "text"}),
        explanation=amending.explain(example.sql) if example.sql else "It has no query.",
        lesson=amending.lesson_in_words(lesson_in(example), example.sql or ""),
        notes=["pinned"] * example.pinned + example.tags,
        warnings=list(map(without_commands, example.warnings)),
    )


def word_run(run: Run, workspace: Workspace) -> Wording:
    is_answered, is_open = run.status == "answered", run.reason == UNFINISHED
    plain: Callable[[str], str] = without_commands
    stored, chart = None, chart_for(run) if is_answered else None
    question, is_changed = run.question, False
    with suppress(Nl2sqlError):  # A run can be read while the database is out of reach.
        plain = partial(for_reader, glossary=workspace.glossary())
        question = workspace.question_to_keep(run)
        is_changed = is_answered and not workspace.is_as_it_was(run)
        if example := workspace.example_asking(question) if question else None:
            stored = word_entry(example, workspace.amending())
    is_stored = bool(stored and is_same_query(stored.sql, run.written_sql))
    without_answer = "It has not finished." if is_open else "This did not finish."
    last_try = next((step.input for step in reversed(run.steps) if step.action == QUERY), "")
    sureness = f"{confidence_text.record_text(run)} {confidence_text.doubt_text(run)}".strip()
    return Wording(
        **run.model_dump(include={"run_id", "question", "status", "follows", "corrects", "mark", "sql"}),
        asked=run.asked if run.earlier is None or run.earlier.said else by_words(run.asked, _LONGEST_EDIT),
        question_to_keep=question,
        data_changed=is_changed,
        is_open=is_open,
        chain=[link.run_id for link in run.chain],
        change=_change(run),
        headline=run_text.headline_text(run)
        or ("No answer." if run.status == "no_answer" else without_answer),
        reason="It is running somewhere else, or was stopped." if is_open else plain(run.reason or ""),
        explanation=run.explanation or "",
        clauses=run.clauses,
        basis=plain(run.basis_text()),
        band=run.confidence_band,
        band_text=confidence_text.band_text(run),
        confidence=plain(sureness),
        supported_by=run.supported_by,
        support=_support(run, is_stored=is_stored),
        warnings=list(map(plain, run.warnings)),
        alternatives=[Reading(difference=one.difference, answer=one.answer) for one in run.alternatives],
        rows=rows_of(run),
        chart=_word_chart(chart) if chart else None,
        chart_is_held=not (chart or run.mark) and bool(chart_for(run.model_copy(update={"mark": "right"}))),
        sql_to_correct=run.written_sql or run.sql or last_try,
        stored=stored,
        is_stored=is_stored,
        steps=list(map(word_step, run.steps)),
        why=word_why(run),
        facts=run_text.record_facts(run, hash_length=16),
    )


def _word_chart(chart: Chart) -> WordedChart:
    return WordedChart(title=chart.title, wide=draw(chart, WIDE), narrow=draw(chart, NARROW))


def _change(run: Run) -> str:
    """The new figure stands above it already, as do a long earlier one and an edit's first line."""
    lines = [line for line in (run.change or "").split("\n") if not re.match("Now: |Before: .{60}", line)]
    is_edit = run.earlier and not run.earlier.said and len(run.asked) <= _LONGEST_EDIT
    return run_text.as_a_list("\n".join(lines[1:] if is_edit else lines))


def word_step(step: Step) -> WordedStep:
    title = _ACTIONS.get(step.action, "Tried to answer without a query")
    return WordedStep(
        title=f"{title}, which failed" if step.failed and step.action else title,
        source=run_text.step_source(step),
        input=step.input,
        observation=shorten(step.observation, 500),
        failed=step.failed,
    )


def _support(run: Run, *, is_stored: bool) -> str:
    if run.status != "answered" or run.kind == "query" or run.mark == "wrong":
        return ""
    if run.supported_by:
        return "A saved example asks the same thing and runs the same query, and no check found a fault."
    if run.warnings:
        return "Read the warnings, and check what was counted before you publish this."
    if is_stored:
        return ""  # It has been kept since.
    return "No saved example vouches for this query. Check what was counted before you publish this."
