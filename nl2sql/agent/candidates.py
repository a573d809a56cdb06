"""The queries that ran for one question, and the choice among them."""

from collections import Counter
from dataclasses import dataclass, field

from nl2sql.agent.actions import Observation
from nl2sql.checks.dropped_conditions import lost_conditions
from nl2sql.checks.question_values import doubts
from nl2sql.checks.question_words import misfits
from nl2sql.context import Context
from nl2sql.engines.base import Result
from nl2sql.sql.text import quote_string


@dataclass
class Candidate:
    sql: str
    found: Observation
    doubts: list[str]
    misfits: list[str]
    is_looser: bool = False
    """It got its rows by giving up a condition of a query that had none."""

    @property
    def result(self) -> Result:
        assert self.found.result
        return self.found.result

    @property
    def is_sound(self) -> bool:
        return not (self.doubts or self.is_looser or self.result.is_empty)

    @property
    def fits(self) -> bool:
        return self.is_sound and not self.misfits

    @property
    def outcome(self) -> frozenset[frozenset[object]]:
        """Equal for results that differ only in order and repeats."""
        return frozenset(frozenset(row) for row in self.result.rows)


@dataclass
class Candidates:
    context: Context
    tried: list[Candidate] = field(default_factory=list)

    @property
    def first_empty(self) -> Candidate | None:
        return next((c for c in self.tried if c.result.is_empty or c.result.rows == [[0]]), None)

    def add(self, sql: str, found: Observation) -> Candidate:
        assert found.result
        candidate = Candidate(sql, found, doubts(sql, self.context), misfits(sql, found.result, self.context))
        if empty := self.first_empty:
            candidate.is_looser = bool(lost_conditions(empty.sql, sql, self.context))
        self.tried.append(candidate)
        return candidate

    def best(self, among: list[Candidate]) -> Candidate:
        """The least doubtful, the best fitting, the result that most agree on, and then the earliest."""
        votes = Counter(candidate.outcome for candidate in among)
        return min(
            among,
            key=lambda c: (c.is_looser, len(c.doubts), c.result.is_empty, len(c.misfits), -votes[c.outcome]),
        )

    def substitutions(self, chosen: Candidate) -> list[str]:
        """A warning for each value that stands in for one that the question spells otherwise."""
        context = self.context
        used = [c for c in context.schema.parse_as_meant(chosen.sql).conditions() if c.literal.is_string]
        swaps = {
            mention.written: c.text
            for mention in context.mentions
            for c in used
            if mention.how == "typo" and any(c.text == value.text for value in mention.values)
        }
        if (empty := self.first_empty) and empty is not chosen:
            kept = {c.text for c in used}
            swaps |= {
                old.text: new.text
                for old in context.schema.parse_as_meant(empty.sql).conditions()
                for new in used
                if context.says(old.text) and old.text not in kept
                if new.ref == old.ref and not context.says(new.text)
            }
        return [
            f"The data has no {quote_string(written)}, so the query uses {quote_string(held)}."
            for written, held in swaps.items()
        ]
