"""A question from start to end: retrieve examples, run the loop, check the answer, record it all."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from nl2sql.agent import checks
from nl2sql.agent.actions import Actions
from nl2sql.agent.asked import Asked
from nl2sql.agent.attempts import Attempts
from nl2sql.agent.doubts import fixed_dates, missing_values
from nl2sql.agent.loop import Loop
from nl2sql.agent.prompt import build_prompt
from nl2sql.agent.relevance import Vocabulary
from nl2sql.agent.support import Cover, Support, stored_query
from nl2sql.agent.wording import plain_wording
from nl2sql.databases.holdings import Holdings
from nl2sql.databases.reading import Reading
from nl2sql.errors import InputError, Nl2sqlError, QueryError, StorageError, UnknownTableError
from nl2sql.examples.example import Match
from nl2sql.examples.selection import held_back, nearest_own, same_question, select
from nl2sql.examples.store import ExampleStore
from nl2sql.models.base import Model
from nl2sql.runlog.findings import Shown
from nl2sql.runlog.log import RunLog
from nl2sql.runlog.record import Run
from nl2sql.settings import Settings
from nl2sql.trace import QUERY, Step
from nl2sql.words import as_text, one_line

MAX_QUESTION_LENGTH = 2000
# How many of the nearest examples may vouch for an answer.
NEARBY = 30
# For all the checks on one answer from a large database, where each may take as long as the query.
CHECK_SECONDS = 0.4


def tidy_question(question: str) -> str:
    """One line of text, so that no part of a question can pass for a step."""
    if len(question) > MAX_QUESTION_LENGTH:
        raise InputError(f"The question is longer than the limit of {MAX_QUESTION_LENGTH:,} characters.")
    if not question.strip():
        raise InputError("The question is empty.")
    return one_line(as_text(question))


@dataclass
class Answerer:
    settings: Settings
    store: ExampleStore
    load_actions: Callable[[], Actions]
    load_model: Callable[[], Model]
    log: RunLog
    keeps_runs: bool = True
    data_warnings: Callable[[str | None], list[str]] = lambda sql: []
    """What is amiss with the data itself, given the query that was run."""

    def ask(
        self, question: str, tags: Sequence[str] = (), on_step: Callable[[Step], None] | None = None
    ) -> Run:
        run = Run(question=tidy_question(question))
        with suppress(Nl2sqlError):  # The run holds the failure.
            self.carry_out(run, tags, on_step)
        return run

    def carry_out(self, run: Run, tags: Sequence[str], on_step: Callable[[Step], None] | None = None) -> None:
        """Answer a run's question. A failure is recorded, then raised."""
        with self._recording(run):
            for step in self._answer(run, tags):
                with suppress(StorageError):  # Reported once, at the end.
                    self._save(run)
                if on_step:
                    on_step(step)

    def query(self, sql: str) -> Run:
        """A query typed by hand is a run too. A failure is recorded, then raised."""
        run = Run(kind="query", sql=as_text(sql))
        with self._recording(run):
            actions = self.load_actions()
            run.data_fingerprint = actions.database.fingerprint()
            found = actions.run(QUERY, sql)
            assert found.result
            run.steps = [Step(action=QUERY, input=sql, observation=found.text)]
            run.answered(sql, found.result)
            holdings = Holdings(actions.database)
            run.warnings = checks.result_warnings(sql, found.result, holdings, actions.notes)
            run.warnings += missing_values(Reading(sql, actions.database.tables()), holdings)
        return run

    def _save(self, run: Run) -> None:
        if self.keeps_runs:
            self.log.save(run)

    @contextmanager
    def _recording(self, run: Run) -> Iterator[None]:
        started = time.monotonic()
        run.settings = self.settings.model_dump()
        with suppress(StorageError):
            self._save(run)
        try:
            yield
            if amiss := self.data_warnings(run.sql):
                run.warnings += amiss
                run.support, run.supported_by = "unverified", None
        except BaseException as error:
            run.status = "failed"
            run.reason = "Interrupted." if isinstance(error, KeyboardInterrupt) else as_text(str(error))
            raise
        finally:
            run.usage.seconds = round(time.monotonic() - started, 3)
            try:
                self._save(run)
            except StorageError as error:
                run.warnings.append(f"This run was not recorded. {error}")
                run.support, run.supported_by = "unverified", None

    def _answer(self, run: Run, tags: Sequence[str]) -> Iterator[Step]:
        settings, store, actions = self.settings, self.store, self.load_actions()
        run.data_fingerprint, run.embedder = actions.database.fingerprint(), store.embedder.name
        find = partial(store.mentions, notes=actions.notes)
        is_patient = settings.effort == "high" or actions.database.is_small()
        holdings = Holdings(actions.database, math.inf if is_patient else CHECK_SECONDS)
        asked = Asked(run.question, find(run.question), [], holdings)
        may_reuse = settings.retrieval in ("masked", "plain") and settings.k != 0

        same = same_question(store, run.question, tags) if may_reuse else []
        if stored := stored_query(same, asked):
            yield from self._reuse(run, stored, "stored", asked, actions)
        if run.sql:
            return
        nearby = nearest_own(store, run.question, NEARBY, tags, settings.retrieval) if may_reuse else []
        support = Support(asked, nearby, find)
        if not same and (adapted := support.adapted()):
            yield from self._reuse(run, adapted, "adapted", asked, actions)
        if run.sql is None:
            count = settings.examples_to_retrieve
            asked.examples = select(store, run.question, settings.retrieval, count, tags)
            yield from self._ask_model(run, asked, actions, support)

    def _reuse(
        self, run: Run, cover: Cover, source: Literal["stored", "adapted"], asked: Asked, actions: Actions
    ) -> Iterator[Step]:
        """Answer with an example's query. If that no longer runs, the run is left unanswered."""
        step = Step(action=QUERY, input=cover.sql, source=source)
        run.steps.append(step)
        try:
            found = actions.run(QUERY, cover.sql)
        except QueryError as error:
            step.observation, step.failed = f"Error: {error}", True
        else:
            assert found.result
            step.observation, run.examples = found.text, [Shown(**dict(cover.example))]
            run.credit_directly()
            run.answered(cover.sql, found.result).sql_source = source
            run.answer = plain_wording(found.result)
            reading = asked.read(cover.sql)
            run.warnings = checks.result_warnings(cover.sql, found.result, asked.holdings, actions.notes)
            run.warnings += missing_values(reading, asked.holdings)
            run.warnings += fixed_dates(reading, replace(asked, examples=run.examples))
            run.warnings += checks.skipped(asked.holdings)
            self._credit(run, cover.example)
        yield step

    def _ask_model(self, run: Run, asked: Asked, actions: Actions, support: Support) -> Iterator[Step]:
        model = self.load_model()
        run.model = model.identity
        own_questions = [match.question for match in asked.examples if match.is_own]
        vocabulary = Vocabulary(actions.database.tables(), actions.notes, own_questions)
        retrieved = asked.examples
        prompt = build_prompt(asked, self.store, actions.notes, model, self.settings)
        asked.examples, run.given_tables = prompt.examples, prompt.given_tables
        shows_all = self.settings.k is not None or self.settings.effort == "high"
        spare = [] if shows_all else [match.id for match in held_back(asked.examples)]

        attempts = Attempts(asked, actions)
        attempts.steps += run.steps
        loop = Loop(prompt.parts, model, attempts, self.settings, spare)
        run.prompt, run.replies, run.steps = loop.parts, loop.replies, attempts.steps
        run.note_shown(retrieved)
        run.first_examples = [match.id for match in run.examples]
        try:
            yield from loop.run()
        finally:
            run.note_shown(retrieved)
            run.usage.prompt_tokens = sum(reply.prompt_tokens for reply in loop.replies)
            run.usage.evaluated_tokens = sum(reply.evaluated_tokens for reply in loop.replies)
            run.usage.generated_tokens = sum(reply.generated_tokens for reply in loop.replies)

        if reason := self._why_no_answer(asked, loop, vocabulary):
            run.status, run.reason = "no_answer", reason
            return
        chosen = loop.chosen
        assert chosen
        run.answered(chosen.sql, chosen.result).sql_source = "model"
        run.answer = (loop.answer and loop.answer.text) or plain_wording(chosen.result)
        run.warnings = checks.result_warnings(chosen.sql, chosen.result, asked.holdings, actions.notes)
        run.warnings += chosen.doubts + attempts.candidates.substitutions(chosen)
        run.warnings += vocabulary.count_warnings(run.question, asked.mentions)
        run.warnings += checks.loop_warnings(loop, self.store.links) + checks.skipped(asked.holdings)
        if example := support.behind(chosen.sql):
            self._credit(run, example)

    def _credit(self, run: Run, example: Match) -> None:
        """Record the example that the answer rests on. It is support if nothing speaks against it."""
        run.rests_on = example
        with suppress(StorageError):
            if marked := self.log.marked_wrong(example):
                run.warnings.append(
                    f"Run {marked} rested on the same example, and was marked wrong. "
                    f"Mend it with `nl2sql examples edit {example.id}`."
                )
            if not run.warnings:
                run.support, run.supported_by = "supported", example.id

    def _why_no_answer(self, asked: Asked, loop: Loop, vocabulary: Vocabulary) -> str | None:
        tried = [error.table for error in loop.attempts.errors if isinstance(error, UnknownTableError)]
        if missing := vocabulary.missing_table(asked.question, tried):
            return missing
        if unknown := vocabulary.unknown_subject(asked.question, asked.mentions):
            return unknown
        if loop.declined:
            return "The model found nothing in the database that answers this."
        if loop.chosen:
            return None
        if loop.is_stuck:
            return "The model wrote no query that runs, and began to repeat itself."
        return f"The model reached {loop.limit_reached} without a successful query."
