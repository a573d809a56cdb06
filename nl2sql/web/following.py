"""The response to a job: its events as they happen, only its result, or only its id."""

import asyncio
from contextlib import suppress
from typing import Any

from pydantic_core import to_json
from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from nl2sql.web.job_queue import JobQueue
from nl2sql.web.jobs import Event, Job
from nl2sql.web.problems import Problem, describe, response_to

EVENTS = "application/x-ndjson"
QUEUED: dict[int | str, dict[str, Any]] = {
    200: {
        "description": f"The result; or, with `Accept: {EVENTS}`, an event a line.",
        "content": {EVENTS: {}},
    },
    202: {"description": "With `Prefer: respond-async`: its `job_id`, and the `run_id` that it will have."},
    429: {"description": "The queue is full. See `Retry-After`.", "model": Problem},
}
# Proxies drop a connection that stays silent.
_QUIET_SECONDS = 15


class JobResponse(Response):
    """Unless the client prefers not to wait, the job lasts no longer than the connection."""

    def __init__(self, queue: JobQueue, job: Job) -> None:
        super().__init__()
        self._queue, self._job = queue, job
        self._told: asyncio.Queue[Event | Exception] = asyncio.Queue()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        loop, job = asyncio.get_running_loop(), self._job
        if "respond-async" in Headers(scope=scope).get("prefer", ""):
            self._queue.submit(job)
            accepted = {"job_id": job.id, "run_id": job.run_id, "key": job.key}
            await JSONResponse(accepted, 202)(scope, receive, send)
            return

        def tell(event: Event | Exception) -> None:
            with suppress(RuntimeError):  # The server has stopped.
                loop.call_soon_threadsafe(self._told.put_nowait, event)

        async def cancel_when_gone() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            self._queue.cancel(job)

        job.listener = tell
        self._queue.submit(job)
        watcher = asyncio.create_task(cancel_when_gone())
        try:
            if EVENTS in Headers(scope=scope).get("accept", ""):
                await self._stream(send)
            else:
                await (await self._result())(scope, receive, send)
        finally:
            watcher.cancel()
            self._queue.cancel(job)

    async def _result(self) -> Response:
        while True:
            event = await self._told.get()
            if isinstance(event, Exception):
                return response_to(event)
            if event["event"] == "done":
                return Response(to_json(event["result"]), media_type="application/json")

    async def _stream(self, send: Send) -> None:
        headers = [(b"content-type", EVENTS.encode()), (b"x-accel-buffering", b"no")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        is_last = False
        while not is_last:
            event = await self._next_event()
            is_last = event["event"] in ("done", "error")
            await send(
                {"type": "http.response.body", "body": to_json(event) + b"\n", "more_body": not is_last}
            )

    async def _next_event(self) -> Event:
        try:
            async with asyncio.timeout(_QUIET_SECONDS):
                event = await self._told.get()
        except TimeoutError:
            return {"event": "alive"}
        if isinstance(event, Exception):
            status, problem = describe(event)
            return {"event": "error", "status": status, "error": problem.error}
        return event
