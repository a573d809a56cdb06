"""Getting each contender's answer to a test question."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from nl2sql.agent.prompt import render_instructions
from nl2sql.catalog.database import Database
from nl2sql.errors import ReplyError
from nl2sql.evaluation.adapting import adapt
from nl2sql.evaluation.predictions import Prediction
from nl2sql.evaluation.questions import Question
from nl2sql.evaluation.report import Query, ScoredAnswer, ShownExample
from nl2sql.examples.example import Match
from nl2sql.examples.retrieval import Retriever
from nl2sql.runlog.record import Run
from nl2sql.runlog.recorder import Recorder
from nl2sql.sql.text import normalise
from nl2sql.trace import QUERY, Step
from nl2sql.words import one_line


@dataclass
class Asker:
    """Asks through the product itself, and records each run under its conditions."""

    recorder: Recorder
    tags: Sequence[str]
    leave_one_out: bool

    def conditions(self, question: Question) -> str:
        """A hash of all that could change the answer. A resume reuses only a run with the same hash."""
        pipeline, schema = self.recorder.pipeline, self.recorder.pipeline.database.schema()
        facts = [
            (question.text, sorted(self.tags), self.leave_one_out),
            (pipeline.settings, pipeline.load_model().identity, _own_code()),
            render_instructions(pipeline.settings, "dialect", "about", "schema"),
            (schema.notes, schema.tables, pipeline.database.fingerprint()),
            [(example.id, example.text) for example in pipeline.retriever.store.examples()],
        ]
        return hashlib.sha256(repr(facts).encode()).hexdigest()

    def earlier(self, question: Question) -> ScoredAnswer | None:
        run = self.recorder.log.finished_under(self.conditions(question))
        return _from_run(question, run) if run else None

    def ask(self, question: Question) -> ScoredAnswer:
        """Any failure but a missing reply is raised: it would meet every later question too."""
        run = Run(question=question.text, kind="eval", conditions=self.conditions(question))
        with suppress(ReplyError):
            self.recorder.carry_out(run, self.tags)
        return _from_run(question, run)


def from_prediction(question: Question, prediction: Prediction | None) -> ScoredAnswer:
    sql, answer = (prediction.sql, prediction.answer) if prediction else ("", "")
    return ScoredAnswer(
        id=question.id,
        question=question.text,
        predicted=Query(sql=sql) if sql else None,
        answer=answer or None,
        reason=None if sql or answer else "There is no prediction for this question.",
    )


def from_nearest_example(
    question: Question, retriever: Retriever, database: Database, tags: Sequence[str]
) -> ScoredAnswer:
    """The baseline: what the store achieves with no model."""
    outcome = ScoredAnswer(id=question.id, question=question.text)
    match = next(iter(retriever.nearest_own(question.text, 1, tags)), None)
    if match and match.sql:
        sql = database.schema().as_meant(match.sql)
        outcome.predicted = Query(
            sql=adapt(sql, one_line(match.question), question.text, retriever.linker.links)
        )
        outcome.examples = [_shown(match)]
    else:
        outcome.reason = "There is no example with a query."
    return outcome


def _from_run(question: Question, run: Run) -> ScoredAnswer:
    return ScoredAnswer(
        id=question.id,
        question=question.text,
        predicted=Query(sql=run.sql) if run.sql and run.status == "answered" else None,
        answer=run.answer,
        reason=run.reason,
        failed_queries=_failed_queries(run.steps),
        examples=list(map(_shown, run.examples)),
        run_id=run.run_id,
        status=run.status,
        support=run.support,
        confidence=run.confidence,
        confidence_band=run.confidence_band,
        usage=run.usage,
    )


def _failed_queries(steps: Sequence[Step]) -> list[Query]:
    # A repeat is told only that it is one, so the first try says what the query does.
    first_tries: dict[str, Step] = {}
    for step in steps:
        if step.action == QUERY:
            first_tries.setdefault(normalise(step.input), step)
    return [Query(sql=step.input, error=step.observation) for step in first_tries.values() if step.failed]


def _shown(match: Match) -> ShownExample:
    return ShownExample(id=match.id, question=match.question, sql=match.sql, similarity=match.similarity)


@cache
def _own_code() -> str:
    """Unlike a version number, this also changes when someone edits their copy of nl2sql."""
    files = sorted(
        path for path in Path(__file__).parents[1].rglob("*") if path.suffix in (".py", ".txt", ".json")
    )
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
