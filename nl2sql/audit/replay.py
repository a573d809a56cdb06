"""Asking a recorded question again without each example, from the recorded prompt and on today's data."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from nl2sql.agent.actions import Actions
from nl2sql.agent.attempts import Attempts
from nl2sql.agent.loop import Loop
from nl2sql.audit.lineage import opening_prompt, with_only
from nl2sql.catalog.probes import Probes
from nl2sql.context import Context
from nl2sql.engines.base import Row
from nl2sql.linking.mentions import Mention
from nl2sql.models.base import Model
from nl2sql.progress import track
from nl2sql.runlog.audit_results import Counterfactual, Effect, Replay
from nl2sql.runlog.record import Run
from nl2sql.settings import Settings
from nl2sql.sql.dialect import Dialect
from nl2sql.sql.syntax import canonical

_ROWS_KEPT = 10


@dataclass
class _Replayed:
    sql: str | None
    rows: list[Row]
    dialect: Dialect

    @property
    def canonical(self) -> str | None:
        return self.sql and canonical(self.sql, self.dialect)

    def against(self, other: "_Replayed", without: list[str]) -> Replay:
        same_rows = Counter(map(tuple, self.rows)) == Counter(map(tuple, other.rows))
        return Replay(
            without=without,
            sql=self.sql,
            rows=self.rows[:_ROWS_KEPT],
            sql_changed=self.canonical != other.canonical,
            rows_changed=not same_rows or bool(self.sql) != bool(other.sql),
        )


def replay(
    run: Run, model: Model, settings: Settings, actions: Actions, mentions: Sequence[Mention]
) -> Counterfactual:
    dialect = actions.database.dialect

    def ask(without: list[str]) -> _Replayed:
        examples = [example for example in run.examples if example.id not in without]
        kept = [example.id for example in examples]
        spare = [name for name in kept if name not in run.first_examples]
        attempts = Attempts(
            Context(run.question, mentions, actions.database.schema(), Probes(actions.database), examples),
            actions,
        )
        prompt = with_only(opening_prompt(run), kept)
        loop = Loop(prompt, model, attempts, settings, [] if spare == kept else spare)
        list(loop.run())
        chosen = None if loop.declined else loop.chosen
        return _Replayed(chosen.sql, chosen.result.rows, dialect) if chosen else _Replayed(None, [], dialect)

    every = [example.id for example in run.examples]
    # Examples that teach the same stand in for each other, which only dropping them all shows.
    drops = [[name] for name in every] + [every] * (len(every) > 1)
    control, *others = map(ask, track([[], *drops], "Asking again"))
    return Counterfactual(
        control=control.against(_Replayed(run.written_sql, run.rows, dialect), []),
        replays=[outcome.against(control, without) for outcome, without in zip(others, drops, strict=True)],
    )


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
