"""From an example to the answers that it touched. The runs of evaluations do not count."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, Field

from nl2sql.errors import InputError
from nl2sql.examples.example import Example
from nl2sql.examples.retrieval import Retriever
from nl2sql.runlog.audit_results import Effect
from nl2sql.runlog.filters import Filter
from nl2sql.runlog.log import RunLog
from nl2sql.runlog.record import RunSummary
from nl2sql.words import as_text

_COUNTS = {
    "touched": "true",
    "shown": "shown",
    "measured": "effect IS NOT NULL",
    "led": "effect = 'led'",
    "right": "mark = 'right'",
    "wrong": "mark = 'wrong'",
}
_TEXT_THEN = """coalesce(
    (SELECT value ->> 'text' FROM json_each(record, '$.examples') WHERE value ->> 'id' = uses.example),
    record ->> '$.rests_on.text')"""


class ExampleUsage(BaseModel):
    id: str
    question: str | None
    """`None` once the example is gone."""
    touched: int = 0
    """The runs that showed it to the model, ran its query, or named it as their support."""
    shown: int = 0
    measured: int = 0
    led: int = 0
    right: int = 0
    wrong: int = 0
    suspect: bool = False


class Touched(RunSummary):
    effect: Effect | None
    edited_since: bool


class UsageWithRuns(ExampleUsage):
    runs: list[Touched] = Field(default_factory=list)


def usage_of_all(log: RunLog, own: Sequence[Example]) -> list[ExampleUsage]:
    """The user's examples, with the removed ones that runs remember. Suspects first, the unused last."""
    counts = _counts(log, "example NOT GLOB 'starter:*' AND example NOT GLOB 'builtin:*'")
    suspects = _suspects(log, own, "true")
    questions = dict.fromkeys(counts) | {example.id: example.question for example in own}
    found = [
        ExampleUsage(id=name, question=question, suspect=name in suspects, **counts.get(name, {}))
        for name, question in questions.items()
    ]
    return sorted(found, key=lambda usage: (not usage.suspect, -usage.touched, usage.id))


def usage_of_one(log: RunLog, retriever: Retriever, given: str, limit: int) -> UsageWithRuns:
    example_id, now = identify(log, retriever, given), None
    with suppress(InputError):  # It has been removed, or cannot be read.
        now = found if (found := retriever.get(example_id)).id == example_id else None
    usage = UsageWithRuns(
        id=example_id,
        question=now.question if now else None,
        suspect=bool(now and _suspects(log, [now], "example = ?", example_id)),
        **_counts(log, "example = ?", example_id).get(example_id, {}),
    )
    rows = log.read(
        f"""SELECT id, effect, {_TEXT_THEN} FROM uses JOIN runs ON number = run
            WHERE example = ? AND NOT is_eval ORDER BY run DESC LIMIT ?""",
        example_id,
        limit,
    )
    then = {run_id: (effect, text) for run_id, effect, text in rows}
    for run in log.recent(limit, Filter(example=example_id)):
        effect, text = then.get(run.run_id, (None, None))
        usage.runs.append(Touched(**dict(run), effect=effect, edited_since=bool(now and now.text != text)))
    return usage


def identify(log: RunLog, retriever: Retriever, given: str) -> str:
    """An example's whole id. Runs remember those that the store no longer has."""
    is_remembered = log.read("SELECT 1 FROM uses WHERE example = ? LIMIT 1", as_text(given))
    return given if is_remembered else retriever.get(given).id


def _counts(log: RunLog, where: str, *arguments: str) -> dict[str, dict[str, Any]]:
    counts = ", ".join(f"count(*) FILTER (WHERE {condition})" for condition in _COUNTS.values())
    rows = log.read(
        f"SELECT example, {counts} FROM uses WHERE NOT is_eval AND {where} GROUP BY 1", *arguments
    )
    return {name: dict(zip(_COUNTS, numbers, strict=True)) for name, *numbers in rows}


def _suspects(log: RunLog, examples: Sequence[Example], where: str, *arguments: str) -> set[str]:
    """Those that, as they read now, led a wrong answer or may have shaped more wrong ones than right."""
    by_id, marks = {example.id: example for example in examples}, log.marks()
    rows = log.read(
        f"""SELECT example, effect, uses.mark, {_TEXT_THEN} FROM uses JOIN runs ON number = run
            WHERE uses.mark IS NOT NULL AND NOT is_eval AND coalesce(effect IN ('led', 'helped'), true)
              AND {where}""",
        *arguments,
    )
    balance: Counter[str] = Counter()
    led_astray = set()
    for name, effect, mark, text in rows:
        if name in by_id and by_id[name].reads_as(text):
            balance[name] += 1 if mark == "wrong" else -1
            if (effect, mark) == ("led", "wrong"):
                led_astray.add(name)
    return led_astray | set(+balance) | {example.id for example in examples if marks.against(example)}
