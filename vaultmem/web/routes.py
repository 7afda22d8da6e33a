"""The JSON API: each route parses its arguments and makes one call."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from vaultmem.background.manager import Background
from vaultmem.base import tokens
from vaultmem.errors import InvalidInputError
from vaultmem.mcp.callers import Callers
from vaultmem.ops import history, reading, recall, search
from vaultmem.page import limits
from vaultmem.settings import config
from vaultmem.state import web_settings
from vaultmem.store.store import Store
from vaultmem.vault import Vault
from vaultmem.views import activity, dashboard, graph, pages
from vaultmem.web.bodies import answer, json_object

MOST_BYTES = 4 * limits.PAGE_BYTES  # JSON may spell a character in more bytes than the page does
# An SVG may hold a script, and may be opened by itself.
_INERT = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox"}


class _Put(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)  # a misspelt base_rev must not pass

    content: str
    summary: str = "Write through the API"
    base_rev: str | None = None
    force: bool = False


class _Asked:
    def __init__(self, request: Request) -> None:
        self._given = request.query_params
        self.name: str = request.path_params.get("name", "")
        self.query = self.text("query") or self.text("q") or ""
        self.keywords = self._given.getlist("keywords")
        # Somebody who looks on in a browser must not change what agents are given.
        self.visit = request.state.has_token and self._given.get("visit", "").lower() not in ("false", "0", "no")

    def text(self, name: str) -> str | None:
        return self._given.get(name) or None

    def number(self, name: str, default: int) -> int:
        return config.whole_number(self._given.get(name) or str(default), name, InvalidInputError)


def _recall(store: Store, asked: _Asked) -> dict[str, Any]:
    filters = recall.Filters(asked.text("type"), asked.text("entity"), asked.text("min_confidence"))
    result = recall.recall(store, asked.query, asked.keywords, filters, asked.number("budget", 2000), visit=asked.visit)
    return vars(result) | {
        "passages": [vars(found) | {"tokens": tokens.count(found.text)} for found in result.passages]
    }


_READS: dict[str, Callable[[Store, _Asked], object]] = {
    "pages/{name:path}": lambda on, asked: reading.read(
        on, asked.name, asked.text("section"), asked.text("rev"), visit=asked.visit
    ),
    "search": lambda on, asked: search.search(
        on, asked.query, asked.text("type"), asked.text("tag"), asked.number("limit", 10)
    ),
    "recall": _recall,
    "history": lambda on, asked: history.history(on, asked.text("page"), asked.number("limit", 20)),
    "diff": lambda on, asked: history.diff(on, asked.text("page"), asked.text("commit"), asked.text("rev")),
    "graph": lambda on, _: graph.graph(on),
    "ui/page": lambda on, asked: pages.page_view(on, asked.text("name") or "", asked.text("rev")),
    "ui/commit": lambda on, asked: history.one_commit(on, asked.text("id") or ""),
    "ui/dashboard": lambda on, _: dashboard.dashboard(on),
    "ui/journal": lambda on, _: pages.journal(on),
    "ui/activity": lambda on, asked: activity.activity(on, asked.number("days", 30)),
}


def routes(vault: Vault, callers: Callers, background: Background) -> list[Route]:
    def read_route(path: str, read: Callable[[Store, _Asked], object]) -> Route:
        def endpoint(request: Request) -> Response:
            with callers.over_http(request.headers, {}, "api"):
                return answer(vault._ask(lambda store: read(store, _Asked(request))))

        return Route(f"/api/{path}", endpoint)

    def write(request: Request, put: _Put) -> Response:
        with callers.over_http(request.headers, {}, "api") as memory:
            result = memory.vault.write(request.path_params["name"], put.content, put.summary, put.base_rev, put.force)
        background.after_write()
        return answer(result)

    async def put_page(request: Request) -> Response:
        try:
            put = _Put.model_validate(await json_object(request, MOST_BYTES))
        except ValidationError as error:
            fault = error.errors()[0]
            name = str(fault["loc"][0])[:40] if fault["loc"] else "the body"
            raise InvalidInputError(f"`{name}`: {fault['msg']}. PUT takes {', '.join(_Put.model_fields)}.") from None
        return await run_in_threadpool(write, request, put)

    async def settings(request: Request) -> Response:
        if request.method != "PUT":
            return answer(web_settings.load(vault.path))
        wanted = await json_object(request, web_settings.MOST_BYTES)
        return answer(vault._ask(lambda store: web_settings.save(store.root, wanted)))

    def file(request: Request) -> Response:
        data, media_type = vault._ask(lambda store: pages.image(store, request.path_params["name"]))
        return Response(data, media_type=media_type, headers=_INERT)

    return [
        *(read_route(path, read) for path, read in _READS.items()),
        Route("/api/pages/{name:path}", put_page, methods=["PUT"]),
        Route("/api/settings", settings, methods=["GET", "PUT"]),
        Route("/api/files/{name:path}", file),
    ]
