"""A question from start to end: retrieve examples, run the loop, check the answer, record it all."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Literal

from nl2sql.agent.actions import Actions
from nl2sql.agent.attempts import Attempts
from nl2sql.agent.loop import Loop
from nl2sql.agent.prompt import build_prompt
from nl2sql.answering.wording import plain_wording
from nl2sql.catalog.probes import Probes
from nl2sql.checks import suite as checks
from nl2sql.checks.question_values import fixed_dates, missing_values
from nl2sql.checks.relevance import Vocabulary
from nl2sql.context import Context
from nl2sql.errors import Nl2sqlError, QueryError, StorageError, UnknownTableError
from nl2sql.examples.example import Match
from nl2sql.examples.retrieval import Retriever
from nl2sql.examples.selection import held_back
from nl2sql.examples.support import Cover, Support, stored_query
from nl2sql.models.base import Model
from nl2sql.runlog.audit_results import Shown
from nl2sql.runlog.log import RunLog
from nl2sql.runlog.record import Run
from nl2sql.settings import Settings
from nl2sql.trace import QUERY, Step
from nl2sql.words import as_text, tidy_question

# How many of the nearest examples may vouch for an answer.
NEARBY = 30
# For all the checks on one answer from a large database, where each may take as long as the query.
CHECK_SECONDS = 0.4


@dataclass
class Answerer:
    settings: Settings
    retriever: Retriever
    actions: Actions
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
            actions = self.actions
            run.data_fingerprint = actions.database.fingerprint()
            found = actions.run(QUERY, sql)
            assert found.result
            run.steps = [Step(action=QUERY, input=sql, observation=found.text)]
            run.answered(sql, found.result)
            probes = Probes(actions.database)
            run.warnings = checks.result_warnings(sql, found.result, probes, actions.database.schema())
            run.warnings += missing_values(actions.database.schema().parse(sql), probes)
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
        settings, store, actions = self.settings, self.retriever, self.actions
        run.data_fingerprint, run.embedder = actions.database.fingerprint(), store.embedder.name
        find = store.linker.mentions
        is_patient = settings.effort == "high" or actions.database.engine.is_small()
        probes = Probes(actions.database, math.inf if is_patient else CHECK_SECONDS)
        context = Context(run.question, find(run.question), actions.database.schema(), probes)
        may_reuse = settings.retrieval in ("masked", "plain") and settings.k != 0

        same = store.same_question(run.question, tags) if may_reuse else []
        if stored := stored_query(same, context):
            yield from self._reuse(run, stored, "stored", context, actions)
        if run.sql:
            return
        nearby = store.nearest_own(run.question, NEARBY, tags, settings.retrieval) if may_reuse else []
        support = Support(context, nearby, find)
        if not same and (adapted := support.adapted()):
            yield from self._reuse(run, adapted, "adapted", context, actions)
        if run.sql is None:
            count = settings.examples_to_retrieve
            context = replace(context, examples=store.select(run.question, settings.retrieval, count, tags))
            yield from self._ask_model(run, context, actions, support)

    def _reuse(
        self, run: Run, cover: Cover, source: Literal["stored", "adapted"], context: Context, actions: Actions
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
            parsed = context.schema.parse_as_meant(cover.sql)
            run.warnings = checks.result_warnings(
                cover.sql, found.result, context.probes, actions.database.schema()
            )
            run.warnings += missing_values(parsed, context.probes)
            run.warnings += fixed_dates(parsed, replace(context, examples=run.examples))
            run.warnings += checks.skipped(context.probes)
            self._credit(run, cover.example)
        yield step

    def _ask_model(self, run: Run, context: Context, actions: Actions, support: Support) -> Iterator[Step]:
        model = self.load_model()
        run.model = model.identity
        own_questions = [match.question for match in context.examples if match.is_own]
        vocabulary = Vocabulary(context.schema, own_questions)
        retrieved = context.examples
        prompt = build_prompt(context, self.retriever.linker, model, self.settings)
        context, run.given_tables = replace(context, examples=prompt.examples), prompt.given_tables
        shows_all = self.settings.k is not None or self.settings.effort == "high"
        spare = [] if shows_all else [match.id for match in held_back(context.examples)]

        attempts = Attempts(context, actions)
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

        if reason := self._why_no_answer(context, loop, vocabulary):
            run.status, run.reason = "no_answer", reason
            return
        chosen = loop.chosen
        assert chosen
        run.answered(chosen.sql, chosen.result).sql_source = "model"
        run.answer = (loop.answer and loop.answer.text) or plain_wording(chosen.result)
        run.warnings = checks.result_warnings(
            chosen.sql, chosen.result, context.probes, actions.database.schema()
        )
        run.warnings += chosen.doubts + attempts.candidates.substitutions(chosen)
        run.warnings += vocabulary.count_warnings(run.question, context.mentions)
        run.warnings += checks.loop_warnings(loop, self.retriever.linker.links) + checks.skipped(
            context.probes
        )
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

    def _why_no_answer(self, context: Context, loop: Loop, vocabulary: Vocabulary) -> str | None:
        tried = [error.table for error in loop.attempts.errors if isinstance(error, UnknownTableError)]
        if missing := vocabulary.missing_table(context.question, tried):
            return missing
        if unknown := vocabulary.unknown_subject(context.question, context.mentions):
            return unknown
        if loop.declined:
            return "The model found nothing in the database that answers this."
        if loop.chosen:
            return None
        if loop.is_stuck:
            return "The model wrote no query that runs, and began to repeat itself."
        return f"The model reached {loop.limit_reached} without a successful query."
