"""Middleware that checks Host, Origin and credentials. Every route needs a login unless it is listed here."""

import re
from collections.abc import Collection

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vaultmem.web.auth import COOKIE, Access

VIEWS = ("", "search", "needs", "given", "dashboard", "timeline", "journal", "activity", "graph", "settings")
_PUBLIC = re.compile(rf"/(?:{'|'.join(VIEWS)}|(?:page|commit|static)/.*|api/session|favicon\.ico)", re.S)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "font-src 'self'; frame-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def refusal(status: int, message: str, headers: dict[str, str] | None = None, **details: object) -> Response:
    return JSONResponse({"error": message, **details}, status, headers)


def host_of(authority: str) -> str:
    found = _AUTHORITY.fullmatch(authority.lower())
    return (found[1] or found[2]) if found else ""


def has_token(request: Request, access: Access) -> bool:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and access.is_token(given)


class AccessGuard:
    def __init__(self, app: ASGIApp, access: Access, hosts: Collection[str]) -> None:
        """`hosts` are the names under which a proxy or a network reaches the server, each perhaps with a port."""
        self._app, self._access = app, access
        self._authorities = {re.sub(r"^\w+://|/.*", "", host.strip().lower()) for host in hosts}
        self._hosts = {*_LOOPBACK, *map(host_of, self._authorities)} - {""}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif scope["type"] == "http":
            await (self._refusal(Request(scope)) or self._app)(scope, receive, send_guarded)

    def _refusal(self, request: Request) -> Response | None:
        authority, path = request.headers.get("host", "").lower(), request.scope["path"]
        if host_of(authority) not in (*self._hosts, (request.scope.get("server") or [None])[0]):
            return refusal(
                403, "This Host is not allowed. If it is your proxy's, add it to serve.hosts in your config."
            )
        own = {f"http://{authority}", f"https://{authority}", *(f"https://{name}" for name in self._authorities)}
        is_static = path.startswith("/static/")  # the frame that draws diagrams has no origin
        if request.headers.get("origin", f"http://{authority}").lower() not in own and not is_static:
            return refusal(
                403, "This Origin is not allowed. If it is your proxy's, add it to serve.hosts in your config."
            )
        request.state.has_token = has_token(request, self._access)
        if request.state.has_token or _PUBLIC.fullmatch(path):
            return None
        if "text/html" in request.headers.get("accept", "") and not path.startswith(("/api/", "/mcp")):
            return RedirectResponse(f"/{view}" if (view := path.strip("/")) in VIEWS else "/")  # a mistyped address
        if "authorization" in request.headers or not self._access.is_cookie(cookie := request.cookies.get(COOKIE, "")):
            message = "The token is missing or wrong. Send `Authorization: Bearer TOKEN`, or sign in."
            return refusal(401, message, {"WWW-Authenticate": "Bearer"})
        if path.startswith("/api/") and (request.method in ("GET", "HEAD") or path == "/api/settings"):
            return None
        if not (path.startswith("/api/") and "origin" in request.headers):  # a browser sends it with every write
            return refusal(403, "A sign-in writes only from the web UI. Send `Authorization: Bearer TOKEN`.")
        return refusal(403, reason) if (reason := self._access.why_read_only(cookie)) else None
