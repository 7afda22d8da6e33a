"""The APIs of GitHub, Gitea or Forgejo, and GitLab."""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from vaultmem.sync.review.hosts.api import HostApi, HostError
from vaultmem.sync.review.hosts.host import Host, PullRequest
from vaultmem.validation import one_line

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
