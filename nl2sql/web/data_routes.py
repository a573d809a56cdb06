"""Routes for the spreadsheets: adding and updating files, and saying how they are to be read."""

import asyncio
import tempfile
from collections.abc import Callable
from pathlib import Path, PurePath
from typing import IO

from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel, Field, JsonValue
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect
from starlette.responses import Response

from nl2sql.errors import StorageError
from nl2sql.files import why_unwritten
from nl2sql.sheets.listing import Source
from nl2sql.sheets.report import Option
from nl2sql.updates.report import Reloaded
from nl2sql.updates.uploads import check_name
from nl2sql.web.following import QUEUED, JobResponse
from nl2sql.web.jobs import Job
from nl2sql.web.load_wording import WordedFile, WordedUpdate, word_files, word_update
from nl2sql.web.problems import busy
from nl2sql.web.service import CHANGES, Body, Served, Service
from nl2sql.workspace import Workspace, init_from_upload

router = APIRouter()

_SILENT_SECONDS = 60


class Choice(Body):
    """One of a table's `decisions`. With no value, the choice is undone."""

    table: str
    key: list[str] = Field(min_length=1, max_length=2)
    value: JsonValue = None


class TableName(BaseModel):
    name: str
    title: str


class Data(BaseModel):
    tables: list[TableName]
    files: list[WordedFile]


@router.get("/data")
def data(service: Served) -> Data:
    """The tables, and how each file was read. For the page: these keys may change."""
    with service.pool.borrow() as workspace:
        if workspace.has_spreadsheets:
            return Data(tables=[], files=word_files(workspace))
        return Data(
            tables=[TableName(name=t.name, title=t.name) for t in workspace.schema().tables], files=[]
        )


@router.get("/sources")
def list_sources(service: Served) -> list[Source]:
    """As `nl2sql sources list --json`."""
    with service.pool.borrow() as workspace:
        return workspace.sources()


@router.put("/sources", response_model=WordedUpdate, responses=QUEUED, dependencies=CHANGES)
async def upload(name: str, request: Request, service: Served, encoding: str | None = None) -> Response:
    """The body is a spreadsheet. It takes the place of the one with its name, and may make the workspace."""
    check_name(name)
    if not service.uploads.acquire(blocking=False):
        raise busy("Other files are being uploaded.", 5)
    try:
        content = await _received(request, service.root)
    finally:
        service.uploads.release()

    def work(job: Job) -> WordedUpdate:
        with content:
            if service.has_workspace:
                workspace = service.queue.workspace()
                return word_update(workspace.add_upload(name, content, encoding), workspace)
            init_from_upload(service.root, name, content, encoding)
            return WordedUpdate()

    return JobResponse(service.queue, Job("load", work, title=name))


async def _received(request: Request, root: Path) -> IO[bytes]:
    """In a file that has no name, so that nothing is left of it however the upload ends."""
    try:
        content = tempfile.TemporaryFile(dir=root)  # noqa: SIM115 (the job closes it)
        try:
            async with asyncio.timeout(_SILENT_SECONDS) as patience:
                async for chunk in request.stream():
                    await run_in_threadpool(content.write, chunk)
                    patience.reschedule(asyncio.get_running_loop().time() + _SILENT_SECONDS)
        except BaseException:
            content.close()
            raise
    except (ClientDisconnect, TimeoutError) as error:
        raise HTTPException(400, "The upload stopped before its end, so nothing was changed.") from error
    except OSError as error:
        raise StorageError(f"Cannot save the file: {why_unwritten(error, root)}") from error
    return content


@router.delete("/sources", response_model=WordedUpdate, responses=QUEUED, dependencies=CHANGES)
async def remove_source(name: str, service: Served) -> Response:
    """As `nl2sql sources rm`."""
    return _load(service, PurePath(name).name, lambda workspace: workspace.remove_source(name))


@router.post("/reload", response_model=WordedUpdate, responses=QUEUED, dependencies=CHANGES)
async def reload(service: Served) -> Response:
    """As `nl2sql reload`."""
    return _load(service, "the files", lambda workspace: workspace.reload())


@router.post("/choices", response_model=WordedUpdate, responses=QUEUED, dependencies=CHANGES)
async def choose(choice: Choice, service: Served) -> Response:
    """Write one setting of a table into nl2sql.toml, and reload."""
    option = Option(label="", table=choice.table, key=choice.key, value=choice.value)
    return _load(service, "the files", lambda workspace: workspace.choose(option))


def _load(service: Service, title: str, change: Callable[[Workspace], Reloaded]) -> Response:
    def work(job: Job) -> WordedUpdate:
        workspace = service.queue.workspace()
        return word_update(change(workspace), workspace)

    return JobResponse(service.queue, Job("load", work, title=title))
