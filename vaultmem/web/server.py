"""Put the routes together behind the guard, and run them."""

import os
import signal
import socket
import time
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager
from pathlib import Path

import uvicorn
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from vaultmem.api.full import Api
from vaultmem.errors import ConfigError, VaultError
from vaultmem.hooks.listener import Listener
from vaultmem.mcp import instructions
from vaultmem.mcp.callers import Callers
from vaultmem.mcp.server import build_server
from vaultmem.settings import config
from vaultmem.web import bodies, routes
from vaultmem.web.address import Address
from vaultmem.web.auth import COOKIE, SESSION_SECONDS, VIEWS, WINDOW_SECONDS, Access, AccessGuard, load_token, refusal
from vaultmem.web.bodies import answer, json_object

_MAP_SECONDS = 10.0

_MAX_BYTES = 2048

_STATIC = Path(__file__).with_name("static")
# Not from the system's table, which on Windows may call a script plain text.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
    ".woff2": "font/woff2",
}
# Mermaid needs inline styles. So it runs in a frame that has no origin, no cookie and no network.
_FRAME = (
    "default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; frame-ancestors 'self'; sandbox allow-scripts"
)


class _Mcp:
    """Stateless, so that a restart of the server costs no client its session."""

    def __init__(self, api: Api, callers: Callers) -> None:
        self._api, self._mapped = api, time.monotonic()
        self._server = build_server(api, callers, instructions.of_vault(api))
        self.manager = StreamableHTTPSessionManager(
            self._server,
            json_response=True,
            stateless=True,
            security_settings=TransportSecuritySettings(enable_dns_rebinding_protection=False),  # the guard's job
            max_request_body_size=routes.MAX_BYTES,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if time.monotonic() > self._mapped + _MAP_SECONDS:
            self._mapped = time.monotonic()
            self._server.instructions = await run_in_threadpool(instructions.of_vault, self._api)
        await self.manager.handle_request(scope, receive, send)


def build_app(api: Api, token: str, hosts: Collection[str], *, read_only: bool = False) -> ASGIApp:
    folder = api.caller.folder
    api = api.for_caller(api.caller._replace(folder=""))  # the server's own folder is no caller's project
    callers, access = Callers(api), Access(token, read_only=read_only)
    mcp = _Mcp(api, callers)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        api.start_background()
        listener = Listener(api)
        try:
            async with mcp.manager.run():
                yield
        finally:
            listener.close()
            api.stop_syncing()

    table = [
        *(Route(path, mcp, methods=["POST"]) for path in ("/mcp", "/mcp/")),
        _session_route(access, api.path.name),
        *routes.routes(api, callers, folder),
        *_static_routes(),
    ]
    app = Starlette(
        routes=table,
        lifespan=lifespan,
        exception_handlers=dict.fromkeys((VaultError, HTTPException), bodies.explained),
    )
    app.router.redirect_slashes = False
    return AccessGuard(app, access, hosts)


def serve(api: Api, address: Address, announce: Callable[[str, str], None], *, read_only: bool = False) -> None:
    """Serve until interrupted. `announce` gets its URL and where its token is."""
    token, source = load_token()
    hosts = [
        *config.load_user_config().serve_hosts,
        *os.environ.get("VAULTMEM_SERVE_HOSTS", "").replace(",", " ").split(),
    ]
    app = build_app(api, token, hosts if address.is_any else [*hosts, address.host], read_only=read_only)
    settings = uvicorn.Config(
        app, log_level="warning", proxy_headers=False, server_header=False, ws="none", timeout_graceful_shutdown=10
    )
    with _listening(address) as listener:
        for number in (signal.SIGINT, signal.SIGTERM):  # uvicorn raises it again once it has stopped in good order
            signal.signal(number, lambda *_: setattr(server, "should_exit", True))
        server = uvicorn.Server(settings)
        announce(address._replace(port=listener.getsockname()[1]).url, source)
        server.run([listener])


def _listening(address: Address) -> socket.socket:
    try:
        listener = socket.create_server(address, family=socket.AF_INET6 if ":" in address.host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise ConfigError(f"Cannot listen on {address.url}: {cause}. Choose another with --listen HOST:PORT.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms for an acknowledgement
    return listener


# `/api/session`: sign in with the token, ask whether one is signed in, and sign out.


def _session_route(access: Access, vault_name: str) -> Route:
    def signed_in(cookie: str) -> Response:
        return answer({"signed_in": True, "vault": vault_name, "read_only": access.why_read_only(cookie)})

    async def session(request: Request) -> Response:
        cookie = request.cookies.get(COOKIE, "")
        if request.method == "DELETE":
            access.sessions.end(cookie)
            return _with_cookie(request, answer({"signed_in": False}), "", 0)
        if request.method != "POST":
            is_known = request.state.has_token or access.is_cookie(cookie)
            return signed_in(cookie) if is_known else answer({"signed_in": False})
        given = (await json_object(request, _MAX_BYTES)).get("token")
        address = request.client.host if request.client else ""
        if not access.may_try(address):
            return refusal(429, "Too many wrong tokens. Try again in a minute.", {"Retry-After": str(WINDOW_SECONDS)})
        if not (isinstance(given, str) and access.is_token(given)):
            access.note_failure(address)
            return refusal(401, "That is not the token. `vaultmem serve` says where it is when it starts.")
        cookie = access.new_cookie()
        return _with_cookie(request, signed_in(cookie), cookie, SESSION_SECONDS)

    return Route("/api/session", session, methods=["GET", "POST", "DELETE"])


def _with_cookie(request: Request, response: Response, value: str, seconds: int) -> Response:
    is_secure = request.headers.get("x-forwarded-proto", "").partition(",")[0].strip().lower() == "https"
    response.set_cookie(COOKIE, value, max_age=seconds, httponly=True, samesite="strict", secure=is_secure)
    return response


# Serve the web UI's own files, and the libraries that come with it.


def _headers(name: str) -> dict[str, str]:
    is_for_frame = name.startswith(("diagram/", "vendor/mermaid"))
    return {
        **({"Cache-Control": "max-age=31536000, immutable"} if name.startswith("vendor/") else {}),  # named by version
        **({"Content-Security-Policy": _FRAME, "Cross-Origin-Resource-Policy": "cross-origin"} if is_for_frame else {}),
    }


def _static_routes() -> list[Route]:
    def route(path: str, name: str) -> Route:
        async def endpoint(_: Request) -> Response:
            file = _STATIC / name
            return Response(file.read_bytes(), media_type=_MEDIA_TYPES[file.suffix], headers=_headers(name))

        return Route(path, endpoint)

    names = [file.relative_to(_STATIC).as_posix() for file in _STATIC.rglob("*") if file.suffix in _MEDIA_TYPES]
    return [
        *(route(f"/static/{name}", name) for name in names),
        *(route(f"/{view}", "index.html") for view in (*VIEWS, "page/{name:path}", "commit/{id}")),
        route("/favicon.ico", "icon.svg"),
    ]
