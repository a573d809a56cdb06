"""Failures as responses. Each has one key, `error`, with a message for a person."""

from collections.abc import Iterator
from contextlib import contextmanager

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from nl2sql.errors import ChangedError, InputError, Nl2sqlError, QueryError
from nl2sql.progress import CancelledError
from nl2sql.reports.plain_text import without_commands
from nl2sql.words import as_text, shorten

_STATUSES = {ChangedError: 409, InputError: 400, QueryError: 400, CancelledError: 409, Nl2sqlError: 503}


class Problem(BaseModel):
    error: str


def busy(message: str, seconds: int) -> HTTPException:
    return HTTPException(429, message, {"Retry-After": str(seconds)})


@contextmanager
def or_not_found() -> Iterator[None]:
    """Around looking up the run or the example that the address names."""
    try:
        yield
    except ChangedError:
        raise
    except InputError as error:
        raise HTTPException(404, str(error)) from error


def describe(error: Exception) -> tuple[int, Problem]:
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, RequestValidationError) and isinstance(error.body, bytes):
        status, message = 422, "Send JSON, with the header Content-Type: application/json."
    elif isinstance(error, RequestValidationError):
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}." for fault in error.errors())
        status, message = 422, shorten(" ".join(faults), 1000)
    elif isinstance(error, Nl2sqlError):
        status, message = next(s for kind, s in _STATUSES.items() if isinstance(error, kind)), str(error)
    else:
        status, message = 500, "Something went wrong in nl2sql. The server's terminal has the details."
    return status, Problem(error=without_commands(as_text(message)))


def response_to(error: Exception) -> JSONResponse:
    status, problem = describe(error)
    return JSONResponse(problem.model_dump(), status, getattr(error, "headers", None))
