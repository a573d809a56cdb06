"""A question from start to end: retrieve examples, run the loop, check the answer, record it all."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from nl2sql.agent import checks
from nl2sql.agent.actions import Actions
from nl2sql.agent.loop import Loop
from nl2sql.agent.prompt import build_prompt
from nl2sql.agent.relevance import Vocabulary
from nl2sql.errors import InputError, Nl2sqlError, StorageError, UnknownTableError
from nl2sql.examples.selection import select
from nl2sql.examples.store import ExampleStore
from nl2sql.models.base import Model
from nl2sql.runlog.log import RunLog
from nl2sql.runlog.record import Run
from nl2sql.settings import Settings
from nl2sql.trace import QUERY, Step
from nl2sql.words import as_text, one_line

MAX_QUESTION_LENGTH = 2000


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
                    self.log.save(run)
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
            run.answered(sql, found.result).warnings = checks.result_warnings(found.result, actions.notes)
        return run

    @contextmanager
    def _recording(self, run: Run) -> Iterator[None]:
        started = time.monotonic()
        run.settings = self.settings.model_dump()
        with suppress(StorageError):
            self.log.save(run)
        try:
            yield
        except BaseException as error:
            run.status = "failed"
            run.reason = "Interrupted." if isinstance(error, KeyboardInterrupt) else as_text(str(error))
            raise
        finally:
            run.usage.seconds = round(time.monotonic() - started, 3)
            try:
                self.log.save(run)
            except StorageError as error:
                run.warnings.append(f"This run was not recorded. {error}")
                run.support = "unverified"

    def _answer(self, run: Run, tags: Sequence[str]) -> Iterator[Step]:
        settings, actions = self.settings, self.load_actions()
        database = actions.database
        run.data_fingerprint, run.embedder = database.fingerprint(), self.store.embedder.name
        model = self.load_model()
        run.model = model.identity
        matches = select(self.store, run.question, settings.retrieval, settings.k, tags)
        own_questions = [match.question for match in matches if not match.is_builtin]
        vocabulary = Vocabulary(database.tables(), actions.notes, own_questions)

        run.prompt, run.examples = build_prompt(
            run.question, matches, database, actions.notes, model, settings
        )
        run.dropped_examples = [match.id for match in matches if match not in run.examples]
        loop = Loop(run.question, run.prompt, model, actions, settings)
        run.prompt, run.replies, run.steps = loop.parts, loop.replies, loop.steps
        try:
            yield from loop.run()
        finally:
            run.usage.prompt_tokens = sum(reply.prompt_tokens for reply in loop.replies)
            run.usage.evaluated_tokens = sum(reply.evaluated_tokens for reply in loop.replies)
            run.usage.generated_tokens = sum(reply.generated_tokens for reply in loop.replies)

        if reason := self._why_no_answer(run.question, loop, vocabulary):
            run.status, run.reason = "no_answer", reason
            return
        assert loop.sql and loop.found and loop.found.result
        run.answered(loop.sql, loop.found.result).sql_source = "model"
        run.answer = (loop.answer and loop.answer.text) or checks.plain_wording(loop.found.result)
        run.warnings = checks.result_warnings(loop.found.result, actions.notes)
        run.warnings += vocabulary.count_warnings(run.question, self.store.links(run.question))
        run.warnings += checks.answer_warnings(run.question, loop, loop.found, database, self.store.links)
        if not run.warnings and checks.is_covered(
            run.question, loop.sql, run.examples, database, self.store.links
        ):
            run.support = "supported"

    def _why_no_answer(self, question: str, loop: Loop, vocabulary: Vocabulary) -> str | None:
        tried = [error.table for error in loop.errors if isinstance(error, UnknownTableError)]
        if missing := vocabulary.missing_table(question, tried):
            return missing
        if unknown := vocabulary.unknown_subject(question, self.store.links(question)):
            return unknown
        if loop.declined:
            return "The model found nothing in the database that answers this."
        if loop.found:
            return None
        return f"The model reached {loop.limit_reached} without a successful query."
