"""What a run leaves behind. These models are stored as JSON, so a new field needs a default."""

import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, Field, computed_field, model_validator

from nl2sql.agent.prompt import Part
from nl2sql.answering.account import Alternative as Alternative
from nl2sql.answering.wording import plain_wording
from nl2sql.basis.tally import Basis
from nl2sql.earlier import Earlier
from nl2sql.engines.base import Digest, Result, Row
from nl2sql.examples.example import Match
from nl2sql.explaining.formats import Format
from nl2sql.explaining.teller import Clause
from nl2sql.findings import Band, Finding, shown
from nl2sql.models.base import ModelIdentity, Reply
from nl2sql.runlog.audit_results import Counterfactual, Method, Records, ScoredQuery, Shown, Verification
from nl2sql.trace import Step
from nl2sql.words import one_line

Status = Literal["answered", "no_answer", "failed"]
Mark = Literal["right", "wrong"]
UNFINISHED = "The run did not finish."


def new_run_id() -> str:
    return secrets.token_hex(6)


class Usage(BaseModel):
    prompt_tokens: int = 0
    """Summed over the model's turns, as are the next two."""
    evaluated_tokens: int = 0
    generated_tokens: int = 0
    seconds: float = 0


class Answer(BaseModel):
    run_id: str = Field(default_factory=new_run_id)
    question: str = ""
    """For a follow-up, the whole request."""
    follows: str | None = None
    """The run that it builds on. Null if the words were taken for a new subject."""
    corrects: str | None = None
    change: str | None = None
    """What sets it apart from that run, in words and in the figure."""
    # A run counts as failed until it ends, so one that is killed leaves a true record.
    status: Status = "failed"
    answer: str | None = None
    reason: str | None = UNFINISHED
    """Why there is no answer."""
    explanation: str | None = None
    """The query in plain words, written by code."""
    clauses: list[Clause] = Field(default_factory=list)
    confidence: float | None = None
    """The estimated chance that the rows are right, where it is known to hold."""
    confidence_band: Band | None = None
    doubt: str | None = None
    """The main reason why it is no surer."""
    alternatives: list[Alternative] = Field(default_factory=list)
    sql: str | None = None
    """As it ran, and as it runs in any other client of the database."""
    sql_source: Literal["model", "starter", "adapted", "stored", "edited"] | None = None
    columns: list[str] = Field(default_factory=list)
    labels: list[str] = Field(default_factory=list)
    """A heading for a reader, for each of `columns`."""
    rows: list[Row] = Field(default_factory=list)
    truncated: bool = False
    basis: Basis | None = None
    """The rows that it rests on, and those that it leaves out."""
    support: Literal["supported", "unverified"] = "unverified"
    supported_by: str | None = None
    """The id of the example behind a `supported` answer."""
    findings: list[Finding] = Field(default_factory=list)
    examples: Sequence[Match] = Field(default_factory=list)
    """Those in the prompt, the most similar first; or the one whose query was run without the model."""
    usage: Usage = Field(default_factory=Usage)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def warnings(self) -> list[str]:
        return [finding.message for finding in shown(self.findings)]

    def basis_text(self) -> str:
        """To be shown above the warnings, so without what they say."""
        text = self.basis.text if self.basis else ""
        for warning in self.warnings:
            text = text.replace(f" {warning}", "")
        return text

    @model_validator(mode="before")
    @classmethod
    def _findings_from_warnings(cls, stored: Any) -> Any:
        """The first release stored only the warnings' text."""
        if not isinstance(stored, dict) or "findings" in stored:
            return stored
        texts = stored.get("warnings", [])
        found = [
            Finding.warning("caveat" if text.startswith("Caveat on ") else "other", text) for text in texts
        ]
        return stored | {"findings": found}


class QueryResult(BaseModel, from_attributes=True):
    """The part of an `Answer` that means something for a typed query."""

    run_id: str
    follows: None
    corrects: None
    explanation: str | None
    clauses: list[Clause]
    confidence: None
    confidence_band: None
    doubt: None
    alternatives: list[Alternative]
    sql: str | None
    columns: list[str]
    labels: list[str]
    rows: list[Row]
    truncated: bool
    basis: Basis | None
    warnings: list[str]
    findings: list[Finding]


class SourceFile(BaseModel):
    name: str
    """Its path from the workspace."""
    sha256: str | None
    """Of the bytes that were loaded. None if the load did not record it."""


class Link(BaseModel):
    """One of the runs before a follow-up or a correction."""

    run_id: str
    asked: str
    answer: str | None = None
    explanation: str | None = None
    sql: str | None = None
    examples: list[str] = Field(default_factory=list)


