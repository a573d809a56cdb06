"""Who may use the server. Every request passes `Guard` before a route sees it."""

import ipaddress
import re
import secrets
from dataclasses import dataclass, field

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nl2sql.files import MEGABYTE
from nl2sql.updates.uploads import MAX_UPLOAD_BYTES
from nl2sql.web.problems import response_to

API = "/api/v1"
MAX_BODY_BYTES = MEGABYTE
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_HOST = re.compile(r"(?:\[(?P<address>[0-9a-f:.]+)\]|(?P<name>[\w.-]+))(?::\d+)?")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def host_name(host: str) -> str:
    """A `Host` header without its port, or nothing if it is not one."""
    found = _HOST.fullmatch(host.lower())
    return (found["address"] or found["name"]) if found else ""


@dataclass(frozen=True)
class Access:
    token: str = field(default_factory=lambda: secrets.token_hex(24), repr=False)
    names: tuple[str, ...] = ()
    """What the server may be called, beside loopback's own names."""
    read_only: bool = False
    is_token_given: bool = False
    """Whether the user chose the token. It then outlives the server, so it must stay out of logs."""

    def link(self, address: str) -> str:
        """Browsers send nothing after the `#`, so no proxy or other site learns the token."""
        return address if self.is_token_given else f"{address}/#token={self.token}"

    def answers_to(self, host: str) -> bool:
        """A web site can point its own name at this machine, and would then count as the page itself."""
        name = host_name(host)
        if name in (*_LOOPBACK, *self.names):
            return True
        try:
            ipaddress.ip_address(name)
        except ValueError:
            return False
        return True  # A shared server is reached by any of the machine's addresses.

    def accepts(self, authorization: str) -> bool:
        scheme, _, given = authorization.partition(" ")
        is_right = secrets.compare_digest(given.strip().encode(), self.token.encode())
        return bool(self.token) and scheme.lower() == "bearer" and is_right


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        size, headers = 0, Headers(scope=scope)
        is_upload = (scope["method"], scope["path"]) == ("PUT", f"{API}/sources")
        what, limit = ("file", MAX_UPLOAD_BYTES) if is_upload else ("request", MAX_BODY_BYTES)
        too_large = HTTPException(413, f"The {what} is larger than the limit of {limit / MEGABYTE:g} MB.")

        async def receive_within_limit() -> Message:
            nonlocal size
            if int(headers.get("content-length", 0)) > limit:
                raise too_large
            message = await receive()
            size += len(message.get("body", b""))
            if size > limit:
                raise too_large
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(scope["path"], headers)
        app = response_to(refusal) if refusal else self._app
        await app(scope, receive_within_limit, send_with_headers)

    def _refusal(self, path: str, headers: Headers) -> HTTPException | None:
        host = headers.get("host", "").lower()
        if not self._access.answers_to(host):
            return HTTPException(403, "The server does not answer to this name. Start it with --allow-host.")
        if not path.startswith(API):
            return None  # The page's own files hold no data, and a link on another site may lead to them.
        # Browsers send no `Origin` for an image or a link, but they say where it was in `Sec-Fetch-Site`.
        is_own = headers.get("origin", f"http://{host}").lower() in (f"http://{host}", f"https://{host}")
        if not is_own or headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
            return HTTPException(403, "Another web site may not use this server.")
        if not self._access.accepts(headers.get("authorization", "")):
            return HTTPException(401, "The token is missing or wrong.", {"WWW-Authenticate": "Bearer"})
        return None
