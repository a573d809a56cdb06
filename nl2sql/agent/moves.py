"""Carrying out what the model asks for, unless it has asked for that before."""

from dataclasses import dataclass, replace

from nl2sql.agent.transcript import Candidate, Transcript, TryQuery, Writing
from nl2sql.catalog.actions import Actions
from nl2sql.errors import QueryError
from nl2sql.findings import Finding
from nl2sql.models.base import Reply
from nl2sql.sql.text import normalise
from nl2sql.trace import QUERY, Step

_CUT_OFF = "The reply was cut off at its limit, so nothing was run. Write a shorter query."
_NO_QUERY = f"No query has succeeded, so there is nothing to answer from. Run {QUERY} first."
_ONLY_LOOKED = "That was only a look around. No query has answered the question yet."


@dataclass
class Move:
    step: Step
    """The one that the model is told of."""
    candidate: Candidate | None = None
    """Only for a query that ran."""
    is_repeat: bool = False
    is_answer: bool = False
    """Whether the model gave the query as its answer."""
    wording: str | None = None
    """The Final Answer by which it did so, if not by writing the query with no Action."""

    @property
    def is_faulty(self) -> bool:
        """Whether the query is wrong even as a look around."""
        candidate = self.candidate
        return not candidate or candidate.result.is_empty or any(map(_spoils_a_look, candidate.findings))

    @property
    def observation(self) -> str:
        """A query that may be a look around is not blamed for leaving out part of the question."""
        if not self.candidate or self.is_answer or self.is_faulty:
            return self.step.observation
        return self.step.observation.partition("\n")[0]


def _spoils_a_look(finding: Finding) -> bool:
    incomplete = ("value_not_used", "number_not_used", "part_of_answer", "negation_lost")
    return finding.severity in ("fatal", "error") and finding.code not in incomplete


class Moves:
    def __init__(self, actions: Actions, try_query: TryQuery, transcript: Transcript) -> None:
        self._actions, self._try_query, self._transcript = actions, try_query, transcript
        self._earlier: dict[tuple[str, str, bool, bool], Move] = {}

    def make(self, step: Step, reply: Reply | None = None, *, is_answer: bool = False) -> Move:
        move = self._make(step)
        if move.candidate:
            move.candidate.had_action = not is_answer
        if move.candidate and reply and not move.is_repeat:
            move.candidate.writing = Writing.of(step.input, reply)
        return replace(move, is_answer=is_answer)

    def _make(self, step: Step) -> Move:
        is_cut_off = step.failed
        same = step.action, normalise(step.input), is_cut_off, step.is_look
        if step.action and (earlier := self._earlier.get(same)):
            return self._repeat(step, earlier)
        if step.action == QUERY and not is_cut_off:
            candidate = self._try_query(step)
            move = Move(candidate.step, None if candidate.step.failed else candidate)
            self._earlier[QUERY, normalise(candidate.sql), False, step.is_look] = move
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
                raise QueryError(_ONLY_LOOKED if self._transcript.has_looked else _NO_QUERY)
            if step.failed:
                raise QueryError(_CUT_OFF)
            step.observation = self._actions.run(step.action, step.input).text
        except QueryError as error:
            self._transcript.errors.append(error)
            step.observation, step.failed = f"Error: {error}", True
        self._transcript.add(step)
        return Move(step)
