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
from nl2sql.trace import QUERY, Step, labelled, lines, write_action

_MIN_REPLY_TOKENS = 32
_DECLINES = re.compile(r"^no such data\b|\bI (cannot|can't|am unable to) answer\b", re.IGNORECASE)
_CUT_OFF = "The reply was cut off at its limit, so nothing was run. Write a shorter query."
_QUERY_OPENING = f"Action: {QUERY}\nAction Input:"
_ANSWER_OPENING = "Final Answer:"


class Loop:
    """One question's loop. After `run`, or an interruption of it, the attributes hold what happened."""

    def __init__(
        self, question: str, prompt: list[Part], model: Model, actions: Actions, settings: Settings
    ) -> None:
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
        self._question, self._opening = question, ""

    def run(self) -> Iterator[Step]:
        settings = self._settings
        deadline = time.monotonic() + settings.max_seconds
        while not (limit := self._limit_reached(deadline)):
            last_word = len(self.steps) == settings.max_steps  # One more turn, only to word what was found.
            reply = self._model.reply(
                self.parts,
                opening=_ANSWER_OPENING if last_word else self._opening,
                stop=STOP,
                max_tokens=settings.max_tokens,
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
                # A model that said nothing has not tried to answer, and would take any way out.
                may_decline = bool(move.text) and all(earlier.action for earlier in self.steps)
                yield self._take(step, labelled("Final Answer", move.text), may_decline)
            elif not last_word:
                yield self._take(move, write_action(move))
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

    def _take(self, step: Step, said: str, may_decline: bool = False) -> Step:
        """Run a step, and add it to the conversation with what came of it.

        A small model forgets the question among the examples, so it is told again what to do next. After a
        mistake, its next turn is also begun for it.
        """
        self._opening, prompting = "", ""
        try:
            observation = self._observe(step)
            step.observation = observation.text
            if observation.result:
                self.sql, self.found = step.input, observation
                prompting = f"Now give the Final Answer, in words, to: {self._question}"
        except QueryError as error:
            self.errors.append(error)
            step.observation, step.failed = f"Error: {error}", True
            if self.sql and normalise(step.input) == normalise(self.sql):
                self._opening = _ANSWER_OPENING
            elif may_decline:
                # Offered only here. In the instructions, a small model takes it for rows that surprise it.
                prompting = "If no table holds what is asked for, reply: No such data."
            else:
                self._opening, prompting = _QUERY_OPENING, f"Write a correct query for: {self._question}"
        self.steps.append(step)
        shown = lines(labelled("Observation", step.observation), prompting)
        self.parts += [
            Part(kind="reply", role="assistant", text=said),
            Part(kind="observation", role="user", text=shown),
        ]
        return step

    def _observe(self, step: Step) -> Observation:
        if not step.action:
            raise QueryError(
                f"No query has succeeded, so there is nothing to answer from. Run {QUERY} first."
            )
        if step.failed:
            raise QueryError(_CUT_OFF)
        for earlier in self.steps:
            same = (earlier.action, normalise(earlier.input)) == (step.action, normalise(step.input))
            if same and earlier.observation != f"Error: {_CUT_OFF}":
                advice = "It failed. Write a different query." if earlier.failed else "Use its observation."
                raise QueryError(f"You already ran exactly that. {advice}")
        observation = self._actions.run(step.action, step.input)
        if observation.result and not observation.result.tables:
            raise QueryError("The query reads no table, so it says nothing about the data.")
        return observation
