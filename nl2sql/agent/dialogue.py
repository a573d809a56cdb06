"""The ReAct dialogue: the model names an action, we show what came back, and so on until it answers.

A query with no Action is the model's answer. One with an Action is a look around if an example looks around
so, or if the model goes on to another query. It is the answer only if the model ends on it.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from nl2sql.agent.chat import Chat
from nl2sql.agent.example_text import after_a_look
from nl2sql.agent.hints import today_for
from nl2sql.agent.moves import Move, Moves
from nl2sql.agent.prompt import Part
from nl2sql.agent.replies import FinalAnswer, is_bare_query, read_reply
from nl2sql.agent.request_text import request_in_brief
from nl2sql.agent.transcript import Ending
from nl2sql.context import Context
from nl2sql.examples.following import is_like_a_look
from nl2sql.examples.leading import Lead
from nl2sql.models.base import Reply
from nl2sql.trace import QUERY, Step, labelled, lines, write_action

_DECLINES = re.compile(r"^no such data\b|\bI (cannot|can't|am unable to) answer\b", re.IGNORECASE)
_QUERY_OPENING, _ANSWER_OPENING = "SELECT", "Final Answer:"
# Offered only after an early answer. In the instructions, a small model takes it for rows that surprise it.
_WAY_OUT = "If no table holds what is asked for, reply: No such data."
_WORD_IT = "If that is the answer, give the Final Answer in words."


class Dialogue:
    def __init__(self, context: Context, chat: Chat, moves: Moves) -> None:
        self.context, self.chat, self.ending = context, chat, Ending()
        self._question, self._moves = (
            lines(request_in_brief(context), today_for(context.question, context.mentions)),
            moves,
        )
        examples = [example.trace for example in context.examples]
        self._is_a_look = partial(is_like_a_look, examples=examples, schema=context.schema)
        self._opening = ""
        """What the model's next turn is begun with."""
        self._with_rows: Move | None = None
        """The query that a Final Answer would be about."""
        self._is_corrected = False
        self._led: list[Part] = []
        self._fork: tuple[list[Part], str, bool] | None = None

    def queries(self) -> Iterator[Move]:
        """Each query that may be the answer. The caller then stops, starts again, or has the model told.

        One that had an Action comes a second time, as an answer, if the model ends on it.
        """
        while not (limit := self.limit_reached()):
            is_last_word = self.chat.replies_left == 0  # It may only word what was found.
            reply = self.chat.reply(self.chat.parts, _ANSWER_OPENING if is_last_word else self._opening)
            said = read_reply(reply.text, reply.cut_off)
            if not isinstance(said, FinalAnswer):
                if not is_last_word:
                    yield from self._carry_out(said, reply)
            elif (declined := _DECLINES.search(said.text) is not None) or self._with_rows:
                self.ending = Ending(wording=said.text, declined=declined)
                if declined or self._is_corrected or not self._with_rows:
                    return
                yield replace(self._with_rows, is_answer=True, wording=said.text)
                self.ending = Ending()
            else:
                self._correct_early_answer(said)
        self.ending = Ending(limit_reached=limit)

    def _carry_out(self, step: Step, reply: Reply) -> Iterator[Move]:
        is_answer = step.action == QUERY and is_bare_query(reply.text)
        step.turn = _turn(self.chat.parts)
        step.is_look = step.action == QUERY and not is_answer and self._is_a_look(step.input)
        move = self._moves.make(step, reply, is_answer=is_answer)
        if step.action != QUERY or step.is_look:
            self.tell(move)
            return
        if not (self._fork and (self._is_corrected or move.is_repeat)):
            self._fork = list(self.chat.parts), self._opening, is_answer
        yield move

    def limit_reached(self) -> str:
        return self.chat.limit_reached(spare_replies=1 if self._with_rows else 0)

    def follow(self, lead: Lead) -> None:
        """Take an example's looks around. They go on in the prompt as if the model had taken them."""
        start = len(self.chat.parts)
        for step in lead.steps:
            step.turn, step.is_look = _turn(self.chat.parts), step.action == QUERY
            self.tell(self._moves.make(step))
        self._moves.forget()
        self._led, self._opening = self.chat.parts[start:], lead.opening or self._opening
        for part in self._led:
            part.example_id = lead.example.id  # So that an audit leaves them out with it.

    def start_again(self, prompt: list[Part]) -> None:
        """Afresh, since a model that sees its own query repeats it."""
        self.chat.parts[:], self._fork = [*prompt, *self._led], None
        self._moves.forget()

    def variants(self, count: int) -> Iterator[Move | None]:
        """Other replies in place of the first try at an answer. Those that are tries too are carried out."""
        assert self._fork
        parts, opening, was_answer = self._fork
        for reply in self.chat.variants(parts, opening, count):
            said, is_answer = read_reply(reply.text, reply.cut_off), is_bare_query(reply.text)
            if isinstance(said, FinalAnswer) or said.action != QUERY:
                yield None
            elif is_answer or not (was_answer or self._is_a_look(said.input)):
                said.source, said.turn = "variant", _turn(parts)
                yield self._moves.make(said, reply, is_answer=is_answer)
            else:
                yield None

    def tell(self, move: Move) -> None:
        step = move.step
        is_try = step.action == QUERY and not step.is_look
        if move.is_answer and self._with_rows and not self._with_rows.is_answer:
            self._with_rows = None  # The model went on from that one, so it was a look around.
        if is_try and move.candidate:
            self._with_rows = move
        self._is_corrected = is_try and (move.is_answer or move.is_faulty)

        self._opening, prompting = "", after_a_look(self._question)
        if is_try and move.candidate and move.is_repeat and not move.is_answer:
            self._opening, prompting = _ANSWER_OPENING, ""
        elif self._is_corrected or step.failed or move.is_repeat:
            self._opening, prompting = _QUERY_OPENING, self._try_again
        elif is_try:
            prompting = f"{_WORD_IT} If not, go on with: {self._question}"
        said = step.input if move.is_answer else write_action(step)
        if move.wording is not None:
            said = labelled("Final Answer", move.wording) or _ANSWER_OPENING
        self.chat.add_turn(said, move.observation, prompting)

    def _correct_early_answer(self, said: FinalAnswer) -> None:
        # A model that said nothing has not tried to answer, and would take any way out.
        steps = self.chat.transcript.steps
        may_decline = bool(said.text) and all(step.action and not step.is_look for step in steps)
        move = self._moves.make(Step(thought=said.thought, action=""))
        self._opening, prompting = ("", _WAY_OUT) if may_decline else (_QUERY_OPENING, self._try_again)
        self.chat.add_turn(labelled("Final Answer", said.text), move.step.observation, prompting)

    @property
    def _try_again(self) -> str:
        return f"Write a correct query for: {self._question}"


def _turn(parts: list[Part]) -> int:
    return sum(part.kind == "reply" for part in parts)
