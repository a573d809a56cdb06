"""Routes that give a file: rows, records, a chart or a fact-check sheet."""

import hashlib
import io
import tempfile
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request
from pydantic import BaseModel
from starlette.background import BackgroundTask
from starlette.responses import Response, StreamingResponse

from nl2sql.errors import ChangedError
from nl2sql.reports.chart_drawing import as_svg
from nl2sql.reports.charts import chart_for, source_line
from nl2sql.reports.fact_check import FactCheck
from nl2sql.reports.plain_text import for_reader
from nl2sql.runlog.audit_results import Records
from nl2sql.runlog.record import Answer, Run
from nl2sql.web.rows import WordedRows, word_rows
from nl2sql.web.run_routes import answered
from nl2sql.web.service import Served
from nl2sql.workspace import Workspace

router = APIRouter()

_XLSX_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
Runs = Annotated[list[str], Query(alias="run")]


def _giving(kind: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": {kind: {}}}}}


class WordedRecords(BaseModel):
    rows: WordedRows
    warnings: list[str]
    shown: str
    """To send with a download, which is then of these records or none."""


@router.get("/runs/{run_id}/rows.csv", **_giving("text/csv"))
@router.get("/runs/{run_id}/rows.xlsx", name="download_rows_xlsx", **_giving(_XLSX_TYPE))
def download_rows(run_id: str, request: Request, service: Served) -> Response:
    """Every row of the result. A truncated one is fetched again, and 409 means that it has changed."""
    with service.pool.borrow_to_query() as workspace:
        run = answered(workspace, run_id)
        file = _download(workspace, run, _file_name(run.run_id, request))
        # Afterwards, so that a change during the download is seen too.
        found = workspace.audit(run.run_id, verify=True).verification if run.truncated else None
    if found and not found.holds:
        raise ChangedError(
            "The data has changed, so the file would have other figures than these. Ask again."
        )
    return file


@router.get("/runs/{run_id}/records")
def records(run_id: str, service: Served) -> WordedRecords:
    """The first records behind the result. For the page: these keys may change."""
    with service.pool.borrow_to_query() as workspace:
        found, glossary = _records(workspace, answered(workspace, run_id)), workspace.glossary()
    rows = word_rows(found.columns, found.rows, truncated=found.truncated)
    warnings = [for_reader(warning, glossary) for warning in found.warnings]
    return WordedRecords(rows=rows, warnings=warnings, shown=_digest(found))


@router.get("/runs/{run_id}/records.csv", **_giving("text/csv"))
@router.get("/runs/{run_id}/records.xlsx", name="download_records_xlsx", **_giving(_XLSX_TYPE))
def download_records(run_id: str, request: Request, service: Served, shown: str | None = None) -> Response:
    """Every record behind the result, as `nl2sql audit --rows` writes them."""
    with service.pool.borrow_to_query() as workspace:
        run = answered(workspace, run_id)
        found = _records(workspace, run)
        if shown and shown != _digest(found):
            raise ChangedError("The data has changed, so the file would have other records than these.")
        return _download(workspace, found, _file_name(run.run_id, request))


@router.get("/runs/{run_id}/chart.svg", **_giving("image/svg+xml"))
def download_chart(
    run_id: str, request: Request, service: Served, title: Annotated[str, Query(max_length=200)] = ""
) -> Response:
    """With its title, what was counted, and a source line."""
    with service.pool.borrow() as workspace:
        run = answered(workspace, run_id)
    if not (chart := chart_for(run)):
        raise HTTPException(400, f"Run {run.run_id} has no chart.")
    headers = _attachment(_file_name(run.run_id, request))
    return Response(as_svg(chart, source_line(run), title.strip()), 200, headers, "image/svg+xml")


@router.get("/report")
def report(run_ids: Runs, service: Served, title: str | None = None) -> FactCheck:
    """As `nl2sql report --json`. Repeat `run` for each answer."""
    with service.pool.borrow_to_query() as workspace:
        return workspace.report(run_ids, title=title)


@router.get("/report.html", **_giving("text/html"))
def download_report(run_ids: Runs, service: Served, title: str | None = None) -> Response:
    """As `nl2sql report --html`."""
    return Response(report(run_ids, service, title).html(), 200, _attachment("fact-check.html"), "text/html")


def _records(workspace: Workspace, run: Run) -> Records:
    found = workspace.audit(run.run_id, rows=True).records
    assert found
    return found


def _digest(found: Records) -> str:
    return hashlib.sha256(repr((found.columns, sorted(map(repr, found.rows)))).encode()).hexdigest()


def _file_name(run_id: str, request: Request) -> str:
    return f"{run_id}-{request.scope['path'].rpartition('/')[2]}"


def _attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}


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
    headers = _attachment(name) | {"Content-Length": str(size)}
    chunks, kind = iter(partial(file.read, 2**18), b""), "text/csv" if is_csv else _XLSX_TYPE
    return StreamingResponse(chunks, 200, headers, kind, BackgroundTask(file.close))
