"""The ReAct dialogue: the model names an action, we show what came back, and so on until it answers."""

import re
from collections.abc import Iterator

from nl2sql.agent.actions import Actions
from nl2sql.agent.chat import Chat
from nl2sql.agent.moves import Move, Moves
from nl2sql.agent.prompt import Part
from nl2sql.agent.replies import FinalAnswer, is_bare_query, read_reply
from nl2sql.agent.transcript import Ending, TryQuery
from nl2sql.models.base import Reply
from nl2sql.trace import QUERY, Step, labelled, write_action

_DECLINES = re.compile(r"^no such data\b|\bI (cannot|can't|am unable to) answer\b", re.IGNORECASE)
_QUERY_OPENING, _ANSWER_OPENING = "SELECT", "Final Answer:"
# Offered only after an early answer. In the instructions, a small model takes it for rows that surprise it.
_WAY_OUT = "If no table holds what is asked for, reply: No such data."


class Dialogue:
    def __init__(self, question: str, chat: Chat, actions: Actions, try_query: TryQuery) -> None:
        self.chat, self.ending = chat, Ending()
        self._question, self._moves = question, Moves(actions, try_query, chat.transcript)
        self._opening = ""
        """What the model's next turn is begun with."""
        self._has_rows = False
        self._first_query: tuple[list[Part], str] | None = None

    def queries(self) -> Iterator[tuple[Move, bool]]:
        """Each query, and whether the model gave it as its answer, by replying with nothing else.

        The caller then stops, starts again, or has the model told of this query or a better one.
        """
        while not (limit := self.limit_reached()):
            is_last_word = self.chat.replies_left == 0  # It may only word what was found.
            reply = self.chat.reply(self.chat.parts, _ANSWER_OPENING if is_last_word else self._opening)
            said = read_reply(reply.text, reply.cut_off)
            if isinstance(said, FinalAnswer):
                declined = _DECLINES.search(said.text) is not None
                if self._has_rows or declined:
                    self.ending = Ending(wording=said.text, declined=declined)
                    return
                self._correct_early_answer(said)
            elif not is_last_word:
                said.turn = _turn(self.chat.parts)
                move = self._moves.make(said)
                if said.action == QUERY:
                    self._first_query = self._first_query or (list(self.chat.parts), self._opening)
                    yield move, is_bare_query(reply.text)
                else:
                    self.tell(move, is_answer=False)
        self.ending = Ending(limit_reached=limit)

    def limit_reached(self) -> str:
        return self.chat.limit_reached(spare_replies=1 if self._has_rows else 0)

    def start_again(self, prompt: list[Part]) -> None:
        """Afresh, since a model that sees its own query repeats it."""
        self.chat.parts[:], self._first_query = prompt, None
        self._moves.forget()

    def variant(self, number: int) -> tuple[Move | None, Reply]:
        """Another reply to the turn that gave the first query. It is carried out if it is a query too."""
        assert self._first_query
        parts, opening = self._first_query
        reply = self.chat.reply(parts, opening, number)
        said = read_reply(reply.text, reply.cut_off)
        if isinstance(said, FinalAnswer) or said.action != QUERY:
            return None, reply
        said.source, said.turn = "variant", _turn(parts)
        return self._moves.make(said), reply

    def tell(self, move: Move, *, is_answer: bool) -> None:
        """A small model forgets the question among the examples, so it is told again what to do next."""
        self._has_rows |= move.candidate is not None
        self._opening, prompting = "", ""
        if move.candidate and move.is_repeat and not is_answer:
            self._opening = _ANSWER_OPENING
        elif move.step.failed or is_answer:
            self._opening, prompting = _QUERY_OPENING, self._try_again
        elif move.candidate:
            prompting = f"Now give the Final Answer, in words, to: {self._question}"
        said = move.step.input if is_answer else write_action(move.step)
        self.chat.add_turn(said, move.step.observation, prompting)

    def _correct_early_answer(self, said: FinalAnswer) -> None:
        # A model that said nothing has not tried to answer, and would take any way out.
        may_decline = bool(said.text) and all(step.action for step in self.chat.transcript.steps)
        move = self._moves.make(Step(thought=said.thought, action=""))
        self._opening, prompting = ("", _WAY_OUT) if may_decline else (_QUERY_OPENING, self._try_again)
        self.chat.add_turn(labelled("Final Answer", said.text), move.step.observation, prompting)

    @property
    def _try_again(self) -> str:
        return f"Write a correct query for: {self._question}"


def _turn(parts: list[Part]) -> int:
    return sum(part.kind == "reply" for part in parts)
