"""The page's real server, in a thread on loopback, and a model that can be kept waiting."""

import json
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

from nl2sql.progress import pause
from nl2sql.web import server
from nl2sql.web.access import Access


@contextmanager
def serving(workspace, access=None, max_waiting=2, port=0, jobs=1, **settings):
    """Gives a client for the API. Its `page` is the page's address, and `link` is that with the token.

    `workspace` may be a folder that is none yet.
    """
    access = access or Access()
    listener = server.listen("127.0.0.1", port)
    address = server.address_of(listener)
    running = server.PageServer(
        workspace if isinstance(workspace, Path) else workspace.root, settings, access, max_waiting, jobs
    )
    thread = threading.Thread(target=running.run_on, args=(listener,))
    thread.start()
    try:
        with httpx.Client(base_url=f"{address}/api/v1", timeout=60, trust_env=False, verify=False) as client:
            client.headers["Authorization"] = f"Bearer {access.token}"
            client.page, client.link, client.server = address, access.link(address), running
            yield client
    finally:
        running.should_exit = True
        thread.join()


@contextmanager
def asking(client, question):
    """The events of a question."""
    headers = {"Accept": "application/x-ndjson"}
    with client.stream("POST", "/ask", json={"question": question}, headers=headers) as response:
        assert response.status_code == 200
        yield map(json.loads, response.iter_lines())


def hold(model):
    """Replies wait until the returned event is set, or their question is cancelled."""
    released, reply = threading.Event(), model.reply

    def held(*arguments, **options):
        while not released.is_set():
            pause(0.01)
        return reply(*arguments, **options)

    model.reply = held
    return released


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