class Run(Answer):
    examples: list[Shown] = Field(default_factory=list)
    kind: Literal["ask", "query", "eval"] = "ask"
    earlier: Earlier | None = None
    """The answer that it follows or corrects, and what was said to it."""
    chain: list[Link] = Field(default_factory=list)
    """The runs that led to it, the first one first. They are looked up for each audit, and not stored."""
    headline: str | None = None
    """`answer` for a reader, with figures rounded and in their units."""
    formats: list[Format] = Field(default_factory=list)
    """How to show each of `columns` to a reader."""
    signals: dict[str, float] = Field(default_factory=dict)
    """What the confidence was worked out from."""
    written_sql: str | None = None
    """As the model or the user wrote it, perhaps in help.yaml's plain names."""
    conditions: str | None = None
    """In an evaluation, a hash of the question and of all that could change its answer."""
    started: datetime = Field(default_factory=lambda: datetime.now(UTC))
    settings: dict[str, Any] = Field(default_factory=dict)
    model: ModelIdentity | None = None
    embedder: str | None = None
    data_fingerprint: str | None = None
    source_files: list[SourceFile] = Field(default_factory=list)
    """The spreadsheets whose tables the query read."""
    result_sha256: str | None = None
    whole_result: Digest | None = None
    """Of all the rows of a truncated result."""
    dropped_examples: list[str] = Field(default_factory=list)
    """Retrieved, but not shown: a closer one was enough, or they did not fit the context."""
    first_examples: list[str] = Field(default_factory=list)
    """The model's first reply saw only these examples' parts of the prompt."""
    given_tables: dict[str, list[str]] | None = None
    """The tables and columns in the prompt, if the whole schema did not fit."""
    rests_on: Match | None = None
    """The example that asks this question and runs this query, whether or not that earned `supported`."""
    mark: Mark | None = None
    """The user's verdict."""
    prompt: list[Part] = Field(default_factory=list)
    replies: list[Reply] = Field(default_factory=list)
    steps: list[Step] = Field(default_factory=list)
    influence_method: Method | None = None
    scored_queries: list[ScoredQuery] = Field(default_factory=list)
    counterfactual: Counterfactual | None = None
    verification: Verification | None = None
    """True only of the moment when it was asked for, so it is not stored. Nor are `records`."""
    records: Records | None = None

    @property
    def asked(self) -> str:
        """What the user said for this run alone."""
        if not self.earlier:
            return self.question or "A query typed by hand"
        said = self.earlier.said or (self.change or "An edit").partition("\n")[0]
        return f"{'Correction' if self.corrects else 'Follow-up'}: {said}"

    def credit_directly(self, example_id: str | None) -> None:
        """The answer is this example's own query, or else an edit, so there is nothing to measure."""
        self.influence_method = "direct"
        for example in self.examples:
            example.influence, example.effect = (1, "led") if example.id == example_id else (0, "little")

    def shown_rows(self, limit: int | None = None) -> list[list[str | None]]:
        """For a reader. A run of the first release has no formats."""
        formats = self.formats or [Format()] * len(self.columns)
        return [[one.show(cell) for one, cell in zip(formats, row, strict=True)] for row in self.rows[:limit]]

    def as_earlier(self, said: str, *, is_corrected: bool) -> Earlier:
        """A follow-up or a correction that got no answer leaves the answer before it to build on."""
        before, is_wrong = self.earlier, self.mark == "wrong"
        if before and before.sql and self.status != "answered":
            earlier = before.model_copy(update={"question": self.question} if is_corrected else {})
        else:
            earlier = Earlier(
                question=self.question or one_line(self.explanation or ""),
                sql=(self.written_sql or self.sql or "") if self.status == "answered" else "",
                answer=self.headline or self.answer or self.in_words(),
                result_sha256=self.result_sha256,
                band="low" if is_wrong else self.confidence_band,
                doubt="You marked it wrong." if is_wrong else self.doubt,
            )
        earlier.said, earlier.is_corrected = said, is_corrected
        earlier.first_sql, earlier.said_before = earlier.sql, []
        if before and before.is_corrected and is_corrected:
            earlier.first_sql, earlier.said_before = before.first_sql, before.corrections
        return earlier

    def in_words(self) -> str:
        """A typed query has no worded answer of its own."""
        result = Result(columns=self.columns, rows=self.rows, truncated=self.truncated, tables=[])
        return plain_wording(result, self.labels, self.formats) if self.status == "answered" else ""

    def as_answer(self) -> Answer:
        return Answer.model_validate(self.model_dump(include=set(Answer.model_fields)))


class RunSummary(BaseModel):
    run_id: str
    started: datetime
    kind: str
    status: Status
    question: str
    sql: str | None
    mark: Mark | None
