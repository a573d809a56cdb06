"""Running what the model asks for, mending it where code can, and keeping every step for the audit."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace

from nl2sql.agent.actions import Actions, Observation
from nl2sql.agent.candidates import Candidate, Candidates
from nl2sql.context import Context
from nl2sql.errors import QueryError
from nl2sql.repair.mending import mend
from nl2sql.sql.text import normalise
from nl2sql.trace import QUERY, Step, lines

_CUT_OFF = "The reply was cut off at its limit, so nothing was run. Write a shorter query."
_MAY_BE_TRUE = "That may be the truth. Keep every condition that the question asks for."


@dataclass
class Attempt:
    step: Step
    candidate: Candidate | None = None
    is_repeat: bool = False


class Attempts:
    def __init__(self, context: Context, actions: Actions) -> None:
        self.context = context
        self.steps: list[Step] = []
        self.errors: list[QueryError] = []
        self.candidates = Candidates(context)
        self._actions = actions
        self._earlier: dict[tuple[str, str, bool], Attempt] = {}

    def make(self, step: Step) -> Generator[Step, None, Attempt]:
        """Yields the step, and its mended form if there is one. Returns the one that counts."""
        is_cut_off = step.failed
        same = step.action, normalise(step.input), is_cut_off
        if step.action and (earlier := self._earlier.get(same)):
            advice = "It failed. Write a different query." if earlier.step.failed else "Use its observation."
            step.observation = (
                f"Error: {_CUT_OFF}" if is_cut_off else f"You already ran exactly that. {advice}"
            )
            step.failed = earlier.step.failed
            self.steps.append(step)
            yield step
            return replace(earlier, step=step, is_repeat=True)

        if step.action != QUERY or is_cut_off:
            attempt = self._earlier[same] = self._run(step)
            yield step
            return attempt
        mended = mend(step.input, self.context)
        attempt = self._run(step, mended.choice, is_replaced=bool(mended.changes))
        yield step
        if mended.changes:
            thought = " ".join(dict.fromkeys(mended.changes))
            better = Step(thought=thought, action=QUERY, input=mended.sql, source="mended", turn=step.turn)
            attempt = self._run(better, mended.choice)
            yield attempt.step
        self._earlier[same] = self._earlier[QUERY, normalise(mended.sql), False] = attempt
        return attempt

    def allow_repeats(self) -> None:
        """For a model that starts again, and so has not seen what its steps gave."""
        self._earlier.clear()

    def _run(self, step: Step, choice: str = "", *, is_replaced: bool = False) -> Attempt:
        """A query that is about to be replaced by its mended form is run only for the record."""
        attempt = Attempt(step)
        try:
            found = self._observe(step)
            step.observation = found.text
            if found.result and not is_replaced:
                candidate = attempt.candidate = self.candidates.add(step.input, found)
                candidate.doubts += [f"The tables may be joined wrongly. {choice}"] * bool(choice)
                caution = _MAY_BE_TRUE * found.result.is_empty
                step.observation = lines(found.text, " ".join([*candidate.doubts, caution]).strip())
        except QueryError as error:
            self.errors.append(error)
            step.observation, step.failed = f"Error: {error} {choice}".strip(), True
        self.steps.append(step)
        return attempt

    def _observe(self, step: Step) -> Observation:
        if not step.action:
            raise QueryError(
                f"No query has succeeded, so there is nothing to answer from. Run {QUERY} first."
            )
        if step.failed:
            raise QueryError(_CUT_OFF)
        found = self._actions.run(step.action, step.input)
        if found.result and not found.result.tables:
            raise QueryError("The query reads no table, so it says nothing about the data.")
        return found

    def best(self, attempts: Sequence[Attempt]) -> Attempt | None:
        ran = [attempt.candidate for attempt in attempts if attempt.candidate]
        best = self.candidates.best(ran) if ran else None
        return next((attempt for attempt in attempts if best and attempt.candidate is best), None)
