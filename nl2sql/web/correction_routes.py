"""Routes for correcting an answer."""

from fastapi import APIRouter
from pydantic import Field
from starlette.responses import Response

from nl2sql.revising.choices import Choices, ValueChoice
from nl2sql.revising.edit import Edit, edits_from
from nl2sql.runlog.record import Alternative, Answer
from nl2sql.web.following import QUEUED, JobResponse
from nl2sql.web.jobs import Job
from nl2sql.web.run_routes import recorded
from nl2sql.web.service import CHANGES, Body, Served

router = APIRouter()


class Correction(Body):
    """Words, a whole query, a reading to pick, or clauses to drop and edit."""

    text: str | None = None
    sql: str | None = None
    pick: int | None = None
    drop: list[str] | str = Field(default_factory=list, max_length=100)
    edit: Edit | None = None
    follow_up: bool = False
    """Make the change as a further question, and leave the run unmarked."""


@router.post("/runs/{run_id}/correct", response_model=Answer, responses=QUEUED, dependencies=CHANGES)
def correct(run_id: str, correction: Correction, service: Served) -> Response:
    """As `nl2sql correct --json`. It marks the run wrong."""
    asked = correction.text, correction.pick, edits_from(correction.drop, correction.edit), correction.sql
    with service.pool.borrow_to_query() as workspace:
        run_id = recorded(workspace, run_id).run_id
        if correction.pick is None:  # Refused now, not after a wait. Readings may take the model.
            workspace.corrector(run_id).read(*asked)

    def work(job: Job) -> Answer:
        corrector = service.queue.workspace().corrector(run_id, new_id=job.key)
        make = corrector.follow_up if correction.follow_up else corrector.carry_out
        return make(corrector.read(*asked), job.on_step).as_answer()

    return JobResponse(service.queue, Job("correct", work, title=correction.text or "", about=run_id))


@router.post("/runs/{run_id}/alternatives", response_model=list[Alternative], responses=QUEUED)
def draw_alternatives(run_id: str, service: Served) -> Response:
    """As `nl2sql correct --alternatives --json`."""
    with service.pool.borrow() as workspace:
        run_id = recorded(workspace, run_id).run_id
    job = Job("alternatives", lambda _: service.queue.workspace().alternatives(run_id), about=run_id)
    return JobResponse(service.queue, job)


@router.get("/runs/{run_id}/choices")
def choices(run_id: str, service: Served) -> Choices:
    """What an edit can do to each clause, and with which columns. As `nl2sql correct RUN --json`."""
    with service.pool.borrow_to_query() as workspace:
        return workspace.choices(recorded(workspace, run_id).run_id)


@router.get("/runs/{run_id}/values")
def values(run_id: str, column: str, service: Served, containing: str = "") -> list[ValueChoice]:
    """A column's 50 most common values, or those that hold some text."""
    with service.pool.borrow_to_query() as workspace:
        return workspace.values(recorded(workspace, run_id).run_id, column, containing)
