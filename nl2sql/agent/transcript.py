"""What a dialogue leaves behind: its candidates, its steps and how it ended."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Self

from nl2sql.agent.prompt import Part, Prompt
from nl2sql.basis.tally import Basis
from nl2sql.catalog.schema import Schema
from nl2sql.engines.base import Digest, Result
from nl2sql.errors import QueryError
from nl2sql.examples.example import Match
from nl2sql.examples.following import ExampleStep, steps_followed
from nl2sql.findings import Finding, Severity
from nl2sql.models.base import ModelIdentity, Reply
from nl2sql.trace import Step


@dataclass(frozen=True)
class Writing:
    """A query as the model wrote it, before any mending."""

    sql: str
    tokens: list[tuple[int, int, float]]
    """Where each starts and ends in `sql`, and its log-probability. The last one ended the query."""

    @classmethod
    def of(cls, sql: str, reply: Reply) -> Self | None:
        if not reply.log_probabilities:
            return None
        # Where quotes were straightened or the like, the query is not there letter for letter.
        sql = sql if sql in reply.text else reply.text
        offset, tokens, start = reply.text.index(sql), [], 0
        for end, score in reply.log_probabilities:
            if end > offset:
                tokens.append((max(start - offset, 0), min(end - offset, len(sql)), score))
            if start >= offset + len(sql):
                break
            start = end
        return cls(sql, tokens)


@dataclass
class Candidate:
    """A query that was tried for a question, whoever wrote it."""

    sql: str
    step: Step
    """The step that ran it. If that failed, the result is empty."""
    result: Result = field(default_factory=lambda: Result(columns=[], rows=[], truncated=False, tables=[]))
    findings: list[Finding] = field(default_factory=list)
    rows_shown: int = 0
    """How many of the rows the model saw."""
    had_action: bool = False
    """Whether the model ran it as an action, and so may have been looking around."""
    writing: Writing | None = None
    """Only from a model that gives probabilities. A starter's query has its rating, as one long token."""
    is_borne_out: bool = False
    """Whether a starter that fits the question gives the same result."""
    others: list["Candidate"] = field(default_factory=list, repr=False, compare=False)
    """Those that it was chosen over. A query that the model wrote twice is there twice."""
    basis: Basis | None = None
    whole_result: Digest | None = None
    """Only for a truncated result. This and `basis` are worked out once it is chosen as the answer."""

    def count(self, severity: Severity) -> int:
        return sum(finding.severity == severity for finding in self.findings)


TryQuery = Callable[[Step], Candidate]
"""Runs a step's query, fills in its observation, and adds it to the transcript."""


@dataclass
class Transcript:
    """What has happened so far. It is the caller's, so it outlives a failure or Ctrl-C."""

    on_step: Callable[[Step], None] = lambda step: None
    steps: list[Step] = field(default_factory=list)
    errors: list[QueryError] = field(default_factory=list)
    """Those of the model's own steps."""
    model: ModelIdentity | None = None
    prompt: Prompt | None = None
    parts: list[Part] = field(default_factory=list)
    """The prompt as it has grown."""
    replies: list[Reply] = field(default_factory=list)
    example_steps: dict[str, list[ExampleStep]] = field(default_factory=dict)
    """By id, for each example of several steps: which of them the run followed."""

    def add(self, step: Step) -> None:
        self.steps.append(step)
        self.on_step(step)

    @property
    def has_looked(self) -> bool:
        return any(step.is_look and not step.failed for step in self.steps)

    def note_steps_followed(
        self, examples: Sequence[Match], answer: Candidate | None, schema: Schema
    ) -> None:
        for example in examples:
            if len((trace := example.trace).steps) > 1:
                sql = answer.sql if answer else ""
                self.example_steps[example.id] = steps_followed(trace, self.steps, sql, schema)


@dataclass
class Ending:
    """How a dialogue ended. With none of these, its last query was its answer."""

    wording: str | None = None
    """The model's Final Answer, which may be empty."""
    declined: bool = False
    is_stuck: bool = False
    """Told of its mistake, the model wrote the same query again."""
    limit_reached: str = ""
