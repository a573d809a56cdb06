"""Trying a query: mend it, run it, and check it against the question."""

from dataclasses import dataclass, field, replace

from nl2sql.agent.transcript import Candidate, Transcript
from nl2sql.answering.ranking import first_empty
from nl2sql.catalog.actions import Actions, describe_result
from nl2sql.checks import suite
from nl2sql.checks.dropped_conditions import dropped_conditions
from nl2sql.context import Context
from nl2sql.errors import QueryError
from nl2sql.examples.following import purpose
from nl2sql.findings import Finding
from nl2sql.repair.mending import Mended, mend
from nl2sql.trace import QUERY, Step, lines

_MAY_BE_TRUE = "That may be the truth. Keep every condition that the question asks for."


@dataclass
class Trials:
    context: Context
    actions: Actions
    transcript: Transcript
    ran: list[Candidate] = field(default_factory=list)
    """The model's queries that ran, in order, without its looks around."""

    def try_query(self, step: Step) -> Candidate:
        """An example's query is the user's own, so it is never mended."""
        is_reused = step.source in ("stored", "adapted")
        mended = (
            Mended(step.input, [])
            if is_reused or step.source == "example"
            else mend(step.input, self.context)
        )
        if mended.changes:
            self._run(step, mended.choice)  # Only so that the audit shows what the model's own query gives.
            self.transcript.add(step)
            thought = " ".join(dict.fromkeys(mended.changes))
            step = Step(thought=thought, action=QUERY, input=mended.sql, source="mended", turn=step.turn)
            step.is_look = self.transcript.steps[-1].is_look
        candidate = self._run(step, mended.choice, is_reused=is_reused)
        if not step.failed and is_reused:
            candidate.findings = suite.on_users_query(candidate.sql, self.context)
        elif not step.failed:
            self._check_the_models(candidate, mended.choice)
        self.transcript.add(step)
        return candidate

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

    def _check_the_models(self, candidate: Candidate, choice: str) -> None:
        step, check = candidate.step, suite.on_look if candidate.step.is_look else suite.on_models_query
        seen = [one for one in self.transcript.steps if one.turn < step.turn and not one.failed]
        context = replace(self.context, looks=seen)
        candidate.findings = check(candidate.sql, candidate.result, context)
        if choice:
            message = f"The tables may be joined wrongly. {choice}"
            candidate.findings.append(Finding.error("unclear_join", message))
        if not step.is_look:
            self.ran = [earlier for earlier in self.ran if not self._was_a_search(earlier, candidate)]
            if empty := first_empty(self.ran):
                candidate.findings += dropped_conditions(empty.sql, candidate.sql, context)
            self.ran.append(candidate)

        told = [finding.message for finding in candidate.findings if finding.severity == "error"]
        if candidate.result.is_empty and not step.is_look:
            told.append(_MAY_BE_TRUE)
        candidate.step.observation = lines(candidate.step.observation, " ".join(told))

    def _was_a_search(self, earlier: Candidate, later: Candidate) -> bool:
        """Whether an action only sought a value. That it found none is then no answer to fall back on."""
        if not earlier.had_action:
            return False
        before, after = (self.context.schema.parse_as_meant(one.sql) for one in (earlier, later))
        _, selected, calls = purpose(before)
        is_search = not calls and any(condition.ref in selected for condition in before.conditions())
        return is_search and purpose(before) != purpose(after)
