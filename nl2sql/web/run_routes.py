"""Routes for asking, and for the runs that it leaves."""

import io
import tempfile
from collections.abc import Callable
from datetime import date
from functools import partial
from typing import Any, Literal

from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel, Field
from starlette.background import BackgroundTask
from starlette.responses import Response, StreamingResponse

from nl2sql.runlog.audit_results import Records
from nl2sql.runlog.record import Answer, Mark, QueryResult, Run, RunSummary, Status
from nl2sql.settings import Retrieval
from nl2sql.trace import Step
from nl2sql.web.following import EVENTS, JobResponse
from nl2sql.web.jobs import Event, Tell
from nl2sql.web.problems import Problem, or_not_found
from nl2sql.web.service import CHANGES, Body, Limit, Served
from nl2sql.web.wording import Wording, word_run, word_step
from nl2sql.words import tidy_question
from nl2sql.workspace import Workspace

router = APIRouter()

QUEUED: dict[int | str, dict[str, Any]] = {
    200: {
        "description": f"The result; or, with `Accept: {EVENTS}`, an event a line.",
        "content": {EVENTS: {}},
    },
    429: {"description": "The queue is full. See `Retry-After`.", "model": Problem},
}
_CSV: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {}}}}
_XLSX_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_XLSX: dict[int | str, dict[str, Any]] = {200: {"content": {_XLSX_TYPE: {}}}}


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


class Marked(BaseModel):
    run_id: str
    mark: Mark | None
    example: str | None


@router.post("/ask", response_model=Answer, responses=QUEUED)
async def ask(asked: Question, service: Served) -> Response:
    """As `nl2sql ask --json`. A run that fails or is cancelled is a result too, with its `status`."""
    tidy_question(asked.question)  # Refused now, not after a wait.

    def work(workspace: Workspace, tell: Tell) -> Event:
        run = workspace.run(**asked.model_dump(), on_step=step_teller(tell))
        return {"event": "done", "result": run.as_answer(), "wording": word_run(run)}

    return JobResponse(service.queue, work)


@router.post("/runs/{run_id}/influence", response_model=Run, responses=QUEUED)
def measure_influence(run_id: str, service: Served) -> Response:
    """As `nl2sql audit --influence --json`."""
    with service.pool.borrow() as workspace:
        run_id = _answered(workspace, run_id).run_id

    def work(workspace: Workspace, tell: Tell) -> Event:
        run = workspace.audit(run_id, influence=True)
        return {"event": "done", "result": run, "wording": word_run(run)}

    return JobResponse(service.queue, work)


@router.delete("/jobs/{job_id}", status_code=204)
async def cancel(job_id: str, service: Served) -> None:
    """Stop a question or a measurement. Its first event has the id. Closing its connection does the same."""
    with or_not_found():
        service.queue.cancel(job_id)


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
    with service.pool.borrow() as workspace:
        return workspace.runs(
            limit, status=status, mark=mark, example=example, since=since, until=until, containing=containing
        )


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
        return word_run(recorded(workspace, run_id))


@router.put("/runs/{run_id}/mark", dependencies=CHANGES)
def mark_run(run_id: str, verdict: Verdict, service: Served) -> Marked:
    """As `nl2sql runs mark --json`."""
    with service.pool.borrow() as workspace:
        run = workspace.mark_run(recorded(workspace, run_id).run_id, verdict.mark)
    return Marked(run_id=run.run_id, mark=run.mark, example=run.rests_on.id if run.rests_on else None)


@router.get("/runs/{run_id}/rows.csv", response_class=Response, responses=_CSV)
@router.get("/runs/{run_id}/rows.xlsx", name="download_rows_xlsx", response_class=Response, responses=_XLSX)
def download_rows(run_id: str, request: Request, service: Served) -> Response:
    """Every row of the result. One that was truncated is fetched again."""
    with service.pool.borrow_to_query() as workspace:
        run = _answered(workspace, run_id)
        return _download(workspace, run, _file_name(run, request))


@router.get("/runs/{run_id}/records.csv", response_class=Response, responses=_CSV)
@router.get(
    "/runs/{run_id}/records.xlsx", name="download_records_xlsx", response_class=Response, responses=_XLSX
)
def download_records(run_id: str, request: Request, service: Served) -> Response:
    """Every record behind the result, as `nl2sql audit --rows` writes them."""
    with service.pool.borrow_to_query() as workspace:
        run = workspace.audit(_answered(workspace, run_id).run_id, rows=True)
        assert run.records
        return _download(workspace, run.records, _file_name(run, request))


def step_teller(tell: Tell) -> Callable[[Step], None]:
    return lambda step: tell({"event": "step", "step": step.model_copy(), "wording": word_step(step)})


def _file_name(run: Run, request: Request) -> str:
    return f"{run.run_id}-{request.scope['path'].rpartition('/')[2]}"


def recorded(workspace: Workspace, run_id: str) -> Run:
    with or_not_found():
        return workspace.audit(run_id)


def _answered(workspace: Workspace, run_id: str) -> Run:
    run = workspace.open_run(recorded(workspace, run_id).run_id)
    if run.status != "answered":
        raise HTTPException(400, f"Run {run.run_id} has no answer.")
    return run


def _download(workspace: Workspace, result: Answer | Records, name: str) -> Response:
    """Written whole before it is sent, so that a query that fails midway never passes for a short file."""
    file, is_csv = tempfile.TemporaryFile(), name.endswith(".csv")  # noqa: SIM115
    try:
        if is_csv:
            # Without the byte order mark, Excel garbles accents.
            text = io.TextIOWrapper(file, "utf-8-sig", newline="")
            workspace.write_csv(result, text)
            text.detach()
        else:
            workspace.write_xlsx(result, file)
        size = file.tell()
        file.seek(0)
    except BaseException:
        file.close()
        raise
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Content-Length": str(size)}
    chunks, kind = iter(partial(file.read, 2**18), b""), "text/csv" if is_csv else _XLSX_TYPE
    return StreamingResponse(chunks, 200, headers, kind, BackgroundTask(file.close))
