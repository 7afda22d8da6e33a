"""Which remote and which of its branches the vault syncs with, and what is known of earlier syncs."""

import json
import re
import time
from contextlib import suppress
from pathlib import Path

from vaultmem.base import disk
from vaultmem.errors import InvalidInputError
from vaultmem.git.repository import Repository, adopt_first_branch
from vaultmem.git.transport import Transport
from vaultmem.sync.review.proposal import BRANCH_PREFIX, Proposal

_USUAL_BRANCHES = ("main", "master", "trunk")
_SYNCED = "refs/vaultmem/synced/"
_SHARED_EARLIER = "refs/vaultmem/shared-earlier/"


class Remote:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self.local = repository.branch() or ""
        configured = repository.setting("branch", self.local, "remote")
        self.name = configured if configured and repository.setting("remote", configured, "url") else "origin"
        self.url = repository.setting("remote", self.name, "url")
        self._upstream = (repository.setting("branch", self.local, "merge") or "").removeprefix("refs/heads/")
        self.branch = self._upstream or self.local

    @property
    def prefix(self) -> str:
        return f"refs/remotes/{self.name}/"

    @property
    def label(self) -> str:
        return f"{self.name}/{self.branch}"

    def push(self, transport: Transport, commit: str) -> None:
        first = self.tip() is None
        transport.push(commit, self.branch)
        if first and (folder := self._folder()):
            adopt_first_branch(folder, self.branch)

    def tip(self) -> str | None:
        return self._repository.ref(self.prefix + self.branch)

    def shared_earlier(self) -> list[str]:
        """Return the last tips of the team's earlier remotes. Its history must reach the new one as it is."""
        return [*self._repository.refs_under(_SHARED_EARLIER).values()]

    def set_url(self, url: str, *, is_shared: bool = False) -> None:
        if self.url and url != self.url:
            if is_shared and (tip := self.tip()):
                self._repository.set_ref(_SHARED_EARLIER + tip[:12], tip, "change the remote")
            self.forget()
        self._repository.configure(("remote", self.name), url=url, fetch=f"+refs/heads/*:{self.prefix}*")
        self.url = url

    def forget(self) -> None:
        """Drop the refs and the proposal of the earlier remote, which say nothing about a new one."""
        Proposal.drop(self._repository)
        for prefix in (self.prefix, _SYNCED):
            for name in self._repository.refs_under(prefix):
                self._repository.delete_ref(prefix + name)

    def repair_refs(self) -> None:
        for prefix in (self.prefix, _SYNCED):
            self._repository.repair_refs(prefix)

    @property
    def shared_branch(self) -> str | None:
        """The local branch that syncs automatically; None until the user has asked for a sync."""
        return self._repository.setting("vaultmem", "branch")

    def opt_in(self) -> None:
        shared = self.shared_branch
        if not shared or (shared != self.local and not self._repository.ref(f"refs/heads/{shared}")):
            self._repository.configure(("vaultmem",), branch=self.local)

    def choose_branch(self, transport: Transport) -> None:
        """Pick the remote branch after a fetch. `main` and `master` count as one, unless the remote has both."""
        branches = {name for name in self._repository.refs_under(self.prefix) if not name.startswith(BRANCH_PREFIX)}
        branches.discard("HEAD")
        fresh = self._repository.head() is None
        if branches and (fresh or (self.branch not in branches and self.local in _USUAL_BRANCHES)):
            options = [
                transport.default_branch(),
                *_USUAL_BRANCHES,
                *(sorted(branches) if fresh or len(branches) == 1 else ()),
            ]
            self.branch = next((option for option in options if option and option in branches), self.branch)

    def remember(self, tip: str) -> None:
        """Record that `tip` is on the remote and in our history, and let plain git know the upstream."""
        self._repository.set_ref(_SYNCED + self.local, tip, "sync")
        if self._upstream != self.branch:
            self._repository.configure(("branch", self.local), remote=self.name, merge=f"refs/heads/{self.branch}")
            self._upstream = self.branch

    def published(self) -> set[str]:
        """Commits known to have been the remote's tip, whether we or plain git saw them there."""
        repository = self._repository
        synced = repository.ref(_SYNCED + self.local)
        seen = [*repository.earlier_values(self.prefix + self.branch), self.tip()]
        since = seen[seen.index(synced) :] if synced in seen and synced else seen
        return {commit for commit in (*since, synced) if commit and repository.objects.has(commit)}

    def _folder(self) -> Path | None:
        """Return the remote's folder, or None if it is not on this machine."""
        url = (self.url or "").removeprefix("file://")
        return self._repository.root / url if url and _is_path(url) else None

    def record_outcome(self, problem: str) -> None:
        with suppress(OSError):
            disk.write_atomically(
                self._repository.own_folder / "last-sync", json.dumps([time.time(), problem]).encode()
            )

    def last_outcome(self) -> tuple[float, str] | None:
        """When sync last ran, and why it failed if it did."""
        with suppress(OSError, ValueError):
            moment, problem = json.loads((self._repository.own_folder / "last-sync").read_bytes())
            return moment, problem
        return None


def checked_url(url: str) -> str:
    """Validate a remote's URL. A path is made absolute, since git would resolve it from inside the vault."""
    url = url.strip()
    if not url or url.startswith("-") or re.search(r"[\x00-\x1f]|^\w+::", url):
        raise InvalidInputError("That is not the address of a git remote. Give an SSH or HTTPS URL, or a path.")
    return str(Path(url).expanduser().resolve()) if _is_path(url) else url


def _is_path(url: str) -> bool:
    return not re.match(r"[^/\\]{2,}:", url)
