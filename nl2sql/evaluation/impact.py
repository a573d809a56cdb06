"""What a change to the examples mends and breaks. Only questions that it can have touched are asked."""

import logging
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from nl2sql.errors import ReplyError
from nl2sql.evaluation.kept_checks import read_checks
from nl2sql.evaluation.questions import Question
from nl2sql.evaluation.report import LeftOut, Query, ScoredAnswer
from nl2sql.evaluation.scoring import BrokenGoldError, Scorer
from nl2sql.examples.example import UNREVIEWED, Example, question_key
from nl2sql.examples.retrieval import Retriever
from nl2sql.progress import track
from nl2sql.runlog.log import RunLog
from nl2sql.runlog.record import Run
from nl2sql.runlog.recorder import Recorder
from nl2sql.trace import write_body
from nl2sql.words import counted

log = logging.getLogger(__name__)

Change = Literal["added", "edited", "removed"]


class Affected(BaseModel):
    question: str
    source: str
    """The check's line, or the marked run."""
    example: str | None
    """The changed example that is nearest to the answer."""
    examples: dict[str, Change]
    """Every changed example that was retrieved, then or now."""
    right: bool | None
    """Today's answer. `None` if all that is known is one wrong answer, and this is another."""
    sql_before: str | None
    sql: str | None
    run_id_before: str
    run_id: str


class Impact(BaseModel):
    since: str
    examples: dict[str, Change]
    questions: int
    """The checks and marked runs, whether or not they were asked."""
    fixed: list[Affected] = Field(default_factory=list)
    broken: list[Affected] = Field(default_factory=list)
    unchanged: list[Affected] = Field(default_factory=list)
    undecided: list[Affected] = Field(default_factory=list)
    left_out: list[LeftOut] = Field(default_factory=list)


@dataclass
class _Case:
    question: Question
    is_known_wrong: bool = False
    """Whether its query is one that was marked wrong, and not the right one."""


def measure_impact(
    since: str, root: Path, recorder: Recorder, earlier: Retriever, withheld: Set[str]
) -> Impact:
    """`withheld` has the ids of the runs that may not be given out."""
    now = recorder.pipeline
    before = replace(recorder, pipeline=replace(now, retriever=earlier))
    cases = _cases(root, recorder.log, withheld)
    changes = _changes(earlier.store.examples(), now.retriever.store.examples())
    impact = Impact(since=since, examples=changes, questions=len(cases))

    affected = []
    for case in track(cases if changes else [], "Retrieving examples"):
        then, today = (side.pipeline.examples_for(case.question.text) for side in (before, recorder))
        if then != today or changes.keys() & today:
            # A changed example that was only nearly retrieved may have pushed one out, or let one in.
            involved = [name for name in dict.fromkeys([*today, *then]) if name in changes]
            affected.append((case, sorted(involved, key=lambda name: _place(name, then, today))))
    if affected:
        log.info("Asking %s, before and after.", counted(len(affected), "question"))

    scorer = Scorer(now.database)
    for case, involved in track(affected, "Asking again"):
        question = case.question
        try:
            scorer.gold(question)
        except BrokenGoldError as error:
            impact.left_out.append(LeftOut(place=question.place, question=question.text, reason=str(error)))
            continue
        old, new = _ask(before, question), _ask(recorder, question)
        was_right, is_right = (_is_right(run, case, scorer) for run in (old, new))
        found = Affected(
            question=question.text,
            source=question.place,
            example=next(iter(involved), None),
            examples={name: changes[name] for name in involved},
            right=is_right,
            sql_before=old.written_sql,
            sql=new.written_sql,
            run_id_before=old.run_id,
            run_id=new.run_id,
        )
        if is_right is None and old.result_sha256 != new.result_sha256:
            impact.undecided.append(found)
        elif is_right is None or is_right == was_right:
            impact.unchanged.append(found)
        else:
            (impact.fixed if is_right else impact.broken).append(found)
    return impact


def _place(name: str, *lists: Sequence[str]) -> int:
    return min(ids.index(name) for ids in lists if name in ids)


def _changes(then: Sequence[Example], today: Sequence[Example]) -> dict[str, Change]:
    """A comment, a date or a line's end cannot change an answer."""

    def meaning(example: Example) -> tuple[object, ...]:
        body = write_body(example.trace.model_copy(update={"comments": {}}))
        return body, example.pinned, UNREVIEWED in example.tags

    old, new = ({example.id: example for example in examples} for examples in (then, today))
    changes: dict[str, Change] = dict.fromkeys(new.keys() - old.keys(), "added")
    changes |= dict.fromkeys(old.keys() - new.keys(), "removed")
    for name in old.keys() & new.keys():
        if old[name].text != new[name].text and meaning(old[name]) != meaning(new[name]):
            changes[name] = "edited"
    return dict(sorted(changes.items()))


def _cases(root: Path, runs: RunLog, withheld: Set[str]) -> list[_Case]:
    """A check says more than a mark of right, and that more than a mark of wrong."""
    cases = [_Case(question) for question in read_checks(root) if _has_gold(question)]
    checked = {question_key(case.question.text) for case in cases}
    by_mark: dict[str, _Case] = {}
    for run_id, text, sql, mark in (one for one in runs.marked() if one[0] not in withheld):
        case = _Case(Question(text, f"run {run_id}", gold_sql=[sql]), is_known_wrong=mark == "wrong")
        known = by_mark.setdefault(question_key(text), case)
        # The newest mark stands, unless it only says that some other answer is wrong.
        if known is not case and known.is_known_wrong and sql not in known.question.gold_sql:
            if case.is_known_wrong:
                known.question.gold_sql.append(sql)
            else:
                by_mark[question_key(text)] = case
    return cases + [case for key, case in by_mark.items() if key not in checked]


def _has_gold(question: Question) -> bool:
    return bool(question.gold_sql or question.keywords or question.answer)


def _ask(recorder: Recorder, question: Question) -> Run:
    run = Run(question=question.text, kind="eval")
    try:
        recorder.carry_out(run, ())
    except ReplyError as error:  # Any other failure would meet every question.
        log.warning("%s: %s", question.place, error)
    return run


def _is_right(run: Run, case: _Case, scorer: Scorer) -> bool | None:
    if run.status != "answered" or not run.sql:
        return False
    predicted = Query(sql=run.written_sql or run.sql)
    scored = ScoredAnswer(id="", question=run.question, predicted=predicted, answer=run.answer)
    scorer.score(case.question, scored)
    matches = bool(scored.verdicts.get("tolerant", scored.verdicts.get("keywords")))
    if not case.is_known_wrong:
        return matches
    # An example that asks the same question is the user's word on what is right.
    return False if matches else True if run.rests_on else None
