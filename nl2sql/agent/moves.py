"""Carrying out what the model asks for, unless it has asked for that before."""

from dataclasses import dataclass

from nl2sql.agent.actions import Actions
from nl2sql.agent.transcript import Candidate, Transcript, TryQuery
from nl2sql.errors import QueryError
from nl2sql.sql.text import normalise
from nl2sql.trace import QUERY, Step

_CUT_OFF = "The reply was cut off at its limit, so nothing was run. Write a shorter query."


@dataclass
class Move:
    step: Step
    """The one that the model is told of."""
    candidate: Candidate | None = None
    """Only for a query that ran."""
    is_repeat: bool = False


class Moves:
    def __init__(self, actions: Actions, try_query: TryQuery, transcript: Transcript) -> None:
        self._actions, self._try_query, self._transcript = actions, try_query, transcript
        self._earlier: dict[tuple[str, str, bool], Move] = {}

    def make(self, step: Step) -> Move:
        is_cut_off = step.failed
        same = step.action, normalise(step.input), is_cut_off
        if step.action and (earlier := self._earlier.get(same)):
            return self._repeat(step, earlier)
        if step.action == QUERY and not is_cut_off:
            candidate = self._try_query(step)
            move = Move(candidate.step, None if candidate.step.failed else candidate)
            self._earlier[QUERY, normalise(candidate.sql), False] = move
        else:
            move = self._look_around(step)
        self._earlier[same] = move
        return move

    def forget(self) -> None:
        self._earlier.clear()

    def _repeat(self, step: Step, earlier: Move) -> Move:
        advice = "It failed. Write a different query." if earlier.step.failed else "Use its observation."
        step.observation = f"Error: {_CUT_OFF}" if step.failed else f"You already ran exactly that. {advice}"
        step.failed = earlier.step.failed
        self._transcript.add(step)
        return Move(step, earlier.candidate, is_repeat=True)

    def _look_around(self, step: Step) -> Move:
        try:
            if not step.action:
                raise QueryError(
                    f"No query has succeeded, so there is nothing to answer from. Run {QUERY} first."
                )
            if step.failed:
                raise QueryError(_CUT_OFF)
            step.observation = self._actions.run(step.action, step.input).text
        except QueryError as error:
            self._transcript.errors.append(error)
            step.observation, step.failed = f"Error: {error}", True
        self._transcript.add(step)
        return Move(step)
