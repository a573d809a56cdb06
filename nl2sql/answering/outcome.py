"""What came of a question."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from nl2sql.agent.candidate import Candidate
from nl2sql.agent.transcript import Ending
from nl2sql.checks.relevance import Vocabulary
from nl2sql.context import Context
from nl2sql.errors import QueryError, UnknownTableError
from nl2sql.examples.example import Match
from nl2sql.findings import Finding


@dataclass
class Outcome:
    chosen: Candidate | None = None
    answer: str | None = None
    reason: str | None = None
    """Why nothing was chosen."""
    findings: list[Finding] = field(default_factory=list)
    rests_on: Match | None = None
    """The example that asks this question and runs this query. It supports it, if no finding is shown."""


def why_no_answer(
    context: Context, vocabulary: Vocabulary, errors: Sequence[QueryError], ending: Ending, *, has_rows: bool
) -> str | None:
    tried = [error.table for error in errors if isinstance(error, UnknownTableError)]
    if missing := vocabulary.missing_table(context.question, tried):
        return missing
    if unknown := vocabulary.unknown_subject(context.question, context.mentions):
        return unknown
    if ending.declined:
        return "The model found nothing in the database that answers this."
    if has_rows:
        return None
    if ending.is_stuck:
        return "The model wrote no query that runs, and began to repeat itself."
    return f"The model reached {ending.limit_reached} without a successful query."
