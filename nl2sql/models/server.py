"""Talking to a model server over HTTP: retries, one clear message for each failure, and no key in any."""

import ipaddress
import json
import logging
import random
import re
import socket
import time
from contextlib import suppress
from functools import cache
from typing import Any
from weakref import WeakSet

import httpx

from nl2sql.errors import ModelError, ReplyError
from nl2sql.files import MEGABYTE
from nl2sql.progress import pause, stop_if_cancelled, woken_by
from nl2sql.words import as_text, one_line, shorten

log = logging.getLogger(__name__)

RETRIES = 3
FIRST_WAIT_SECONDS = 0.5
CONNECT_SECONDS = 10
MAX_RESPONSE_BYTES = 10 * MEGABYTE
_TOO_LONG = re.compile(
    r"exceed_context_size|context_length_exceeded|maximum (context|model) length|context (length|size)", re.I
)
_BROKEN = (httpx.RemoteProtocolError, httpx.ReadError, httpx.WriteError, httpx.DecodingError)


class RefusedError(ModelError):
    """The server answered with an error."""

    def __init__(self, message: str, status: int, said: str) -> None:
        super().__init__(message)
        self.status, self.said = status, said


class TooLongError(ReplyError):
    """The request does not fit the server's context."""


@cache
def say_data_leaves(destination: str) -> None:
    log.warning(
        "Questions, the schema, examples and rows of your data will be sent to another machine: %s.",
        destination,
    )


class Server:
    """`variable` is the environment variable that gave the address."""

    def __init__(self, address: str, variable: str, key: str = "") -> None:
        self._variable = variable
        url = _parse_address(address, variable)
        self.host = url.host
        # A password or a query in the address is sent, but never shown or recorded.
        self.address = str(url.copy_with(userinfo=b"", query=None, fragment=None)).rstrip("/")
        self._secrets = list(filter(None, [key, url.password, *url.params.values()]))
        self.is_local = _is_this_machine(url.host)
        self._client = httpx.Client(
            headers={"Authorization": f"Bearer {key}"} if key else {},
            auth=(url.username, url.password) if url.userinfo else None,
            params=url.params,
            trust_env=not self.is_local,  # A proxy would carry a local request off the machine.
            limits=httpx.Limits(max_connections=None),
        )
        self._sockets: WeakSet[socket.socket] = WeakSet()

    def close(self) -> None:
        self._client.close()

    def look(self, path: str) -> Any:
        """What the server says about itself, or `None`: not every server offers it."""
        try:
            return self._send("GET", path, None, time.monotonic() + CONNECT_SECONDS)[1]
        except (ReplyError, _BrokenError):
            return None

    def post(self, path: str, body: dict[str, Any], deadline: float) -> Any:
        if not self.is_local:
            say_data_leaves(self.host)
        attempt = 0
        while True:
            wait = FIRST_WAIT_SECONDS * 2**attempt * random.uniform(1, 1.25)
            try:
                response, answer = self._send("POST", path, body, deadline)
            except _BrokenError as error:
                failure: ModelError = error
            else:
                if response.is_success and isinstance(answer, dict) and not answer.get("error"):
                    return answer
                failure = self._refusal(response, answer)
                if not _is_passing(response.status_code, json.dumps(answer)):
                    raise failure
                with suppress(ValueError):
                    wait = max(wait, float(response.headers.get("retry-after", "")))
            if attempt == RETRIES or time.monotonic() + wait > deadline:
                raise failure
            pause(wait)
            attempt += 1

    def _send(self, method: str, path: str, body: Any, deadline: float) -> tuple[httpx.Response, Any]:
        """The response, and its JSON if it has any."""
        late = ReplyError(f"The model server at {self.address} did not answer in time. Raise max_seconds.")
        timeout = httpx.Timeout(max(deadline - time.monotonic(), 0.01), connect=CONNECT_SECONDS)
        url, content = httpx.URL(self.address + "/").join(path), bytearray()
        try:
            traced = {"trace": self._note_socket}
            with (
                woken_by(self._hang_up),
                self._client.stream(method, url, json=body, timeout=timeout, extensions=traced) as response,
            ):
                for chunk in response.iter_bytes():
                    content += chunk
                    if len(content) > MAX_RESPONSE_BYTES:
                        limit = MAX_RESPONSE_BYTES // MEGABYTE
                        raise ReplyError(f"The reply from {self.address} is past the limit of {limit} MB.")
                    if time.monotonic() > deadline:
                        raise late
        # The library's own errors are not chained: they hold the request, and with it the key.
        except (httpx.ReadTimeout, httpx.WriteTimeout):
            raise late from None
        except _BROKEN:
            raise _BrokenError(
                f"The connection to the model server at {self.address} broke before its reply was "
                "complete. See the server's log."
            ) from None
        except httpx.HTTPError as error:
            raise ModelError(
                f"Cannot reach the model server at {self.address} ({self._safe(str(error))}). "
                f"Start it, or correct {self._variable}."
            ) from None
        try:
            return response, json.loads(content)
        except (ValueError, RecursionError):
            return response, None

    def _note_socket(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._sockets.add(details["return_value"].get_extra_info("socket"))
        elif event.endswith("send_request_headers.started"):
            stop_if_cancelled()  # While it was connecting, there was nothing to hang up.

    def _hang_up(self) -> None:
        """Closing a socket would neither wake its reader nor tell the server to stop writing."""
        for connection in list(self._sockets):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _refusal(self, response: httpx.Response, answer: Any) -> ModelError:
        status, server = response.status_code, f"The model server at {self.address}"
        if status in (401, 403):
            # Its own words are left out, because some servers quote a part of the key.
            advice = self._variable.replace("OPENAI_BASE_URL", "OPENAI_API_KEY")
            return ModelError(f"{server} refused the key, or wants one (HTTP {status}). Check {advice}.")
        if response.is_redirect:
            return ModelError(f"{server} redirects. Data is never sent on, so correct {self._variable}.")
        if response.is_success and not isinstance(answer, dict):
            return self.unreadable()
        said = self._safe(_explanation(answer) or response.reason_phrase)
        if status != 429 and _TOO_LONG.search(json.dumps(answer)):
            return TooLongError(
                f"The prompt is too long for the model server at {self.address}: {said} "
                "Give the server a larger context, or lower context_tokens to match it."
            )
        return RefusedError(f"{server} answered HTTP {status}: {said}", status, said)

    def unreadable(self) -> ModelError:
        return ModelError(
            f"The reply from {self.address} is broken, or not a model server's. Check {self._variable}."
        )

    def _safe(self, text: str) -> str:
        for secret in self._secrets:
            # A short key is a placeholder such as "x", which also occurs inside ordinary words.
            edge = r"\b" if len(secret) < 8 else ""
            text = re.sub(edge + re.escape(secret) + edge, "[hidden]", text)
        return shorten(one_line(as_text(text)), 400)


class _BrokenError(ModelError):
    """The connection ended early."""


def _parse_address(address: str, variable: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(address if "://" in address else f"http://{address}")
        if url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16:
            return url
    raise ModelError(f"{variable} is not an address such as http://localhost:8080.")


def _is_this_machine(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def _is_passing(status: int, said: str) -> bool:
    """Whether the same request may well succeed in a moment."""
    hopeless = "insufficient_quota" in said or (status != 429 and _TOO_LONG.search(said))
    return (status in (408, 409, 429) or status >= 500) and not hopeless


def _explanation(answer: Any) -> str:
    if isinstance(answer, dict):
        return _explanation(answer.get("error") or answer.get("message") or answer.get("detail"))
    return str(answer or "")
