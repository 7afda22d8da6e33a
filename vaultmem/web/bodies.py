"""Parse JSON requests, write JSON responses, and map errors to HTTP statuses."""

import dataclasses
import json
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from vaultmem import errors
from vaultmem.web.auth import refusal

_STATUSES = {
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.AmbiguousError: 409,
    errors.InvalidInputError: 400,
    errors.SecretError: 400,
}


async def json_object(request: Request, most: int) -> dict[str, Any]:
    too_large = HTTPException(413, f"The body is over the limit of {most:,} bytes. Send less.")
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    data = bytearray()
    async for part in request.stream():
        data += part
        if len(data) > most:
            raise too_large
    try:
        found = json.loads(data)
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, dict):
        raise errors.InvalidInputError("The body is not a JSON object. Send one, as UTF-8.")
    return found


def answer(result: object) -> Response:
    def fields(value: Any) -> dict[str, object]:
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}

    text = json.dumps(result, default=fields, ensure_ascii=False, separators=(",", ":"))
    return Response(text.encode(errors="replace"), media_type="application/json")


def explained(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail, dict(error.headers or {}))
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 503)
    details = {name: getattr(error, name) for name in ("rev", "candidates") if hasattr(error, name)}
    return refusal(status, str(error).encode(errors="replace").decode(), None, **details)
