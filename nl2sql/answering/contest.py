"""The best starters' own queries, held against the model's first one.

A starter is written for this very question, and a small model often spoils one that is right as it stands.
The model still rates each, so one that is sure of its own query keeps it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import takewhile

from sqlglot import exp

from nl2sql.agent.prompt import Prompt
from nl2sql.agent.transcript import Candidate, Writing
from nl2sql.answering.agreement import agree
from nl2sql.answering.ranking import is_convincing, is_sound
from nl2sql.answering.trials import Trials
from nl2sql.examples.example import Match
from nl2sql.examples.selection import NEAR
from nl2sql.models.base import Model, Rater
from nl2sql.sql.text import normalise
from nl2sql.trace import QUERY, Step

# Below this fit, a starter is right about one time in four.
_LEAST_FIT = 0.5
# Starters this near to the best are other readings of the question, and compete too.
_NEARLY_AS_FIT, _MOST_ENTERED = 0.1, 2
# A query's score is its log-probability plus its weighted fit. The model's own query is given a low fit.
_FIT_WEIGHT, _MODELS_FIT = 10, 0.3


@dataclass
class Contest:
    model: Model
    prompt: Prompt
    trials: Trials
    winner: Match | None = field(default=None, init=False)
    """The starter whose query beat the model's."""
    losers: list[Candidate] = field(default_factory=list, init=False)
    """Those that the model's query beat. Their results are still worth a warning."""

    def settle(self, own: Candidate | None) -> Candidate | None:
        """The answer, if a starter bears out the model's query or beats it. One that failed is None."""
        steps = self.trials.transcript.steps
        written = next(step for step in steps if step.action == QUERY)
        # A model that has looked around may know what no starter does.
        has_looked = any(not step.failed for step in takewhile(lambda step: step is not written, steps))
        if has_looked or written.is_look or not isinstance(self.model, Rater):
            return None
        sound = own if own and is_sound(own) else None
        entries: list[tuple[Match, Candidate]] = []
        for starter in self._entrants():
            if sound and normalise(sound.sql) == normalise(starter.sql or ""):
                return _borne_out(sound)
            if sound and self._knows_more(sound, starter):
                return None
            # A query that failed is no rival, so only the checks can hold a poor starter back.
            if (is_sound if own else is_convincing)(tried := self._try(starter)):
                if sound and agree(sound, tried) and len(sound.result.rows) == len(tried.result.rows):
                    return _borne_out(sound)
                entries.append((starter, tried))
        if not entries:
            return None

        rater, scores = self.model, []
        for starter, tried in entries:
            rating = self._rating(rater, starter.sql or "")
            tried.writing = Writing(tried.sql, [(0, len(tried.sql), rating)])
            scores.append(rating + _FIT_WEIGHT * (starter.fit or 0))
        if max(scores) <= self._own_rating(rater, written.input) + _FIT_WEIGHT * _MODELS_FIT:
            self.losers = [candidate for _, candidate in entries]
            return None
        self.winner, candidate = entries[scores.index(max(scores))]
        return candidate

    def _entrants(self) -> Iterator[Match]:
        """None beside an example of the user's that may be the same question in other words."""
        examples = self.prompt.examples
        if any(one.is_own and (one.similarity or 0) >= NEAR for one in examples):
            return
        fits = [(one, one.fit) for one in examples if one.fit is not None]
        for starter, fit in fits[:_MOST_ENTERED]:
            if fit >= max(_LEAST_FIT, fits[0][1] - _NEARLY_AS_FIT):
                yield starter

    def _knows_more(self, own: Candidate, starter: Match) -> bool:
        """Whether the model has what the starter lacks: a condition, or a piece of the user's examples.

        No link stands for words such as "last year" or "still open", so a starter passes over them.
        """
        beyond = self._pieces(own.sql) - self._pieces(starter.sql or "")
        conditions = self.trials.context.schema.parse_as_meant(own.sql).conditions()
        taught = [self._pieces(one.sql or "") for one in self.prompt.examples if one.is_own]
        return any(condition.ref in beyond for condition in conditions) or any(
            map(beyond.intersection, taught)
        )

    def _pieces(self, sql: str) -> set[object]:
        parsed = self.trials.context.schema.parse_as_meant(sql)
        return {*parsed.columns(), *(literal.name for literal in parsed.tree.find_all(exp.Literal))}

    def _try(self, starter: Match) -> Candidate:
        # With a list of its own, so that the model's later queries are not held to this one's conditions.
        trials = replace(self.trials, ran=list(self.trials.ran))
        return trials.try_query(Step(action=QUERY, input=starter.sql or "", source="starter"))

    def _rating(self, rater: Rater, sql: str) -> float:
        return rater.likelihood(self.prompt.first_parts, sql)

    def _own_rating(self, rater: Rater, written: str) -> float:
        """Words around the query, such as a fence or reasoning, must not count against it."""
        reply = self.trials.transcript.replies[0]
        if reply.text.strip().rstrip(";") == written.rstrip(";"):
            return sum(score for _, score in reply.log_probabilities)
        return self._rating(rater, written)


def _borne_out(own: Candidate) -> Candidate:
    own.is_borne_out = True
    return own
