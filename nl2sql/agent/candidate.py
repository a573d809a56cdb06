"""A query that was tried for a question, whoever wrote it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from nl2sql.engines.base import Result
from nl2sql.findings import Finding, Severity
from nl2sql.trace import Step


@dataclass
class Candidate:
    sql: str
    step: Step
    """The step that ran it. If that failed, the result is empty."""
    result: Result = field(default_factory=lambda: Result(columns=[], rows=[], truncated=False, tables=[]))
    findings: list[Finding] = field(default_factory=list)
    rows_shown: int = 0
    """How many of the rows the model saw."""

    def count(self, severity: Severity) -> int:
        return sum(finding.severity == severity for finding in self.findings)


TryQuery = Callable[[Step], Candidate]
"""Runs a step's query, fills in its observation, and adds it to the transcript."""
