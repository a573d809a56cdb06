"""A run in words for someone who writes no SQL and has no terminal."""

import re

from pydantic import BaseModel

from nl2sql.audit.phrases import Line
from nl2sql.reports import confidence_text, run_text
from nl2sql.runlog.audit_results import Shown
from nl2sql.runlog.record import Run
from nl2sql.trace import QUERY, Step
from nl2sql.web.charts import Chart, chart_for
from nl2sql.words import shorten

REPLACE_ADVICE = "\n  To keep the one here, use --replace."
# What messages say to do in a terminal, and what to do on the page instead.
_ON_THE_PAGE = {
    r"--csv has all\.": "The download has them all.",
    r"Mend it with `nl2sql examples edit (.+?)`\.": r"Mend \1 under Examples.",
    r"confirm it with `nl2sql add --replace .+?`\.": "delete it there and add it again.",
    r"--replace stores them\.": "The stored one was kept.",
    r"Give the right query with --sql\.": "Give the right query.",
    r"Give one with --question\.": "Give one.",
    r"Run each part with `nl2sql db query`, and audit that\.": "Ask for each part by itself.",
    r" `nl2sql runs list` shows the runs; `nl2sql ask` makes one\.": "",
    r" `nl2sql audit` shows its steps\.": "",
    r" See `nl2sql examples (list|suggest)`\.": "",
    re.escape(REPLACE_ADVICE): "",
}
_ACTIONS = {
    "tables": "Looked at the list of tables",
    "schema": "Looked at a table's columns",
    "help": "Read the notes on the data",
    QUERY: "Ran a query",
}


class WordedStep(BaseModel):
    title: str
    source: str
    input: str
    observation: str
    failed: bool


class WordedExample(Shown):
    is_stored: bool
    effect_text: str
    steps_text: list[str]
    bar: float
    """From 0 to 1."""


class Why(BaseModel):
    summary: str
    method: str
    can_measure: bool
    examples: list[WordedExample]
    changes: list[Line]


class Wording(BaseModel):
    headline: str
    support: str
    reason: str
    basis: str
    band: str
    confidence: str
    rows: list[list[str | None]]
    """With figures rounded and in their units."""
    warnings: list[str]
    chart: Chart | None
    sql_to_correct: str
    steps: list[WordedStep]
    why: Why
    facts: dict[str, str]


def without_commands(message: str) -> str:
    for command, instead in _ON_THE_PAGE.items():
        message = re.sub(command, instead, message)
    return message


def word_run(run: Run) -> Wording:
    is_answered = run.status == "answered"
    headline = {
        "answered": run.headline or run.answer or "",
        "no_answer": "No answer.",
        "failed": "This did not finish.",
    }
    last_try = next((step.input for step in reversed(run.steps) if step.action == QUERY), "")
    return Wording(
        headline=headline[run.status],
        support=_support(run) if is_answered and run.kind != "query" else "",
        reason=without_commands(run.reason or ""),
        basis=run.basis_text(),
        band=confidence_text.band_text(run),
        confidence=without_commands(
            f"{confidence_text.record_text(run)} {confidence_text.doubt_text(run)}".strip()
        ),
        rows=run.shown_rows(),
        warnings=list(map(without_commands, run.warnings)),
        chart=chart_for(run, run.formats) if is_answered else None,
        sql_to_correct=run.written_sql or run.sql or last_try,
        steps=list(map(word_step, run.steps)),
        why=_why(run),
        facts=run_text.record_facts(run, hash_length=16),
    )


def word_step(step: Step) -> WordedStep:
    title = _ACTIONS.get(step.action, "Tried to answer without a query")
    return WordedStep(
        title=f"{title}, which failed" if step.failed and step.action else title,
        source=run_text.step_source(step),
        input=step.input,
        observation=shorten(step.observation, 500),
        failed=step.failed,
    )


def _support(run: Run) -> str:
    if run.supported_by:
        return "A saved example asks the same thing and runs the same query, and no check found a fault."
    if run.warnings:
        return "Read the warnings, and check what was counted before you publish this."
    return "No saved example vouches for this query. Check what was counted before you publish this."


def _why(run: Run) -> Why:
    can_measure = bool(run.examples) and run.status == "answered" and not run.influence_method
    if run.influence_method:
        summary = run_text.influence_text(run, name=lambda example: f"“{example.question}”")
    elif run.examples:
        summary = "The model was shown these examples. Being similar does not mean that it followed one."
    else:
        summary = "No example had a part in this."
    return Why(
        summary=summary,
        method=run_text.method_text(run) if run.influence_method else "",
        can_measure=can_measure,
        examples=[
            WordedExample(
                **dict(example),
                is_stored=example.is_own,
                effect_text=run_text.EFFECTS.get(example.effect or "", ""),
                steps_text=run_text.steps_text(example),
                bar=run_text.bar_length(run, example),
            )
            for example in run_text.ranked(run)
        ],
        changes=run_text.changes_from_leader(run),
    )
