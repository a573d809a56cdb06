"""The application: the routes, the page's files, and the guard around them all."""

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
from nl2sql.web import correction_routes, example_routes, run_routes
from nl2sql.web.access import API, Guard
from nl2sql.web.problems import Problem, response_to
from nl2sql.web.service import Served, Service

STATIC = Path(__file__).with_name("static")
_PAGES = ("/", "/runs", "/runs/{run_id}", "/examples", "/examples/{example_id}", "/suggestions")

router = APIRouter()


class About(BaseModel):
    workspace: str
    read_only: bool
    jobs: int
    """Those being done and those waiting."""


@router.get("/about")
def about(service: Served) -> About:
    with service.pool.borrow() as workspace:
        name = workspace.root.resolve().name
    return About(workspace=name, read_only=service.access.read_only, jobs=len(service.queue))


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
    for routes in (router, run_routes.router, correction_routes.router, example_routes.router):
        app.include_router(routes, prefix=API, dependencies=bearer, responses={"default": {"model": Problem}})
    for kind in (HTTPException, RequestValidationError, Nl2sqlError, Exception):
        app.add_exception_handler(kind, _failed)

    for path in _PAGES:
        app.add_route(path, _page, include_in_schema=False)
    mimetypes.add_type("text/javascript", ".js")  # Windows may say otherwise, and browsers then refuse it.
    app.mount("/static", StaticFiles(directory=STATIC))
    return Guard(app, service.access)


async def _page(request: Request) -> Response:
    return FileResponse(STATIC / "index.html")


async def _failed(request: Request, error: Exception) -> Response:
    return response_to(error)
