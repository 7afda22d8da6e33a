"""Pull requests on GitHub and on Gitea or Forgejo, whose REST APIs are nearly alike."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal, NamedTuple
from urllib.parse import urlencode, urlsplit

from vaultmem.errors import SyncError
from vaultmem.git.credentials import login_for
from vaultmem.git.repository import Repository
from vaultmem.git.transport import connection_cause
from vaultmem.page.secrets import masked
from vaultmem.sync.remote import Remote
from vaultmem.sync.review.host_url import Site, site_of
from vaultmem.sync.review.proposal import Proposal
from vaultmem.validation import one_line

if TYPE_CHECKING:
    from urllib3 import PoolManager

_LONGEST_WAIT = 15.0
_MAX_PAGES = {"open": 100, "closed": 4}  # closed ones come latest first, and ours would be recent
_GITEA_TOKENS = ("GITEA_TOKEN", "FORGEJO_TOKEN")
_ADVICE = {
    401: "The token was refused. Make a new one",
    403: "The token may not do that, or a rate limit is reached. Let it write pull requests, or try later",
    404: "The repository was not found. Check that the token can see it",
}


class Request(NamedTuple):
    number: int
    url: str
    state: Literal["open", "merged", "closed"]
    head: str
    title: str
    body: str


class HostError(SyncError):
    def __init__(self, message: str, status: int = 0, *, explained: bool = False) -> None:
        super().__init__(message)
        self.status = status
        self.explained = explained  # whether the answer was an API's, and not a web page


class _Api:
    """A JSON API client. It follows no redirect and no link, so the token goes to this address alone."""

    def __init__(self, pool: "PoolManager", root: str, authorization: str = "") -> None:
        self._pool = pool
        self._root = root
        self._authorization = authorization

    def call(self, method: str, path: str, data: object = None) -> tuple[Any, bool]:
        """The answer, and whether it has a next page."""
        from urllib3 import HTTPHeaderDict
        from urllib3.exceptions import HTTPError

        host = urlsplit(self._root).netloc
        headers = HTTPHeaderDict(self._pool.headers)
        headers.update({"Accept": "application/json", "Content-Type": "application/json"})
        if self._authorization:
            headers["Authorization"] = self._authorization
        body = None if data is None else json.dumps(data).encode()
        try:
            response = self._pool.request(method, self._root + path, body=body, headers=headers, redirect=False)
        except (HTTPError, OSError, ValueError) as error:
            raise HostError(f"{host} cannot be reached. {connection_cause(str(error)) or 'Try again later'}.") from None
        if response.status == 407:
            raise HostError(f"{host} cannot be reached. {connection_cause('Proxy Authentication Required')}.")
        answer = None
        with suppress(ValueError, RecursionError):
            answer = json.loads(response.data)
        if response.status >= 300 or not isinstance(answer, dict | list):
            moved = "The repository has moved. Set its new address with `vaultmem remote URL`"
            advice = moved if 300 <= response.status < 400 else _ADVICE.get(response.status, "Try again later")
            reason = self._reason(answer)
            raise HostError(
                f"{host} answered {response.status}{reason}. {advice}.", response.status, explained=bool(reason)
            )
        return answer, 'rel="next"' in response.headers.get("Link", "")

    def _reason(self, answer: Any) -> str:
        details = answer.get("errors") if isinstance(answer, dict) else None
        faults = [answer, *details] if isinstance(details, list) else [answer]
        text = ": ".join(str(fault["message"]) for fault in faults if isinstance(fault, dict) and "message" in fault)
        if self._authorization:
            text = text.replace(self._authorization.split()[-1], "***")
        return f" ({masked(one_line(text))[:300].rstrip('.')})" if text else ""


class Host:
    def __init__(self, api: _Api, site: Site, *, github: bool) -> None:
        self._api = api
        self._project = f"/repos/{site.project}"
        self._pulls = f"{self._project}/pulls"
        self._owner = site.project.partition("/")[0]
        self._github = github

    def find(self, proposal: Proposal) -> Request | None:
        """The open request for the branch, else the latest that has ended."""
        if found := next(self._listed(proposal.branch, "open"), None):
            return found
        if proposal.number:
            found = _request(self._api.call("GET", f"{self._pulls}/{proposal.number}")[0])
        else:
            found = next(self._listed(proposal.branch, "closed"), None)
        return found if self._github or not found else self._with_closing_head(found)

    def _with_closing_head(self, request: Request) -> Request:
        """Set a closed request's head to its commit at closing. Gitea reports the branch's current tip instead."""
        name = f"refs/pull/{request.number}/head"
        with suppress(HostError, KeyError, TypeError):
            answer = self._api.call("GET", f"{self._project}/git/{name}")[0]
            for ref in answer if isinstance(answer, list) else [answer]:
                if ref["ref"] == name:
                    return request._replace(head=str(ref["object"]["sha"]))
        return request

    def _listed(self, branch: str, state: str) -> Iterator[Request]:
        query = (
            {"head": f"{self._owner}:{branch}", "per_page": 100, "sort": "updated", "direction": "desc"}
            if self._github
            else {"limit": 50, "sort": "recentupdate"}
        )
        for page in range(1, _MAX_PAGES[state] + 1):
            items, more = self._api.call("GET", f"{self._pulls}?{urlencode(query | {'state': state, 'page': page})}")
            yield from (_request(item) for item in items if _is_from(item, branch))
            if not more:
                return

    def create(self, branch: str, base: str, title: str, body: str) -> Request:
        return _request(
            self._api.call("POST", self._pulls, {"head": branch, "base": base, "title": title, "body": body})[0]
        )

    def update(self, number: int, title: str, body: str) -> Request:
        return _request(self._api.call("PATCH", f"{self._pulls}/{number}", {"title": title, "body": body})[0])


def _is_from(item: Any, branch: str) -> bool:
    """True if a pull request is from our branch, not a fork's. Gitea keeps a deleted branch only as the label."""
    try:
        head = item["head"]
        return branch in (head["ref"], head.get("label")) and head["repo"]["id"] == item["base"]["repo"]["id"]
    except (AttributeError, KeyError, TypeError):
        return False


