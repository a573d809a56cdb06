"""What a reader is told of an answer: what was counted, how to read the rows, and the other readings."""

from dataclasses import dataclass

from pydantic import BaseModel

from nl2sql.agent.transcript import Candidate
from nl2sql.answering.ranking import rivals
from nl2sql.answering.wording import plain_wording, rival_wording
from nl2sql.context import Context
from nl2sql.engines.base import Row
from nl2sql.explaining.differences import difference
from nl2sql.explaining.explanation import Explanation, explain
from nl2sql.explaining.formats import Format
from nl2sql.explaining.labels import headings

_ALTERNATIVES_ROWS = 10


class Alternative(BaseModel):
    """Another reading of the question, which gives other rows."""

    sql: str
    explanation: str
    difference: str
    """What sets it apart from the answer's explanation."""
    answer: str
    """Its result in words."""
    columns: list[str]
    rows: list[Row]


@dataclass
class Account:
    explanation: Explanation
    labels: list[str]
    formats: list[Format]
    wording: str
    """The result, with those labels and formats."""
    alternatives: list[Alternative]


def account_of(chosen: Candidate, context: Context) -> Account:
    explanation, labels, formats = _read(chosen, context)
    alternatives = [alternative(rival, chosen, explanation, context) for rival in rivals(chosen)]
    return Account(explanation, labels, formats, plain_wording(chosen.result, labels, formats), alternatives)


def alternative(rival: Candidate, chosen: Candidate, of_chosen: Explanation, context: Context) -> Alternative:
    explanation, labels, formats = _read(rival, context)
    return Alternative(
        sql=rival.result.sql or rival.sql,
        explanation=explanation.text,
        difference=difference(explanation, of_chosen),
        answer=rival_wording(rival.result, chosen.result, labels, formats),
        columns=rival.result.columns,
        rows=rival.result.rows[:_ALTERNATIVES_ROWS],
    )


def _read(candidate: Candidate, context: Context) -> tuple[Explanation, list[str], list[Format]]:
    parsed, glossary = context.schema.parse_as_meant(candidate.sql), context.glossary
    is_users = not context.question or candidate.step.source in ("stored", "adapted")
    labels, formats = headings(parsed, candidate.result.columns, glossary, trusts_aliases=is_users)
    rows = candidate.result.rows
    formats = [one.telling_apart([row[place] for row in rows]) for place, one in enumerate(formats)]
    return explain(parsed, glossary), labels, formats
