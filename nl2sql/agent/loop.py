"""The ReAct loop: the model names an action, we run it and show what came back, until it answers."""

import re
import time
from collections.abc import Iterator

from nl2sql.agent.actions import Actions, Observation
from nl2sql.agent.prompt import Part
from nl2sql.agent.replies import STOP, FinalAnswer, read_reply
from nl2sql.errors import QueryError
from nl2sql.models.base import Model, Reply
from nl2sql.settings import Settings
from nl2sql.sqltext import normalise
from nl2sql.trace import QUERY, Step, labelled, write_action

_MIN_REPLY_TOKENS = 32
_DECLINES = re.compile(r"\b(cannot|can't|unable to) answer\b", re.IGNORECASE)
_QUERY_OPENING = f"Action: {QUERY}\nAction Input:"
_ANSWER_OPENING = "Final Answer:"


class Loop:
    """One question's loop. After `run`, or an interruption of it, the attributes hold what happened."""

    def __init__(self, prompt: list[Part], model: Model, actions: Actions, settings: Settings) -> None:
        self.parts = list(prompt)
        self.replies: list[Reply] = []
        self.steps: list[Step] = []
        self.errors: list[QueryError] = []
        self.sql: str | None = None
        self.found: Observation | None = None
        """What the last successful query, `sql`, returned."""
        self.answer: FinalAnswer | None = None
        self.declined = False
        self.limit_reached = ""
        self._model, self._actions, self._settings = model, actions, settings
        self._opening = ""

    def run(self) -> Iterator[Step]:
        deadline = time.monotonic() + self._settings.max_seconds
        while not (limit := self._limit_reached(deadline)):
            if len(self.steps) == self._settings.max_steps:
                self._opening = _ANSWER_OPENING  # One more turn, only to word what was found.
            reply = self._model.reply(
                self.parts,
                opening=self._opening,
                stop=STOP,
                max_tokens=self._settings.max_tokens,
                deadline=deadline,
            )
            self.replies.append(reply)
            move = read_reply(reply.text, reply.cut_off)

            if isinstance(move, FinalAnswer):
                self.declined = bool(_DECLINES.search(move.text))
                if self.found or self.declined:
                    self.answer = move
                    return
                step = Step(thought=move.thought, action="")
                said = reply.text.strip() if not move.text else labelled("Final Answer", move.text)
            else:
                step, said = move, write_action(move)
            if len(self.steps) < self._settings.max_steps:
                self._act(step)
                self.steps.append(step)
                self.parts.append(Part(kind="reply", role="assistant", text=said))
                self.parts.append(
                    Part(kind="observation", role="user", text=labelled("Observation", step.observation))
                )
                yield step
        self.limit_reached = limit

    def _limit_reached(self, deadline: float) -> str:
        settings = self._settings
        if len(self.replies) >= settings.max_steps + bool(self.found):
            return f"its limit of {settings.max_steps} steps (max_steps)"
        if time.monotonic() > deadline:
            return f"its limit of {settings.max_seconds:g} s (max_seconds)"
        if self._model.count_tokens(self.parts) + _MIN_REPLY_TOKENS > self._model.context_tokens:
            return f"the end of its context of {self._model.context_tokens:,} tokens (context_tokens)"
        return ""

    def _act(self, step: Step) -> None:
        """Fill in the step's observation, and choose how the next turn begins."""
        try:
            self._opening = self._opening_after_correction(step)
            observation = self._observe(step)
        except QueryError as error:
            self.errors.append(error)
            step.observation, step.failed = f"Error: {error}", True
            return
        step.observation, self._opening = observation.text, ""
        if observation.result:
            self.sql, self.found = step.input, observation

    def _opening_after_correction(self, step: Step) -> str:
        """A small model that has lost its way finds it again when its turn is begun for it."""
        repeats_success = self.sql is not None and normalise(step.input) == normalise(self.sql)
        return _ANSWER_OPENING if repeats_success else _QUERY_OPENING

    def _observe(self, step: Step) -> Observation:
        if not step.action:
            raise QueryError(
                f"No query has succeeded, so there is nothing to answer from. Run {QUERY} first."
            )
        if step.failed:
            raise QueryError("The reply was cut off at its limit, so nothing was run. Write a shorter query.")
        for earlier in self.steps:
            same = (earlier.action, normalise(earlier.input)) == (step.action, normalise(step.input))
            if same and "cut off" not in earlier.observation:
                advice = "It failed. Write a different query." if earlier.failed else "Use its observation."
                raise QueryError(f"You already ran exactly that. {advice}")
        observation = self._actions.run(step.action, step.input)
        if observation.result and not observation.result.tables:
            raise QueryError("The query reads no table, so it says nothing about the data.")
        return observation