def _request(item: Any) -> Request:
    try:
        state: Any = "merged" if item.get("merged_at") else "open" if item["state"] == "open" else "closed"
        url, head = one_line(item["html_url"]), str(item["head"]["sha"])
        return Request(int(item["number"]), url, state, head, str(item["title"]), str(item["body"] or ""))
    except (AttributeError, KeyError, TypeError, ValueError):
        raise HostError("The host's answer is not a pull request. Check the remote's address.") from None


def connect(repository: Repository, remote: str, site: Site, timeout: float) -> Host | None:
    """Return an API client, or None without a token or for an unknown kind of host."""
    login = login_for(repository, site.git_url, timeout)
    github_token, gitea_token = _token(github_variables(site)), _token(_GITEA_TOKENS)
    if not (login or github_token or gitea_token):
        return None
    from vaultmem.git.http import basic_authorization, pool_for  # slow to import

    cloud_api = site.github_cloud_api
    pool = pool_for(repository, remote, site.git_url, cloud_api or f"{site.root}/api", min(timeout, _LONGEST_WAIT))
    if not cloud_api and _api_exists(_Api(pool, f"{site.root}/api/v1"), "/version"):
        authorization = f"token {gitea_token}" if gitea_token else login and basic_authorization(login)
        root, github = f"{site.root}/api/v1", False
    elif cloud_api or _api_exists(_Api(pool, f"{site.root}/api/v3"), "/meta"):
        token = github_token or (login and login.password)
        authorization = token and f"Bearer {token}"
        root, github = cloud_api or f"{site.root}/api/v3", True
    else:
        return None
    return Host(_Api(pool, root, authorization), site, github=github) if authorization else None


def github_variables(site: Site) -> tuple[str, ...]:
    """Return the variables that may hold the site's token. As in `gh`, github.com's go to no other server."""
    usual = ("GH_TOKEN", "GITHUB_TOKEN")
    enterprise = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
    if site.github_cloud_api:
        return usual if site.host == "github.com" else usual + enterprise
    is_named = os.environ.get("GH_HOST") in (site.host, urlsplit(site.root).netloc)
    return enterprise + usual if is_named else enterprise


def _token(variables: tuple[str, ...]) -> str:
    return next(filter(None, (re.sub(r"\s", "", os.environ.get(name, "")) for name in variables)), "")


def _api_exists(api: _Api, path: str) -> bool:
    """Probe without the token whether this API exists. A server that needs a login says so in JSON."""
    try:
        return isinstance(api.call("GET", path)[0], dict)
    except HostError as error:
        if not error.status or error.status >= 500:
            raise
        return error.status in (401, 403) and error.explained


def request_for(repository: Repository, remote: Remote, proposal: Proposal, timeout: float) -> Request | None:
    site = site_of(repository, remote.url or "")
    host = site and connect(repository, remote.name, site, timeout)
    return host.find(proposal) if host else None
