"""Sends a question down the pipeline, and keeps its run up to date in the log after every step."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from nl2sql.agent.transcript import Transcript
from nl2sql.answering.outcome import Outcome
from nl2sql.answering.pipeline import Pipeline, Request
from nl2sql.answering.revision import edited_request
from nl2sql.engines.base import Result
from nl2sql.errors import Nl2sqlError, StorageError
from nl2sql.findings import Finding, shown
from nl2sql.revising.conversation import joined
from nl2sql.runlog.audit_results import Shown
from nl2sql.runlog.log import RunLog
from nl2sql.runlog.record import Run, SourceFile, new_run_id
from nl2sql.trace import Step
from nl2sql.words import as_text, tidy_question


@dataclass
class Recorder:
    pipeline: Pipeline
    log: RunLog
    keeps_runs: bool = True
    files_behind: Callable[[Result], list[SourceFile]] | None = None
    new_id: Callable[[], str] = new_run_id
    """The page names a run before it starts."""

    def ask(self, question: str, tags: Sequence[str], on_step: Callable[[Step], None] | None = None) -> Run:
        run = Run(run_id=self.new_id(), question=tidy_question(question))
        return self._attempt(run, Request(run.question, tags), on_step)

    def carry_out(self, run: Run, tags: Sequence[str], on_step: Callable[[Step], None] | None = None) -> None:
        """Answer a run's question. A failure is recorded, then raised."""
        self._answer(run, Request(run.question, tags), on_step)

    def follow_up(
        self, said: str, before: Run, tags: Sequence[str], on_step: Callable[[Step], None] | None = None
    ) -> Run:
        """Or, if the words start a new subject, ask them alone."""
        said = tidy_question(said)
        earlier = before.as_earlier(said, is_corrected=False)
        request = self.pipeline.following(earlier, tags)
        run = Run(run_id=self.new_id(), question=request.question)
        if request.question != said or request.earlier:
            run.follows, run.earlier = before.run_id, earlier
        return self._attempt(run, request, on_step)

    def correct(self, before: Run, said: str, sql: str | None, on_step: Callable[[Step], None] | None) -> Run:
        """With the query that an edit made, or else by what was said."""
        earlier = before.as_earlier(said, is_corrected=True)
        run = Run(run_id=self.new_id(), question=before.question, corrects=before.run_id, earlier=earlier)
        return self._attempt(run, replace(request_of(run), sql=sql), on_step)

    def vary(self, before: Run, sql: str, on_step: Callable[[Step], None] | None) -> Run:
        """An edit that asks something further, and finds no fault with the answer before."""
        earlier = before.as_earlier("", is_corrected=False)
        question = edited_request(earlier, sql, self.pipeline.context(""))
        run = Run(run_id=self.new_id(), question=question, follows=before.run_id, earlier=earlier)
        return self._attempt(run, replace(request_of(run), sql=sql), on_step)

    def _attempt(self, run: Run, request: Request, on_step: Callable[[Step], None] | None) -> Run:
        with suppress(Nl2sqlError):  # The run holds the failure.
            self._answer(run, request, on_step)
        return run

    def _answer(self, run: Run, request: Request, on_step: Callable[[Step], None] | None) -> None:
        with self._recording(run, on_step) as transcript:
            run.embedder = self.pipeline.retriever.embedder.name
            self._finish(run, self.pipeline.answer(request, transcript))

    def query(self, sql: str) -> Run:
        """A query typed by hand is a run too. A failure is recorded, then raised."""
        run = Run(kind="query", sql=as_text(sql))
        with self._recording(run) as transcript:
            self._finish(run, self.pipeline.run_typed(sql, transcript))
        return run

    def _finish(self, run: Run, outcome: Outcome) -> None:
        _note_outcome(run, outcome)
        if self.files_behind and outcome.chosen:
            run.source_files = self.files_behind(outcome.chosen.result)
            # After a reload in mid-run, nothing says which of the two loads the query read.
            if self.pipeline.database.fingerprint() != run.data_fingerprint:
                run.source_files = [SourceFile(name=file.name, sha256=None) for file in run.source_files]

    @contextmanager
    def _recording(self, run: Run, on_step: Callable[[Step], None] | None = None) -> Iterator[Transcript]:
        def save() -> None:
            _note_transcript(run, transcript)
            if self.keeps_runs:
                self.log.save(run)

        def after_step(step: Step) -> None:
            with suppress(StorageError):  # Reported once, at the end.
                save()
            if on_step:
                on_step(step)

        started, transcript = time.monotonic(), Transcript(after_step)
        run.settings = self.pipeline.settings.model_dump()
        with suppress(StorageError):
            save()
        try:
            run.data_fingerprint = self.pipeline.database.fingerprint()
            yield transcript
        except BaseException as error:
            run.status = "failed"
            run.reason = "Interrupted." if isinstance(error, KeyboardInterrupt) else as_text(str(error))
            raise
        finally:
            run.usage.seconds = round(time.monotonic() - started, 3)
            try:
                save()
            except StorageError as error:
                run.findings.append(Finding.warning("not_recorded", f"This run was not recorded. {error}"))
                run.support, run.supported_by = "unverified", None


