"""What an audit adds to a run."""

from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, Field

from nl2sql.engines.base import Row
from nl2sql.examples.example import Match
from nl2sql.examples.following import ExampleStep

Method = Literal["shapley", "leave_one_out", "counterfactual", "direct"]
Effect = Literal["led", "helped", "little", "against"]


class Shown(Match):
    """An example as a run used it. From `influence` on, it is filled in when that is measured."""

    steps: list[ExampleStep] = Field(default_factory=list)
    """Only if it has several."""
    influence: float | None = None
    effect: Effect | None = None
    supports: list[str] = Field(default_factory=list)
    """The parts of the answer's SQL that it made likelier."""
    opposes: list[str] = Field(default_factory=list)


class ScoredQuery(BaseModel):
    """A query that the model wrote on its way to the answer. Scores are log-probabilities."""

    sql: str
    with_all: float
    with_none: float
    influence: dict[str, float]
    """By example, for the words of this query that the answer kept."""


class Replay(BaseModel):
    """The question, asked again."""

    without: list[str]
    sql: str | None
    rows: list[Row]
    """The first few."""
    sql_changed: bool
    rows_changed: bool


class Counterfactual(BaseModel):
    control: Replay
    """With every example, compared with the recorded answer."""
    replays: list[Replay]
    """Each compared with the control."""


class Verification(BaseModel):
    checked: datetime = Field(default_factory=lambda: datetime.now(UTC))
    holds: bool
    data_changed: bool | None
    """`None` where the engine cannot tell."""
    is_partial: bool = False
    """Whether rows past the recorded ones may have changed, and could not be compared."""
    stale_sources: list[str] = Field(default_factory=list)
    """The spreadsheets that are newer than their loaded copy. The query was then run on the files."""
    columns: list[str] = Field(default_factory=list)
    rows: list[Row] = Field(default_factory=list)
    truncated: bool = False
    error: str | None = None


class Records(BaseModel):
    """The rows that a result was worked out from."""

    sql: str
    columns: list[str]
    rows: list[Row]
    truncated: bool
    warnings: list[str]
