"""Listening on an address, and stopping so that every run leaves its record."""

import ipaddress
import os
import re
import socket
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import uvicorn

from nl2sql.errors import InputError
from nl2sql.web.access import Access, host_name
from nl2sql.web.app import create_app
from nl2sql.web.job_queue import JobQueue
from nl2sql.web.pool import Pool
from nl2sql.web.service import Service
from nl2sql.workspace import Workspace

TOKEN_VARIABLE = "NL2SQL_TOKEN"
MIN_TOKEN_LENGTH = 16
_MAKE_A_TOKEN = f'Set {TOKEN_VARIABLE} to a long random text, such as one from "openssl rand -hex 24".'


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def choose_access(host: str, other_names: Sequence[str], *, read_only: bool) -> Access:
    """A token is made, unless the environment has one. There is no flag, as other users could read it."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if token and not re.fullmatch(f"[!-~]{{{MIN_TOKEN_LENGTH},}}", token):
        raise InputError(
            f"A token is {MIN_TOKEN_LENGTH} or more ASCII letters, digits or signs. {_MAKE_A_TOKEN}"
        )
    if not token and (other_names or not is_loopback(host)):
        raise InputError(f"Sharing with other machines needs a token of your own. {_MAKE_A_TOKEN}")
    if unreadable := [name for name in other_names if not host_name(name)]:
        raise InputError(f"--allow-host takes a name such as data.example.org, not {unreadable[0]!r}.")
    own = [host] if is_loopback(host) else [host, socket.gethostname()]
    names = (*(name.lower() for name in own if name), *map(host_name, other_names))
    if token:
        return Access(token, names, read_only, is_token_given=True)
    return Access(names=names, read_only=read_only)


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, TypeError) as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another with --host or --port."
        ) from error
    # Otherwise a response's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if ipaddress.ip_address(host).is_unspecified:
        host = socket.gethostname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class PageServer(uvicorn.Server):
    def __init__(
        self, root: Path, settings: dict[str, Any], access: Access, max_waiting: int, jobs: int = 1
    ) -> None:
        open_workspace = partial(Workspace, root, **settings)
        queue = JobQueue(open_workspace, max_waiting, jobs)
        self._service = Service(root, access, Pool(open_workspace), queue)
        config = uvicorn.Config(
            create_app(self._service),
            access_log=False,  # An address may hold a question.
            log_level="warning",
            lifespan="off",
            ws="none",
            server_header=False,
            timeout_graceful_shutdown=5,
        )
        super().__init__(config)

    def run_on(self, listener: socket.socket) -> None:
        with listener, closing(self._service.pool), closing(self._service.queue):
            self.run([listener])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._service.queue.stop()  # First, as uvicorn waits for the responses that follow the jobs.
        await super().shutdown(sockets)
