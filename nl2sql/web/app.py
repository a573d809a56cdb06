"""The application: the routes, the page's files, and the guard around them all."""

import hashlib
import mimetypes
from importlib.metadata import version
from pathlib import Path

from fastapi import APIRouter, FastAPI, Request, Security
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.responses import FileResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from nl2sql.errors import Nl2sqlError
from nl2sql.updates.uploads import MAX_UPLOAD_BYTES, UPLOAD_ENDINGS
from nl2sql.web import (
    correction_routes,
    data_routes,
    downloads,
    entry_routes,
    example_routes,
    job_routes,
    run_routes,
    table_routes,
)
from nl2sql.web.access import API, Guard
from nl2sql.web.problems import Problem, response_to
from nl2sql.web.service import Served, Service
from nl2sql.words import as_text

STATIC = Path(__file__).with_name("static")
_SECTIONS = ("", "runs", "examples", "suggestions", "data", "sheet")
_ROUTES = (
    job_routes,
    run_routes,
    downloads,
    correction_routes,
    example_routes,
    entry_routes,
    data_routes,
    table_routes,
)

router = APIRouter()


class About(BaseModel):
    workspace: str
    key: str
    """Tells this folder from another that was served at the same address."""
    has_workspace: bool
    takes_files: bool
    max_upload_bytes: int = MAX_UPLOAD_BYTES
    endings: tuple[str, ...] = UPLOAD_ENDINGS
    read_only: bool
    jobs: int
    """Those being done and those waiting."""


@router.get("/about")
def about(service: Served) -> About:
    root, has_workspace, takes_files = service.root.resolve(), service.has_workspace, True
    if has_workspace:
        with service.pool.borrow() as workspace:
            takes_files = workspace.has_spreadsheets
    return About(
        workspace=as_text(root.name),
        key=hashlib.sha256(bytes(root)).hexdigest()[:12],
        has_workspace=has_workspace,
        takes_files=takes_files and not service.access.read_only,
        read_only=service.access.read_only,
        jobs=len(service.queue),
    )


def create_app(service: Service) -> ASGIApp:
    app = FastAPI(
        title="nl2sql",
        version=version("nl2sql"),
        openapi_url=f"{API}/openapi.json",
        # FastAPI's own pages load their scripts from another host.
        docs_url=None,
        redoc_url=None,
        # Whatever the environment asks for, no request is reported to another machine.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    # `Guard` checks the token. This only says so in the OpenAPI document.
    bearer = [Security(HTTPBearer(auto_error=False))]
    for routes in (router, *(module.router for module in _ROUTES)):
        app.include_router(routes, prefix=API, dependencies=bearer, responses={"default": {"model": Problem}})
    for kind in (HTTPException, RequestValidationError, Nl2sqlError, Exception):
        app.add_exception_handler(kind, _failed)

    mimetypes.add_type("text/javascript", ".js")  # Windows may say otherwise, and browsers then refuse it.
    app.mount("/static", StaticFiles(directory=STATIC))
    return Guard(app, service.access)


async def _failed(request: Request, error: Exception) -> Response:
    """An address that no route has is the page's, which shows its view or says that there is none."""
    section = request.url.path.split("/")[1]
    if isinstance(error, HTTPException) and error.status_code == 404 and section not in ("api", "static"):
        return FileResponse(STATIC / "index.html", 200 if section in _SECTIONS else 404)
    return response_to(error)
