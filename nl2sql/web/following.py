"""The response to a job: its events as they happen, or only its result."""

import asyncio
from contextlib import suppress

from pydantic_core import to_json
from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from nl2sql.errors import InputError
from nl2sql.web.jobs import Event, Job, ModelQueue, Work
from nl2sql.web.problems import describe, response_to

EVENTS = "application/x-ndjson"
# Proxies drop a connection that stays silent.
_QUIET_SECONDS = 15


class JobResponse(Response):
    """The job lasts no longer than the connection, so the model never works for a client that has gone."""

    def __init__(self, queue: ModelQueue, work: Work) -> None:
        super().__init__()
        self._queue, self._work = queue, work
        self._told: asyncio.Queue[Event | Exception] = asyncio.Queue()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        loop = asyncio.get_running_loop()

        def tell(event: Event | Exception) -> None:
            with suppress(RuntimeError):  # The server has stopped.
                loop.call_soon_threadsafe(self._told.put_nowait, event)

        def cancel() -> None:
            with suppress(InputError):  # It has finished.
                self._queue.cancel(job.id)

        async def cancel_when_gone() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            cancel()

        job = Job(self._work, tell)
        self._queue.submit(job)
        watcher = asyncio.create_task(cancel_when_gone())
        try:
            if EVENTS in Headers(scope=scope).get("accept", ""):
                await self._stream(send)
            else:
                await (await self._result())(scope, receive, send)
        finally:
            watcher.cancel()
            cancel()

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
