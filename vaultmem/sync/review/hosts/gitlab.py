"""GitLab's merge requests."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from vaultmem.sync.review.hosts.api import Api
from vaultmem.sync.review.hosts.host import Host, Request
from vaultmem.validation import one_line

_STATES: dict[str, Any] = {"opened": "open", "locked": "open", "merged": "merged", "closed": "closed"}


def requests_path(project: str) -> str:
    return f"/projects/{quote(project, safe='')}/merge_requests"


class GitLab(Host):
    def __init__(self, api: Api, project: str) -> None:
        super().__init__(api, requests_path(project))

    def create(self, branch: str, base: str, title: str, body: str) -> Request:
        branches = {"source_branch": branch, "target_branch": base, "remove_source_branch": True}
        return self._call("POST", "", {**branches, "title": title, "description": body})

    def update(self, number: int, title: str, body: str) -> Request:
        return self._call("PUT", f"/{number}", {"title": title, "description": body})

    def _query(self, branch: str, *, is_open: bool) -> Mapping[str, object]:
        only_open = {"state": "opened"} if is_open else {}
        return {"source_branch": branch, **only_open, "per_page": 100, "order_by": "updated_at"}

    def _is_from(self, item: Any, branch: str) -> bool:
        return bool(item["source_branch"] == branch and item["source_project_id"] == item["target_project_id"])

    def _parse(self, item: Any) -> Request:
        url, state, body = one_line(item["web_url"]), _STATES[item["state"]], str(item["description"] or "")
        return Request(int(item["iid"]), url, state, str(item["sha"]), str(item["title"]), body)
