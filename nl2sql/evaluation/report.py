"""What an evaluation found."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from nl2sql.engines.base import Row
from nl2sql.evaluation.calibration import Calibration
from nl2sql.evaluation.figures import Agreement, Score
from nl2sql.findings import Band
from nl2sql.runlog.record import Usage

METRICS = {
    "tolerant": "Execution, tolerant",
    "strict": "Execution, strict",
    "set": "Execution, equal sets",
    "exact": "Exact match",
    "keywords": "Keywords",
    "answer": "Answer accuracy",
    "sql_judge_referenced": "SQL judge, tables used",
    "sql_judge_all": "SQL judge, all tables",
    "sql_judge_none": "SQL judge, no schema",
}
"""Unless the user names one, a question is decided by the first of these that it has."""


def is_judged(metric: str) -> bool:
    return metric == "answer" or metric.startswith("sql_judge")


class Query(BaseModel):
    """A query and the start of its result."""

    sql: str
    error: str | None = None
    columns: list[str] = Field(default_factory=list)
    rows: list[Row] = Field(default_factory=list)
    row_count: int = 0
    shown: str = Field(default="", exclude=True)
    """The result as a judge sees it."""
    tables: list[str] = Field(default_factory=list, exclude=True)


class ShownExample(BaseModel):
    id: str
    question: str
    sql: str | None
    similarity: float | None


class ScoredAnswer(BaseModel):
    """How one contender did on one question."""

    id: str
    question: str
    right: bool | None = None
    """By the deciding metric. `None` if the question has no gold for it."""
    verdicts: dict[str, bool | None] = Field(default_factory=dict)
    """By metric. `None` is a judge's verdict that could not be read."""
    label: bool | None = None
    gold: Query | None = None
    gold_answer: str | None = None
    predicted: Query | None = None
    answer: str | None = None
    reason: str | None = None
    """Why there is no query."""
    failed_queries: list[Query] = Field(default_factory=list)
    """Those that the model tried on its way, each once."""
    missing_keywords: list[str] = Field(default_factory=list)
    judge_replies: dict[str, str] = Field(default_factory=dict)
    examples: list[ShownExample] = Field(default_factory=list)
    run_id: str | None = None
    status: str | None = None
    support: str | None = None
    confidence: float | None = None
    confidence_band: Band | None = None
    usage: Usage | None = None


class Contender(BaseModel):
    name: str
    kind: Literal["model", "predictions", "baseline"]
    settings: dict[str, Any] = Field(default_factory=dict)
    overall: Score | None = None
    metrics: dict[str, Score] = Field(default_factory=dict)
    won: int | None = None
    """Questions that this one has right and the first contender has wrong. `lost` is the reverse."""
    lost: int | None = None
    unanswered: int = 0
    supported: Score | None = None
    """How many of the `supported` answers are right."""
    calibration: Calibration | None = None
    median_usage: Usage | None = None
    outcomes: list[ScoredAnswer]


class LeftOut(BaseModel):
    place: str
    question: str
    reason: str


class Report(BaseModel):
    source: str
    questions: int
    """Those that were scored."""
    metrics: list[str]
    decided_by: list[str]
    """The metrics behind `overall`."""
    judge_model: str | None
    contenders: list[Contender]
    agreement: list[Agreement]
    left_out: list[LeftOut]
    warnings: list[str]
