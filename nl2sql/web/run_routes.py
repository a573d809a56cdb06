"""Routes for asking, and for the runs that it leaves."""

from datetime import date
from typing import Literal

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field
from starlette.responses import Response

from nl2sql.reports.run_text import as_a_list
from nl2sql.runlog.record import Answer, Mark, QueryResult, Run, RunSummary, Status
from nl2sql.settings import Retrieval
from nl2sql.web.following import QUEUED, JobResponse
from nl2sql.web.jobs import Job
from nl2sql.web.problems import or_not_found
from nl2sql.web.service import CHANGES, Body, Limit, Served
from nl2sql.web.wording import Wording, by_words, word_run
from nl2sql.words import tidy_question
from nl2sql.workspace import Workspace

router = APIRouter()


class Question(Body):
    question: str
    after: str | None = None
    """The run that it may follow up."""
    k: int | None = Field(None, ge=0, le=100)
    retrieval: Retrieval | None = None
    effort: Literal["low", "normal", "high"] | None = None
    tags: list[str] = Field(default_factory=list, max_length=100)


class Statement(Body):
    sql: str
    log: bool = True


class Verdict(Body):
    mark: Mark


class Listed(RunSummary):
    headline: str
    is_correction: bool


class Marked(BaseModel):
    run_id: str
    mark: Mark | None
    example: str | None


@router.post("/ask", response_model=Answer, responses=QUEUED)
async def ask(asked: Question, service: Served) -> Response:
    """As `nl2sql ask --json`. A run that fails or is cancelled is a result too, with its `status`."""
    question = tidy_question(asked.question)  # Refused now, not after a wait.

    def work(job: Job) -> Answer:
        workspace = service.queue.workspace()
        return workspace.run(**asked.model_dump(), on_step=job.on_step, run_id=job.key).as_answer()

    return JobResponse(service.queue, Job("ask", work, title=question, about=asked.after))


@router.post("/runs/{run_id}/influence", response_model=Run, responses=QUEUED)
def measure_influence(run_id: str, service: Served) -> Response:
    """As `nl2sql audit --influence --json`."""
    with service.pool.borrow() as workspace:
        run_id = answered(workspace, run_id).run_id
    job = Job("influence", lambda _: service.queue.workspace().audit(run_id, influence=True), about=run_id)
    return JobResponse(service.queue, job)


@router.post("/query")
def query(statement: Statement, service: Served) -> QueryResult:
    """As `nl2sql db query --json`."""
    with service.pool.borrow_to_query() as workspace:
        return QueryResult.model_validate(workspace.query(statement.sql, log=statement.log))


@router.get("/runs")
def list_runs(
    service: Served,
    limit: Limit = 50,
    status: Status | None = None,
    mark: Mark | Literal["none"] | None = None,
    example: str | None = None,
    since: date | None = None,
    until: date | None = None,
    containing: str | None = None,
) -> list[RunSummary]:
    """As `nl2sql runs list --json`."""
    texts = {"example": example, "containing": containing}
    with service.pool.borrow() as workspace:
        return workspace.runs(limit, status=status, mark=mark, since=since, until=until, **texts)


@router.get("/history")
def history(
    service: Served,
    limit: Limit = 50,
    mark: Mark | Literal["none"] | None = None,
    example: str | None = None,
    words: str | None = None,
) -> list[Listed]:
    """The runs with their figures. `words` may be found in any order. For the page: keys may change."""
    with service.pool.borrow() as workspace:
        runs = workspace.runs(limit, mark=mark, example=example, words=words)
        figures = workspace.headlines(runs)
    return [
        Listed(**dict(run), headline=by_words(as_a_list(headline), 80), is_correction=is_correction)
        for run in runs
        for headline, is_correction in [figures.get(run.run_id, ("", False))]
    ]


@router.get("/runs/{run_id}")
def audit(run_id: str, service: Served, verify: bool = False, rows: bool = False) -> Run:
    """As `nl2sql audit --json`, with `--verify` and `--rows`."""
    with service.pool.borrow() as workspace:
        run = recorded(workspace, run_id)
    if not (verify or rows):
        return run
    with service.pool.borrow_to_query() as workspace:
        return workspace.audit(run.run_id, verify=verify, rows=rows)


@router.get("/runs/{run_id}/wording")
def wording(run_id: str, service: Served) -> Wording:
    """The run as the page tells it. These keys may change between versions."""
    with service.pool.borrow() as workspace:
        return word_run(recorded(workspace, run_id), workspace)


@router.put("/runs/{run_id}/mark", dependencies=CHANGES)
def mark_run(run_id: str, verdict: Verdict, service: Served) -> Marked:
    """As `nl2sql runs mark --json`."""
    with service.pool.borrow() as workspace:
        run = workspace.mark_run(recorded(workspace, run_id).run_id, verdict.mark)
    return Marked(run_id=run.run_id, mark=run.mark, example=run.rests_on.id if run.rests_on else None)


def recorded(workspace: Workspace, run_id: str) -> Run:
    with or_not_found():
        return workspace.audit(run_id)


def answered(workspace: Workspace, run_id: str) -> Run:
    run = workspace.open_run(recorded(workspace, run_id).run_id)
    if run.status != "answered":
        raise HTTPException(400, f"Run {run.run_id} has no answer.")
    return run
