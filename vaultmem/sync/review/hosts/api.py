"""A client for a host's JSON API. It follows no redirect and no link, so the token goes to one address alone."""

import json
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from vaultmem.errors import SyncError
from vaultmem.git.transport import connection_cause
from vaultmem.text.secrets import masked
from vaultmem.validation import one_line

if TYPE_CHECKING:
    from urllib3 import BaseHTTPResponse, PoolManager

_LONGEST_PAUSE = 5.0  # that is waited out for a rate limit
_ADVICE = {
    401: "The token was refused. Make a new one",
    403: "The token may not do that. Let it write pull requests",
    404: "The repository was not found. Check that the token can see it",
}


class HostError(SyncError):
    def __init__(self, message: str, status: int = 0, said: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.said = said  # the API's own message; empty if the answer was a web page


class HostApi:
    def __init__(self, pool: "PoolManager", root: str, authorization: str = "") -> None:
        self._pool, self._root, self._authorization = pool, root, authorization
        self._host = urlsplit(root).netloc

    def call(self, method: str, path: str, data: object = None) -> tuple[Any, bool]:
        """Return the answer, and whether it has a next page. A short rate limit is waited out once."""
        response = self._send(method, path, data)
        if (pause := _pause(response)) is not None and pause <= _LONGEST_PAUSE:
            time.sleep(pause)
            response = self._send(method, path, data)
        answer = None
        with suppress(ValueError, RecursionError):
            answer = json.loads(response.data)
        if response.status >= 300 or not isinstance(answer, dict | list):
            raise self._refusal(response, answer if isinstance(answer, dict) else {})
        return answer, 'rel="next"' in response.headers.get("Link", "") or bool(response.headers.get("X-Next-Page"))

    def _send(self, method: str, path: str, data: object) -> "BaseHTTPResponse":
        from urllib3 import HTTPHeaderDict
        from urllib3.exceptions import HTTPError

        headers = HTTPHeaderDict(self._pool.headers)
        headers.update({"Accept": "application/json", "Content-Type": "application/json"})
        if self._authorization:
            headers["Authorization"] = self._authorization
        body = None if data is None else json.dumps(data).encode()
        try:
            response = self._pool.request(method, self._root + path, body=body, headers=headers, redirect=False)
        except (HTTPError, OSError, ValueError) as error:
            cause = connection_cause(str(error)) or "Try again later"
            raise HostError(f"{self._host} cannot be reached. {cause}.") from None
        if response.status == 407:
            raise HostError(f"{self._host} cannot be reached. {connection_cause('Proxy Authentication Required')}.")
        return response

    def _refusal(self, response: "BaseHTTPResponse", answer: dict[str, Any]) -> HostError:
        advice = _ADVICE.get(response.status, "Try again later")
        if 300 <= response.status < 400:
            advice = "The repository has moved. Set its new address with `vaultmem remote URL`"
        elif (pause := _pause(response)) is not None:
            advice = f"A rate limit is reached. Try again in {pause // 60 + 1:.0f} min"
        said = ": ".join(_texts([answer.get("message"), answer.get("errors")]))
        reason = said or ": ".join(_texts([answer.get("error"), answer.get("error_description")]))
        if self._authorization:
            reason = reason.replace(self._authorization.split()[-1], "***")
        reason = reason and f" ({masked(one_line(reason))[:300].rstrip('.')})"
        return HostError(f"{self._host} answered {response.status}{reason}. {advice}.", response.status, said)


def _pause(response: "BaseHTTPResponse") -> float | None:
    """Return how many seconds a rate limit lasts, or None if the answer is not about one."""
    headers, is_spent = response.headers, response.headers.get("X-RateLimit-Remaining") == "0"
    if response.status != 429 and not (response.status == 403 and (is_spent or "Retry-After" in headers)):
        return None
    if (seconds := headers.get("Retry-After", "")).isdecimal():
        return float(seconds)
    reset = headers.get("X-RateLimit-Reset", "")
    return max(int(reset) - time.time(), 0) if is_spent and reset.isdecimal() else 59.0


def _texts(values: list[Any]) -> list[str]:
    """Return the messages in an error, each of which may be text, a list, or an object with a `message`."""
    items = (item for value in values for item in (value if isinstance(value, list) else [value]))
    texts = (item.get("message", item) if isinstance(item, dict) else item for item in items)
    return [str(text) for text in texts if isinstance(text, str | dict) and text]
