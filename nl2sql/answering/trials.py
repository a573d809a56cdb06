"""Trying a query: mend it, run it, hold it against its careful twin, and check it against the question."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from nl2sql.agent.transcript import Candidate, Transcript
from nl2sql.answering.habits import Habit, lessons_left_out
from nl2sql.answering.ranking import first_empty
from nl2sql.catalog.actions import Actions, describe_result
from nl2sql.checks import suite
from nl2sql.checks.dropped_conditions import dropped_conditions
from nl2sql.context import Context
from nl2sql.engines.base import Result
from nl2sql.errors import QueryError
from nl2sql.examples.following import purpose
from nl2sql.findings import Finding
from nl2sql.repair.mending import Mended, mend
from nl2sql.revising.rules import with_earlier_filters
from nl2sql.revising.taught import Need, with_lessons
from nl2sql.trace import QUERY, Step, lines
from nl2sql.traps.twin import Twin, careful_twin

_MAY_BE_TRUE = "That may be the truth. Keep every condition that the question asks for."


@dataclass
class Trials:
    context: Context
    actions: Actions
    transcript: Transcript
    ran: list[Candidate] = field(default_factory=list)
    """The model's queries that ran, in order, without its looks around."""

    def try_query(self, step: Step) -> Candidate:
        """An example's query, and an edit, are the user's own, so they are never mended."""
        is_reused, context = step.source in ("stored", "adapted", "edited"), self.context
        step.input = context.schema.dialect.in_standard_sql(step.input)
        is_own = is_reused or step.source == "example"
        mended = Mended(step.input, []) if is_own else mend(step.input, context)
        if not (is_own or step.is_look):
            self._put_in_what_is_known(mended)
        if mended.changes:
            self._run(step, mended.choice)  # Only so that the audit shows what the model's own query gives.
            step = self._replaced(step, mended.sql, mended.changes)
        started = time.monotonic()
        candidate, traps = self._run(step, mended.choice, is_reused=is_reused), []
        if not step.failed and step.source != "example":
            twin = self._twin(step.input, candidate.result, started)
            if twin.problems and not is_own:
                step = self._replaced(step, twin.sql, [trap.mending for trap in twin.problems])
                candidate, twin.problems = self._run(step, mended.choice), {}
            traps = twin.findings()
        if not step.failed and is_reused:
            candidate.findings = suite.on_users_query(candidate.sql, context)
        elif not step.failed:
            self._check_the_models(candidate, mended)
        candidate.findings += traps
        self.transcript.add(step)
        return candidate

    def _put_in_what_is_known(self, mended: Mended) -> None:
        """From the earlier query, and from the user's lessons."""
        if (kept := with_earlier_filters(mended.sql, self.context)) != mended.sql:
            mended.sql = kept
            mended.changes.append("The earlier query's filters were kept.")
        for taught in with_lessons(mended.sql, self.context, Need.SURE):
            mended.sql = taught.sql
            mended.changes.append(f"The example {taught.example.id} teaches: {taught.point}")

    def try_typed(self, sql: str) -> Candidate:
        """It is never mended, and its failure is raised."""
        sql = self.context.schema.dialect.in_standard_sql(sql)
        started, result = time.monotonic(), self.actions.query(sql)
        self.transcript.add(step := Step(action=QUERY, input=sql, observation=describe_result(result).text))
        twin = self._twin(sql, result, started)
        return Candidate(sql, step, result, [*twin.findings(), *suite.on_users_query(sql, self.context)])

    def _twin(self, sql: str, result: Result, started: float) -> Twin:
        seconds = time.monotonic() - started
        return careful_twin(self.context.schema.parse(sql), result, self.context.probes, seconds)

    def _replaced(self, step: Step, sql: str, changes: list[str]) -> Step:
        self.transcript.add(step)
        thought = " ".join(dict.fromkeys(changes))
        return Step(
            thought=thought, action=QUERY, input=sql, source="mended", turn=step.turn, is_look=step.is_look
        )

    def _run(self, step: Step, choice: str, *, is_reused: bool = False) -> Candidate:
        try:
            found = describe_result(result := self.actions.query(step.input))
            if not (result.tables or is_reused):
                raise QueryError("The query reads no table, so it says nothing about the data.")
        except QueryError as error:
            if not is_reused:
                self.transcript.errors.append(error)
            step.observation, step.failed = f"Error: {error} {choice}".strip(), True
            return Candidate(step.input, step, findings=[Finding.fatal("query_failed", str(error))])
        step.observation = found.text
        return Candidate(step.input, step, result, rows_shown=found.rows_shown)

    def _check_the_models(self, candidate: Candidate, mended: Mended) -> None:
        step, check = candidate.step, suite.on_look if candidate.step.is_look else suite.on_models_query
        seen = [one for one in self.transcript.steps if one.turn < step.turn and not one.failed]
        context = replace(self.context, looks=seen)
        candidate.findings = check(candidate.sql, candidate.result, context)
        if candidate.sql != mended.sql:  # The constants that its twin brought in are no fault of the model's.
            own = {finding.code for finding in check(mended.sql, candidate.result, context)}
            candidate.findings = [finding for finding in candidate.findings if finding.code in own]
        if mended.choice:
            message = f"The tables may be joined wrongly. {mended.choice}"
            candidate.findings.append(Finding.error("unclear_join", message))
        if not step.is_look:
            candidate.findings += [one.finding for one in self.left_out(candidate, lessons_left_out)]
            self.ran = [earlier for earlier in self.ran if not self._was_a_search(earlier, candidate)]
            if empty := first_empty(self.ran):
                candidate.findings += dropped_conditions(empty.sql, candidate.sql, context)
            self.ran.append(candidate)

        told = [finding.message for finding in candidate.findings if finding.severity == "error"]
        if candidate.result.is_empty and not step.is_look:
            told.append(_MAY_BE_TRUE)
        candidate.step.observation = lines(candidate.step.observation, " ".join(told))

    def left_out(self, candidate: Candidate, find: Callable[[str, Context], Iterator[Habit]]) -> list[Habit]:
        """Only those that would change its result."""
        found, size = find(candidate.sql, self.context), self.actions.max_rows
        results = ((one, self.context.probes.result(one.sql, size)) for one in found)
        return [one for one, result in results if result and result.rows != candidate.result.rows]

    def _was_a_search(self, earlier: Candidate, later: Candidate) -> bool:
        """Whether an action only sought a value. That it found none is then no answer to fall back on."""
        if not earlier.had_action:
            return False
        before, after = (self.context.schema.parse_as_meant(one.sql) for one in (earlier, later))
        _, selected, calls = purpose(before)
        is_search = not calls and any(condition.ref in selected for condition in before.conditions())
        return is_search and purpose(before) != purpose(after)
