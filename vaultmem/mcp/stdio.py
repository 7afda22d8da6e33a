"""The stdio transport, with a limit on the length of a message."""

import json
import re
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

import anyio
from mcp import types
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

MESSAGE_BYTES = 16 * 1024 * 1024  # holds the largest page, however it is escaped

_TOO_LARGE = "The request is larger than the limit of 16 MiB. A page holds 2 MiB: split the text into linked pages."
_EDGE_BYTES = 1000
_ID = rb'"id"\s*:\s*(0|-?[1-9]\d{0,17}|"[\w .:/-]*")'
_OTHER = rb'\s*"\w+"\s*:\s*"[^"]*"\s*'
_ID_FIRST = re.compile(rb"\s*\{(?:" + _OTHER + rb",)*\s*" + _ID)
_ID_LAST = re.compile(_ID + rb"\s*(?:," + _OTHER + rb")*\}\s*\Z")


class _Lines(anyio.AsyncFile[str]):
    """Standard input. A line that is too long is answered with an error, and never held in memory."""

    send: Callable[[SessionMessage], Awaitable[None]]

    async def readline(self) -> str:
        while len(line := await anyio.to_thread.run_sync(sys.stdin.buffer.readline, MESSAGE_BYTES + 1)) > MESSAGE_BYTES:
            request_id = await anyio.to_thread.run_sync(_skip_request, line)
            error = types.ErrorData(code=types.INVALID_REQUEST, message=_TOO_LARGE)
            await self.send(SessionMessage(types.JSONRPCError(jsonrpc="2.0", id=request_id, error=error)))
        return line.decode(errors="replace")


def _skip_request(start: bytes) -> Any:
    """Read to the end of the line. Returns the request's id, which clients put before or after the parameters."""
    end = start[-_EDGE_BYTES:]
    while not end.endswith(b"\n") and (more := sys.stdin.buffer.readline(1024 * 1024)):
        end = (end + more)[-_EDGE_BYTES:]
    found = _ID_FIRST.match(start[:_EDGE_BYTES]) or _ID_LAST.search(end)
    return json.loads(found[1]) if found else None


@asynccontextmanager
async def streams() -> AsyncIterator[tuple[Any, Any]]:
    lines = _Lines(sys.stdin)
    async with stdio_server(lines) as (incoming, outgoing):
        lines.send = outgoing.send
        yield incoming, outgoing
