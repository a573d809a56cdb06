"""The examples behind an answer, and how much each mattered, in words for the page."""

from pydantic import BaseModel

from nl2sql.audit.phrases import Line
from nl2sql.reports import run_text
from nl2sql.runlog.audit_results import Shown
from nl2sql.runlog.record import Run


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


def word_why(run: Run) -> Why:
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
                effect_text=_effect(example) if run.sql_source == "model" else "",
                steps_text=run_text.steps_text(example),
                bar=0 if example.effect == "little" else run_text.bar_length(run, example),
            )
            for example in run_text.ranked(run)
        ],
        changes=run_text.changes_from_leader(run),
    )


def _effect(example: Shown) -> str:
    """One that mattered little has no figure: most of that is only for showing what a reply looks like."""
    text = run_text.EFFECTS.get(example.effect or "", "")
    return text if example.effect in (None, "little") else f"{text} ({example.influence:+.1f})"
