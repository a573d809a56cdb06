"""Asking a recorded question again without each example, from the recorded prompt and on today's data."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from nl2sql.agent.prompt import Prompt
from nl2sql.agent.transcript import Transcript
from nl2sql.answering.pipeline import Pipeline
from nl2sql.audit.lineage import opening_prompt, with_only
from nl2sql.engines.base import Row
from nl2sql.errors import InputError
from nl2sql.examples.example import Match
from nl2sql.examples.retrieval import Retriever
from nl2sql.progress import track
from nl2sql.runlog.audit_results import Counterfactual, Effect, Replay
from nl2sql.runlog.record import Run
from nl2sql.runlog.recorder import request_of
from nl2sql.sql.syntax import canonical

_ROWS_KEPT = 10
_Answered = tuple[str | None, list[Row]]


def replay(run: Run, pipeline: Pipeline) -> Counterfactual:
    never_shown = list(_dropped_examples(run, pipeline.retriever))

    def ask(without: list[str]) -> _Answered:
        examples = [example for example in run.examples if example.id not in without]
        kept = [example.id for example in examples]
        later = [name for name in kept if name not in run.first_examples]
        parts, held_back = with_only(opening_prompt(run), kept), [] if later == kept else later
        prompt = Prompt(parts, [*examples, *never_shown], examples, held_back, run.given_tables)
        chosen = pipeline.answer(replace(request_of(run), prompt=prompt), Transcript()).chosen
        return (chosen.sql, chosen.result.rows) if chosen else (None, [])

    def compare(now: _Answered, before: _Answered, without: list[str]) -> Replay:
        (sql, rows), (sql_before, rows_before) = now, before
        spellings = {one and canonical(one, pipeline.database.dialect) for one in (sql, sql_before)}
        same_rows = Counter(map(tuple, rows)) == Counter(map(tuple, rows_before))
        return Replay(
            without=without,
            sql=sql,
            rows=rows[:_ROWS_KEPT],
            sql_changed=len(spellings) > 1,
            rows_changed=not same_rows or bool(sql) != bool(sql_before),
        )

    drops = [[example.id] for example in run.examples]
    if len(drops) > 1:
        # Examples that teach the same stand in for each other, which only dropping them all shows.
        drops.append([example.id for example in run.examples])
    control, *others = map(ask, track([[], *drops], "Asking again"))
    return Counterfactual(
        control=compare(control, (run.written_sql, run.rows), []),
        replays=[compare(other, control, without) for other, without in zip(others, drops, strict=True)],
    )


def _dropped_examples(run: Run, retriever: Retriever) -> Iterator[Match]:
    """The model never saw these, but their words count as known. The run kept only their ids."""
    for example_id in run.dropped_examples:
        with suppress(InputError):
            yield Match(**dict(retriever.get(example_id)), similarity=None)


def credit_by_changes(run: Run) -> None:
    """Influence from the replays alone: 1 if the rows change without an example, ½ if only the SQL does."""
    assert run.counterfactual
    run.influence_method = "counterfactual"
    is_repeatable = not run.counterfactual.control.sql_changed
    for example, without in zip(run.examples, run.counterfactual.replays, strict=False):
        example.influence = 1 if without.rows_changed else 0.5 if without.sql_changed else 0
    scores = [example.influence for example in run.examples]
    for example in run.examples:
        leads = example.influence == 1 and scores.count(1) == 1
        effect: Effect = "led" if leads else "helped" if example.influence else "little"
        example.effect = effect if is_repeatable else None
