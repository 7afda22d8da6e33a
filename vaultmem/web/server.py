"""Put the routes together behind the guard, and run them."""

import os
import signal
import socket
import time
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager

import uvicorn
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from vaultmem.api.full import Api
from vaultmem.errors import ConfigError, VaultError
from vaultmem.mcp import instructions
from vaultmem.mcp.callers import Callers
from vaultmem.mcp.server import build_server
from vaultmem.settings import config
from vaultmem.web import bodies, routes, signin, static_files
from vaultmem.web.address import Address
from vaultmem.web.auth import Access, load_token
from vaultmem.web.guard import Guard

_MAP_SECONDS = 10.0


class _Mcp:
    """Stateless, so that a restart of the server costs no client its session."""

    def __init__(self, api: Api, callers: Callers) -> None:
        self._api, self._server, self._mapped = api, build_server(api, callers), time.monotonic()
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
            known = await run_in_threadpool(self._api.known_map)
            self._server.instructions = instructions.instructions(known, self._api.capture_mode())
        await self.manager.handle_request(scope, receive, send)


def build_app(api: Api, token: str, hosts: Collection[str], *, read_only: bool = False) -> ASGIApp:
    folder = api.caller.folder
    api = api.for_caller(api.caller._replace(folder=""))  # the server's own folder is no caller's project
    callers, access = Callers(api), Access(token, read_only=read_only)
    mcp = _Mcp(api, callers)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        api.start_background()
        try:
            async with mcp.manager.run():
                yield
        finally:
            api.stop_syncing()

    table = [
        *(Route(path, mcp, methods=["POST"]) for path in ("/mcp", "/mcp/")),
        signin.route(access, api.path.name),
        *routes.routes(api, callers, folder),
        *static_files.routes(),
    ]
    app = Starlette(
        routes=table,
        lifespan=lifespan,
        exception_handlers=dict.fromkeys((VaultError, HTTPException), bodies.explained),
    )
    app.router.redirect_slashes = False
    return Guard(app, access, hosts)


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
