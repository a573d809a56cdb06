"""Routes for the jobs in hand."""

from typing import Any

from fastapi import APIRouter, HTTPException

from nl2sql.web.jobs import JobState
from nl2sql.web.problems import or_not_found
from nl2sql.web.service import Served

router = APIRouter()


@router.get("/jobs")
async def list_jobs(service: Served) -> list[JobState]:
    """Those in hand, after the latest that ended unwatched. For the page: these keys may change."""
    return service.queue.states()


@router.get("/jobs/{job_id}")
async def load_result(job_id: str, service: Served) -> Any:
    """What a load that was started with `Prefer: respond-async` changed. Null until it is done."""
    with or_not_found():
        return service.queue.find(job_id).result


@router.delete("/jobs/{job_id}", status_code=204)
async def cancel(job_id: str, service: Served) -> None:
    """Stop a job. Its first event has the id. Closing the connection that waits for it does the same."""
    with or_not_found():
        job = service.queue.find(job_id)
    if job.is_over:
        raise HTTPException(404, "That job has finished.")
    service.queue.cancel(job)
