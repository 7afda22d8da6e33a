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

from collections.abc import Iterator, Mapping
from urllib.parse import quote

from vaultmem.sync.review.hosts.host import Host, PullRequest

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


# The APIs of GitHub, Gitea or Forgejo, and GitLab.


_FIRST_PUSH_SECONDS = 20

_STATES: dict[str, Any] = {"opened": "open", "locked": "open", "merged": "merged", "closed": "closed"}


class GitHub(Host):
    def __init__(self, api: HostApi, project: str) -> None:
        super().__init__(api, f"/repos/{project}/pulls")
        self._project = project

    def create(self, branch: str, base: str, title: str, body: str) -> PullRequest:
        return self._call("POST", "", {"head": branch, "base": base, "title": title, "body": body})

    def update(self, number: int, title: str, body: str) -> PullRequest:
        return self._call("PATCH", f"/{number}", {"title": title, "body": body})

    def _query(self, branch: str, *, is_open: bool) -> Mapping[str, object]:
        head, state = f"{self._project.partition('/')[0]}:{branch}", "open" if is_open else "closed"
        return {"head": head, "state": state, "per_page": 100, "sort": "updated", "direction": "desc"}

    def _is_from(self, item: Any, branch: str) -> bool:
        head = item["head"]  # Gitea keeps a deleted branch only as the label
        return branch in (head["ref"], head.get("label")) and head["repo"]["id"] == item["base"]["repo"]["id"]

    def _parse(self, item: Any) -> PullRequest:
        state: Any = "merged" if item.get("merged_at") else "open" if item["state"] == "open" else "closed"
        url, head = one_line(item["html_url"]), str(item["head"]["sha"])
        return PullRequest(int(item["number"]), url, state, head, str(item["title"]), str(item["body"] or ""))


class Gitea(GitHub):
    def find(self, branch: str, number: int = 0) -> PullRequest | None:
        """For a request that has ended, Gitea reports the branch's present tip. Its own ref has the right commit."""
        if not (found := super().find(branch, number)) or found.state == "open":
            return found
        name = f"refs/pull/{found.number}/head"
        with suppress(HostError, KeyError, TypeError):
            answer = self._api.call("GET", f"/repos/{self._project}/git/{name}")[0]
            for ref in answer if isinstance(answer, list) else [answer]:
                if ref["ref"] == name:
                    return found._replace(head=str(ref["object"]["sha"]))
        return found

    def _listed(self, branch: str, *, is_open: bool) -> Iterator[PullRequest]:
        """Gitea answers 404 for a new repository's requests until its queue has handled the first push."""
        try:
            yield from super()._listed(branch, is_open=is_open)
        except HostError as error:
            if error.status != 404:
                raise
            self._wait_while_empty()
            yield from super()._listed(branch, is_open=is_open)

    def _wait_while_empty(self) -> None:
        end = time.monotonic() + _FIRST_PUSH_SECONDS
        with suppress(HostError, KeyError, TypeError):
            while self._api.call("GET", f"/repos/{self._project}")[0]["empty"] and time.monotonic() < end:
                time.sleep(0.5)

    def _query(self, branch: str, *, is_open: bool) -> Mapping[str, object]:
        return {"state": "open" if is_open else "closed", "limit": 50, "sort": "recentupdate"}


# GitLab's merge requests.


def requests_path(project: str) -> str:
    return f"/projects/{quote(project, safe='')}/merge_requests"


class GitLab(Host):
    def __init__(self, api: HostApi, project: str) -> None:
        super().__init__(api, requests_path(project))

    def create(self, branch: str, base: str, title: str, body: str) -> PullRequest:
        branches = {"source_branch": branch, "target_branch": base, "remove_source_branch": True}
        return self._call("POST", "", {**branches, "title": title, "description": body})

    def update(self, number: int, title: str, body: str) -> PullRequest:
        return self._call("PUT", f"/{number}", {"title": title, "description": body})

    def _query(self, branch: str, *, is_open: bool) -> Mapping[str, object]:
        only_open = {"state": "opened"} if is_open else {}
        return {"source_branch": branch, **only_open, "per_page": 100, "order_by": "updated_at"}

    def _is_from(self, item: Any, branch: str) -> bool:
        return bool(item["source_branch"] == branch and item["source_project_id"] == item["target_project_id"])

    def _parse(self, item: Any) -> PullRequest:
        url, state, body = one_line(item["web_url"]), _STATES[item["state"]], str(item["description"] or "")
        return PullRequest(int(item["iid"]), url, state, str(item["sha"]), str(item["title"]), body)
