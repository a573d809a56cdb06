"""Carrying the user's lessons and habits over to the starters, and to the answer."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from nl2sql.agent.transcript import Transcript
from nl2sql.answering.account import alternative
from nl2sql.answering.habits import habits_left_out, lessons_left_out
from nl2sql.answering.outcome import Outcome
from nl2sql.answering.revision import edit_step
from nl2sql.answering.trials import Trials
from nl2sql.context import Context
from nl2sql.examples.example import STARTER, Match
from nl2sql.examples.retrieval import Retriever
from nl2sql.revising.taught import Need, with_lessons
from nl2sql.trace import pair, write_trace


def taught_starters(retrieved: Sequence[Match], context: Context) -> list[Match]:
    """A starter is written for this very question, so the model would follow it against a lesson."""
    context = replace(context, examples=retrieved)

    def taught(starter: Match) -> Match:
        if not (steps := with_lessons(starter.sql or "", context, Need.LIKELY)):
            return starter
        text = write_trace(pair(starter.question, steps[-1].sql, starter.id))
        return starter.model_copy(update={"sql": steps[-1].sql, "text": text})

    return [taught(one) if one.id.startswith(STARTER) else one for one in retrieved]


def taught_query(sql: str, context: Context) -> str:
    """With each lesson that surely bears on it."""
    return next((one.sql for one in reversed(with_lessons(sql, context, Need.SURE))), sql)


def offer_what_is_left_out(outcome: Outcome, trials: Trials, retriever: Retriever | None) -> None:
    """As the first of the other readings. With no retriever, the store has no part in this answer."""
    chosen, account, context = outcome.chosen, outcome.account, trials.context
    if not (chosen and account) or outcome.rests_on or context.is_correction:
        return
    habits = trials.left_out(chosen, lessons_left_out)
    habits += trials.left_out(chosen, partial(habits_left_out, retriever=retriever)) if retriever else []
    for habit in reversed(list({one.sql: one for one in reversed(habits)}.values())):
        other = Trials(context, trials.actions, Transcript()).try_query(edit_step(habit.sql))
        outcome.findings += [] if habit.finding in outcome.findings else [habit.finding]
        offered = alternative(other, chosen, account.explanation, context)
        account.alternatives = [offered, *(one for one in account.alternatives if one.rows != offered.rows)]
