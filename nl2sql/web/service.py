"""What the routes share."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Query, Request
from pydantic import BaseModel

from nl2sql.web.access import Access
from nl2sql.web.jobs import ModelQueue
from nl2sql.web.pool import Pool


@dataclass
class Service:
    access: Access
    pool: Pool
    queue: ModelQueue


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Served = Annotated[Service, Depends(_service)]
Limit = Annotated[int, Query(ge=1, le=1000)]


async def _refuse_if_read_only(service: Served) -> None:
    if service.access.read_only:
        raise HTTPException(403, "This server is read-only, so examples and marks cannot be changed.")


CHANGES = [Depends(_refuse_if_read_only)]


class Body(BaseModel, extra="forbid", strict=True):
    """A misspelt key is refused, not passed over."""