def request_of(run: Run) -> Request:
    earlier = run.earlier
    if earlier and earlier.is_corrected and earlier.said and not earlier.sql:
        # With no query to change, the question is asked afresh, and the correction is part of it.
        return Request(joined(run.question, " ".join(earlier.corrections)))
    return Request(
        run.question, earlier=earlier if earlier and (earlier.sql or earlier.is_corrected) else None
    )


def _note_transcript(run: Run, transcript: Transcript) -> None:
    run.model, run.prompt = transcript.model, transcript.parts
    run.steps, run.replies = transcript.steps, transcript.replies
    run.usage.prompt_tokens = sum(reply.prompt_tokens for reply in run.replies)
    run.usage.evaluated_tokens = sum(reply.evaluated_tokens for reply in run.replies)
    run.usage.generated_tokens = sum(reply.generated_tokens for reply in run.replies)
    # Once a starter is credited, the examples are not made anew.
    if (prompt := transcript.prompt) and not run.influence_method:
        in_prompt = {part.example_id for part in run.prompt}
        run.examples = [Shown(**dict(match)) for match in prompt.retrieved if match.id in in_prompt]
        run.dropped_examples = [match.id for match in prompt.retrieved if match.id not in in_prompt]
        run.first_examples = [match.id for match in run.examples if match.id not in prompt.held_back]
        run.given_tables = prompt.given_tables
    for example in run.examples:
        example.steps = transcript.example_steps.get(example.id, [])


def _note_outcome(run: Run, outcome: Outcome) -> None:
    run.answer, run.reason = outcome.answer, outcome.reason
    run.findings, run.rests_on, run.change = outcome.findings, outcome.rests_on, outcome.change
    if outcome.chosen is None:
        run.status = "no_answer"
        return
    result, source = outcome.chosen.result, outcome.chosen.step.source
    run.sql, run.written_sql = result.sql or outcome.chosen.sql, outcome.chosen.sql
    run.columns, run.rows, run.truncated = result.columns, result.rows, result.truncated
    run.status, run.result_sha256 = "answered", result.sha256()
    run.basis, run.whole_result = outcome.chosen.basis, outcome.chosen.whole_result
    if account := outcome.account:
        run.explanation, run.clauses = account.explanation.text, account.explanation.clauses
        run.headline, run.labels, run.formats = outcome.headline, account.labels, account.formats
        run.alternatives = account.alternatives
    if sure := outcome.confidence:
        run.confidence, run.confidence_band = sure.chance, sure.band
        run.doubt, run.signals = sure.doubt, sure.signals
    if outcome.rests_on and (source == "stored" or source == "adapted"):
        run.sql_source, run.examples = source, [Shown(**dict(outcome.rests_on))]
        run.credit_directly(outcome.rests_on.id)
    elif outcome.starter:
        run.sql_source = "starter"
        run.credit_directly(outcome.starter.id)
    elif source == "edited":
        run.sql_source = "edited"
        run.credit_directly(None)
    elif run.kind != "query":
        run.sql_source = "model"
    # A caveat is about the table, and is no fault of this answer.
    if outcome.rests_on and all(finding.code == "caveat" for finding in shown(run.findings)):
        run.support, run.supported_by = "supported", outcome.rests_on.id
