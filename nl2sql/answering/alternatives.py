"""Other readings of a question, drawn on request: more of the model's tries, and every starter that fits."""

from dataclasses import replace

from nl2sql.agent.transcript import Candidate, Transcript
from nl2sql.answering.account import Alternative, alternative
from nl2sql.answering.agreement import agree
from nl2sql.answering.pipeline import Pipeline, Request
from nl2sql.answering.trials import Trials
from nl2sql.explaining.explanation import explain_sql
from nl2sql.trace import QUERY, Step

# More than this are too many to read.
MOST_ALTERNATIVES = 6
_STARTERS = 4


def draw_alternatives(request: Request, sql: str, pipeline: Pipeline) -> list[Alternative]:
    """To the answer that `sql` gave."""
    settings = pipeline.settings.changed({"effort": "high"})
    context, actions = pipeline.context(request.question), pipeline.actions
    answer = Candidate(sql, Step(action=QUERY, input=sql), actions.query(sql))
    drawn = replace(pipeline, settings=settings).answer(request, Transcript()).chosen
    tries = sorted([drawn, *drawn.others] if drawn else [], key=lambda one: one.count("error"))
    starters = (
        [] if request.earlier else pipeline.retriever.starters_for(request.question, "masked", _STARTERS)
    )
    for starter in starters:
        step = Step(action=QUERY, input=starter.sql or "", source="starter")
        tries.append(Trials(context, actions, Transcript()).try_query(step))
    kept: list[Candidate] = []
    for one in tries:
        if not (one.count("fatal") or one.result.is_empty or any(_is_alike(one, k) for k in (answer, *kept))):
            kept.append(one)
    told = explain_sql(sql, context.glossary)
    return [alternative(one, answer, told, context) for one in kept[:MOST_ALTERNATIVES]]


def _is_alike(first: Candidate, second: Candidate) -> bool:
    """The same rows without their repeats, or with a further column, may be just what the user misses."""
    shapes = {(len(one.result.rows), len(one.result.columns)) for one in (first, second)}
    return len(shapes) == 1 and agree(first, second)
