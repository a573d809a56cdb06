"""The ReAct loop: the model names an action, we run it and show what came back, until it answers.

A reply that is a query and nothing else is the model's answer: if nothing is in doubt, its rows end the loop.
"""

import re
import time
from collections.abc import Collection, Generator, Iterator

from nl2sql.agent.attempts import Attempt, Attempts
from nl2sql.agent.candidates import Candidate
from nl2sql.agent.prompt import Part
from nl2sql.agent.replies import STOP, FinalAnswer, is_bare_query, read_reply
from nl2sql.models.base import Model, Reply
from nl2sql.progress import stop_if_cancelled
from nl2sql.settings import Settings
from nl2sql.trace import QUERY, Step, labelled, lines, write_action

_MIN_REPLY_TOKENS = 32
_DECLINES = re.compile(r"^no such data\b|\bI (cannot|can't|am unable to) answer\b", re.IGNORECASE)
_QUERY_OPENING = "SELECT"
_ANSWER_OPENING = "Final Answer:"
# How many other queries may be drawn for one question.
_VARIANTS = {"low": 0, "normal": 3, "high": 4}
# At normal effort, how many tokens they may take together. A long query that is wrong is seldom rescued.
_VARIANT_TOKENS = 110


class Loop:
    """One question's loop. After `run`, or an interruption of it, the attributes hold what happened."""

    def __init__(
        self, prompt: list[Part], model: Model, attempts: Attempts, settings: Settings, spare: Collection[str]
    ) -> None:
        """The examples in `spare` are left out of the prompt unless the first query is in doubt."""
        self.parts = [part for part in prompt if part.example_id not in spare]
        self._fuller_prompt = prompt if spare and settings.effort != "low" else None
        self.replies: list[Reply] = []
        self.attempts = attempts
        self.chosen: Candidate | None = None
        """The query that the answer rests on."""
        self.answer: FinalAnswer | None = None
        self.declined = False
        self.is_stuck = False
        """Told of its mistake, the model wrote the same query again."""
        self.limit_reached = ""
        self._model, self._settings = model, settings
        self._question, self._opening = attempts.context.question, ""
        self._deadline = time.monotonic() + settings.max_seconds
        self._queries: list[Attempt] = []
        self._first_query_turn: tuple[list[Part], str] | None = None
        self._turns_with_query = 0
        self._has_varied = False

    def run(self) -> Iterator[Step]:
        while not (limit := self._limit_reached()):
            last_word = len(self.replies) == self._settings.max_steps  # Only to word what was found.
            reply = self._reply(self.parts, _ANSWER_OPENING if last_word else self._opening)
            move = read_reply(reply.text, reply.cut_off)
            if isinstance(move, FinalAnswer):
                self.declined = bool(_DECLINES.search(move.text))
                if self.chosen or self.declined:
                    self.answer = move
                    break
                yield from self._correct_early_answer(move)
            elif not last_word and (yield from self._act(move, is_bare_query(reply.text))):
                break
        self.limit_reached = limit
        if self.chosen and self.chosen.is_looser:
            # No rows may be the truth. What the model said of the looser query's rows goes with them.
            self.chosen, self.answer = self.attempts.candidates.first_empty, None

    def _reply(self, parts: list[Part], opening: str, variant: int = 0) -> Reply:
        stop_if_cancelled()
        reply = self._model.reply(
            parts,
            opening=opening,
            stop=STOP,
            max_tokens=self._settings.max_tokens,
            deadline=self._deadline,
            variant=variant,
        )
        self.replies.append(reply)
        return reply

    def _limit_reached(self) -> str:
        settings = self._settings
        if len(self.replies) >= settings.max_steps + bool(self.chosen):
            return f"its limit of {settings.max_steps} steps (max_steps)"
        if time.monotonic() > self._deadline:
            return f"its limit of {settings.max_seconds:g} s (max_seconds)"
        if self._model.count_tokens(self.parts) + _MIN_REPLY_TOKENS > self._model.context_tokens:
            return f"the end of its context of {self._model.context_tokens:,} tokens (context_tokens)"
        return ""

    def _act(self, step: Step, is_final: bool) -> Generator[Step, None, bool]:
        """Carry out a step. Returns whether that ends the loop."""
        step.turn = _turn(self.parts)
        attempt = latest = yield from self.attempts.make(step)
        if self._fuller_prompt and is_final and self._wants_more_examples(attempt):
            # Afresh, since a model that sees its own query repeats it.
            self.parts[:] = self._fuller_prompt
            self.attempts.allow_repeats()
            return False
        if step.action == QUERY:
            self._first_query_turn = self._first_query_turn or (list(self.parts), self._opening)
            self._turns_with_query += 1
            had_varied = self._has_varied
            drawn = [latest, *((yield from self._vary()) if self._wants_variants(latest, is_final) else [])]
            self._queries += drawn
            attempt = self.attempts.best(self._queries if is_final else drawn) or latest
            self.chosen = attempt.candidate or self.chosen
            if is_final and attempt.candidate and not self._may_gain_from_telling(attempt.candidate):
                return True
            if is_final and had_varied and latest.is_repeat:
                self.is_stuck = True
                return True
        self._tell(attempt, is_final)
        return False

    def _wants_more_examples(self, attempt: Attempt) -> bool:
        fits = attempt.candidate and attempt.candidate.fits
        return len(self.replies) == 1 and not fits and not self._limit_reached()

    def _wants_variants(self, attempt: Attempt, is_final: bool) -> bool:
        candidate = attempt.candidate
        if self._has_varied or (candidate and attempt.is_repeat and not is_final):
            return False
        if candidate and candidate.is_sound:
            return self._settings.effort == "high" or (is_final and not candidate.fits)
        # Where a variant costs a whole request, the model is first told what was wrong.
        is_due = self._turns_with_query > 1 or (self._model.can_fork and is_final)
        return is_due and (is_final or not candidate)

    def _may_gain_from_telling(self, candidate: Candidate) -> bool:
        if candidate.is_sound or self._turns_with_query > 1:
            return False
        return bool(candidate.doubts) or not self._has_varied

    def _vary(self) -> Generator[Step, None, list[Attempt]]:
        """Other replies to the turn that gave the first query."""
        assert self._first_query_turn
        self._has_varied, settings = True, self._settings
        drawn: list[Attempt] = []
        tokens = 0
        for variant in range(1, _VARIANTS[settings.effort] + 1):
            is_spent = tokens > _VARIANT_TOKENS and settings.effort != "high"
            if is_spent or len(self.replies) >= settings.max_steps or time.monotonic() > self._deadline:
                break
            reply = self._reply(*self._first_query_turn, variant)
            tokens += reply.generated_tokens
            move = read_reply(reply.text, reply.cut_off)
            if isinstance(move, Step) and move.action == QUERY:
                move.source, move.turn = "variant", _turn(self._first_query_turn[0])
                drawn.append((yield from self.attempts.make(move)))
                candidate = drawn[-1].candidate
                if candidate and candidate.fits and settings.effort != "high":
                    break
        return drawn

    def _correct_early_answer(self, move: FinalAnswer) -> Iterator[Step]:
        # A model that said nothing has not tried to answer, and would take any way out.
        may_decline = bool(move.text) and all(earlier.action for earlier in self.attempts.steps)
        attempt = yield from self.attempts.make(Step(thought=move.thought, action=""))
        # Offered only here. In the instructions, a small model takes it for rows that surprise it.
        way_out = "If no table holds what is asked for, reply: No such data."
        self._opening = "" if may_decline else _QUERY_OPENING
        self._say(labelled("Final Answer", move.text), attempt, way_out if may_decline else self._again)

    @property
    def _again(self) -> str:
        return f"Write a correct query for: {self._question}"

    def _tell(self, attempt: Attempt, is_final: bool) -> None:
        """A small model forgets the question among the examples, so it is told again what to do next.

        After a mistake, its next turn is also begun for it.
        """
        self._opening, prompting = "", ""
        if attempt.candidate and attempt.is_repeat and not is_final:
            self._opening = _ANSWER_OPENING
        elif attempt.step.failed or is_final:
            self._opening, prompting = _QUERY_OPENING, self._again
        elif attempt.candidate:
            prompting = f"Now give the Final Answer, in words, to: {self._question}"
        self._say(attempt.step.input if is_final else write_action(attempt.step), attempt, prompting)

    def _say(self, said: str, attempt: Attempt, prompting: str) -> None:
        shown = lines(labelled("Observation", attempt.step.observation), prompting)
        self.parts += [
            Part(kind="reply", role="assistant", text=said),
            Part(kind="observation", role="user", text=shown),
        ]


def _turn(parts: list[Part]) -> int:
    return sum(part.kind == "reply" for part in parts)
