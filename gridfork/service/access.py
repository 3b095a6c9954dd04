"""Who may use the service."""

import ipaddress
import re
import secrets
import socket
from dataclasses import dataclass, field
from functools import cached_property

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gridfork.errors import InputError
from gridfork.service import failures

TOKEN_VARIABLE = "GRIDFORK_TOKEN"

_TOKEN = re.compile(r"[\w.~+/=-]{16,200}", re.ASCII)
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d+)?", re.ASCII)
_PUBLIC = re.compile(r"/|/static/.*|(/v1)?/openapi\.json")
# The hash is that of no text: plotly adds its rules to an empty style element.
_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; img-src 'self'; "
    "style-src 'self' 'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"private, no-cache"),
]


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"
    """The address to listen on."""
    names: tuple[str, ...] = ()
    """Further names that clients may reach it by, such as a proxy's."""
    token: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.token is None and not (_is_loopback(self.host) and not self.names):
            raise InputError(
                f"{'--allow-host' if self.names else '--host'}: other machines could then use the service, "
                f"so it needs a token. Set one: export {TOKEN_VARIABLE}=$(openssl rand -hex 16)"
            )
        if self.token is not None and not _TOKEN.fullmatch(self.token):
            raise InputError(f"{TOKEN_VARIABLE}: should have 16 to 200 letters, digits or any of . ~ + / = _ -")

    def check(self, path: str, headers: Headers) -> None:
        """A page of another site can reach this address from a browser, but not under its Host and Origin."""
        host = headers.get("host", "").lower()
        if not ((match := _HOST.fullmatch(host)) and self._is_own(match[1] or match[2])):
            raise HTTPException(403, "Host: is not this service's. Its operator can add a name with --allow-host")
        if headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            raise HTTPException(403, "Origin: pages of other sites may not use this service")
        if _PUBLIC.fullmatch(path):
            return
        # An image's request has no Origin, and yet could start a replay.
        if headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            raise HTTPException(403, "Sec-Fetch-Site: pages of other sites may not use this service")
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if self.token and not (
            scheme.lower() == "bearer" and secrets.compare_digest(given.encode(), self.token.encode())
        ):
            message = 'Authorization: should be "Bearer" and the service\'s token'
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})

    def _is_own(self, name: str) -> bool:
        # Another site can point a name of its own at this machine, but not a number.
        return _is_loopback(name) or name in self._names or (not _is_loopback(self.host) and bool(_address(name)))

    @cached_property
    def _names(self) -> set[str]:
        own = () if _is_loopback(self.host) else (self.host, socket.gethostname())
        return {name.lower() for name in (*self.names, *own)}


class Guard:
    """Refuses whom `access` keeps out, and tells browsers to run nothing but the page's own files."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        app = self._app
        if scope["type"] == "http":
            try:
                self._access.check(scope["path"], Headers(scope=scope))
            except HTTPException as error:
                app = failures.response(error)
        await app(scope, receive, send_with_headers)


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else name == "localhost"
