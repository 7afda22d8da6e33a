"""Serve the web UI's own files, and the libraries that come with it."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from vaultmem.web.guard import VIEWS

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


def _headers(name: str) -> dict[str, str]:
    is_for_frame = name.startswith(("diagram/", "vendor/mermaid"))
    return {
        **({"Cache-Control": "max-age=31536000, immutable"} if name.startswith("vendor/") else {}),  # named by version
        **({"Content-Security-Policy": _FRAME, "Cross-Origin-Resource-Policy": "cross-origin"} if is_for_frame else {}),
    }


def routes() -> list[Route]:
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
