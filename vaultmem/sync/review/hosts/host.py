"""What vaultmem needs of a host: find, create and update the pull request for a branch."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple
from urllib.parse import urlencode

from vaultmem.sync.review.hosts.api import HostApi, HostError

_MAX_OPEN_PAGES, _MAX_ENDED_PAGES = 100, 4  # ended ones come latest first, and ours would be recent


class PullRequest(NamedTuple):
    number: int
    url: str
    state: Literal["open", "merged", "closed"]
    head: str  # its last commit; for a closed one, when it was closed
    title: str
    body: str


class Host(ABC):
    def __init__(self, api: HostApi, requests: str) -> None:
        """`requests` is the API's path for the repository's pull requests."""
        self._api, self._requests = api, requests

    def find(self, branch: str, number: int = 0) -> PullRequest | None:
        """Return the open request for the branch; else the one with that number, or the latest that has ended."""
        if found := next(self._listed(branch, is_open=True), None):
            return found
        return self._call("GET", f"/{number}") if number else next(self._listed(branch, is_open=False), None)

    @abstractmethod
    def create(self, branch: str, base: str, title: str, body: str) -> PullRequest: ...

    @abstractmethod
    def update(self, number: int, title: str, body: str) -> PullRequest: ...

    @abstractmethod
    def _query(self, branch: str, *, is_open: bool) -> Mapping[str, object]:
        """Return the parameters that list the branch's requests, or more, the latest first."""

    @abstractmethod
    def _is_from(self, item: Any, branch: str) -> bool:
        """Whether the request is from our branch, and not from a fork's of that name."""

    @abstractmethod
    def _parse(self, item: Any) -> PullRequest: ...

    def _call(self, method: str, path: str, data: object = None) -> PullRequest:
        return self._request(self._api.call(method, self._requests + path, data)[0])

    def _request(self, item: Any) -> PullRequest:
        try:
            return self._parse(item)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise HostError("The host's answer is not a pull request. Check the remote's address.") from None

    def _listed(self, branch: str, *, is_open: bool) -> Iterator[PullRequest]:
        for page in range(1, (_MAX_OPEN_PAGES if is_open else _MAX_ENDED_PAGES) + 1):
            query = urlencode({**self._query(branch, is_open=is_open), "page": page})
            items, more = self._api.call("GET", f"{self._requests}?{query}")
            for item in items:
                try:
                    is_ours = self._is_from(item, branch)
                except (AttributeError, KeyError, TypeError):  # such as one from a fork that is gone
                    is_ours = False
                if is_ours:
                    yield self._request(item)
            if not more:
                return
