"""What the routes share."""

import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from fastapi import Depends, HTTPException, Query, Request
from pydantic import BaseModel

from nl2sql.settings import SETTINGS_FILE
from nl2sql.web.access import Access
from nl2sql.web.job_queue import JobQueue
from nl2sql.web.pool import Pool

MAX_UPLOADS = 4


@dataclass
class Service:
    root: Path
    """The workspace's folder, or the one that the first file will make it in."""
    access: Access
    pool: Pool
    queue: JobQueue
    uploads: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(MAX_UPLOADS))

    @property
    def has_workspace(self) -> bool:
        return (self.root / SETTINGS_FILE).exists()


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Served = Annotated[Service, Depends(_service)]
Limit = Annotated[int, Query(ge=1, le=1000)]


async def _refuse_if_read_only(service: Served) -> None:
    if service.access.read_only:
        raise HTTPException(
            403, "This server is read-only, so data, notes, examples and marks cannot be changed."
        )


CHANGES = [Depends(_refuse_if_read_only)]


class Body(BaseModel, extra="forbid", strict=True):
    """A misspelt key is refused, not passed over."""
