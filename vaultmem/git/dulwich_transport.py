"""Fetch and push with dulwich's client, for machines without the git program."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from dulwich.client import LocalGitClient, get_transport_and_path
from dulwich.objects import ZERO_SHA
from dulwich.repo import Repo

from vaultmem.base.disk import to_bytes, to_text
from vaultmem.errors import VaultError
from vaultmem.git import ancestry
from vaultmem.git.http import pool_for
from vaultmem.git.repository import Repository
from vaultmem.git.transport import LostRaceError, error_summary, failure, is_lost_race, rejection
from vaultmem.git.url_config import login_for

_HEADS = b"refs/heads/"
_ALL_HISTORY = 2**31 - 1


class DulwichClient:
    def __init__(self, repository: Repository, remote: str, timeout: float) -> None:
        self._repository = repository
        self._remote = remote
        self._timeout = timeout
        self._default: str | None = None

    @contextmanager
    def _client(self, operation: str) -> Iterator[tuple[Any, str]]:
        repository = self._repository
        pushing = operation == "push"
        url = (
            (pushing and repository.setting("remote", self._remote, "pushurl"))
            or repository.setting("remote", self._remote, "url")
            or ""
        )
        url = repository.expanded_url(url, push=pushing)
        if ":" not in url:
            url = str(repository.root / url)
        ssh = os.environ.get("GIT_SSH_COMMAND") or repository.setting("core", "sshcommand") or "ssh"
        seconds = int(self._timeout)
        ssh += f" -oBatchMode=yes -oConnectTimeout={seconds} -oServerAliveInterval={seconds} -oServerAliveCountMax=1"
        try:
            yield get_transport_and_path(
                url,
                config=repository.settings,
                operation=operation,
                ssh_command=ssh,
                timeout=self._timeout,
                **self._http_options(url),
            )
        except (VaultError, LostRaceError):
            raise
        except Exception as error:  # dulwich, urllib3 and ssh share no base exception
            raise failure(url, str(error) or type(error).__name__) from None

    def _http_options(self, url: str) -> dict[str, Any]:
        """Return the HTTP pool and login. dulwich itself ignores `timeout` and credential helpers for HTTP."""
        if urlsplit(url).scheme not in ("http", "https"):
            return {}
        login = login_for(self._repository, url, self._timeout)
        pool = pool_for(self._repository, self._remote, url, url, self._timeout)
        return {"pool_manager": pool, **(login._asdict() if login else {})}

    def fetch(self, *, whole_history: bool = False) -> None:
        repository = self._repository

        def wanted(refs: dict[bytes, bytes], depth: int | None = None) -> list[bytes]:
            tips = {tip for name, tip in refs.items() if name.startswith(_HEADS)}
            return [tip for tip in tips if whole_history or not repository.objects.has(tip.decode())]

        with self._client("pull") as (client, path):
            result = client.fetch(path, repository.dulwich, wanted, depth=_ALL_HISTORY if whole_history else None)
        self._default = to_text(result.symrefs.get(b"HEAD", b"").removeprefix(_HEADS)) or None
        prefix = f"refs/remotes/{self._remote}/"
        known = repository.refs_under(prefix)
        branches = {
            to_text(name[len(_HEADS) :]): tip.decode() for name, tip in result.refs.items() if name.startswith(_HEADS)
        }
        for branch in known.keys() - branches.keys() - {"HEAD"}:
            repository.delete_ref(prefix + branch)
        for branch, tip in branches.items():
            if known.get(branch) != tip:
                repository.swap_ref(prefix + branch, known.get(branch), tip, "fetch")

    def list_refs(self, prefixes: Sequence[str]) -> dict[str, str]:
        with self._client("pull") as (client, path):
            refs = client.get_refs(path, ref_prefix=list(map(to_bytes, prefixes))).refs
        return {name: tip.decode() for raw, tip in refs.items() if (name := to_text(raw)).startswith(tuple(prefixes))}

    def default_branch(self) -> str | None:
        return self._default

    def push(self, commit: str, branch: str) -> None:
        repository = self._repository

        def is_behind(tip: str | None) -> bool:
            return not tip or (repository.objects.has(tip) and ancestry.contains(repository, commit, tip))

        self._send(branch, commit, is_behind, forced=False)

    def replace(self, branch: str, expected: str | None, commit: str | None) -> None:
        self._send(branch, commit, lambda tip: tip == expected, forced=True)

    def _send(
        self, branch: str, commit: str | None, may_replace: Callable[[str | None], bool], *, forced: bool
    ) -> None:
        repository = self._repository
        ref = _HEADS + to_bytes(branch)

        def update(refs: dict[bytes, bytes]) -> dict[bytes, bytes]:
            # dulwich would overwrite whatever is there.
            if not may_replace((refs.get(ref) or b"").decode() or None):
                raise LostRaceError("the branch has moved")
            return {ref: commit.encode() if commit else ZERO_SHA}

        with self._client("push") as (client, path):
            if isinstance(client, LocalGitClient):
                _refuse_unsafe_folder(path, ref)
            result = client.send_pack(path, update, repository.dulwich.generate_pack_data)
        if reason := (result.ref_status or {}).get(ref):
            raise LostRaceError(error_summary(reason)) if is_lost_race(reason, forced=forced) else rejection(reason)
        tracking = f"refs/remotes/{self._remote}/{branch}"
        if commit:
            repository.set_ref(tracking, commit, "push")
        else:
            repository.delete_ref(tracking)


def _refuse_unsafe_folder(path: str, ref: bytes) -> None:
    """Raise if git would refuse this push to a local remote. dulwich writes there without git's checks."""
    with Repo(path) as target:
        if not target.bare and target.refs.follow(b"HEAD")[0][-1] == ref:  # type: ignore[arg-type]
            raise rejection("the branch is checked out there; use a bare repository")
        if any(os.path.exists(os.path.join(target.controldir(), "hooks", hook)) for hook in ("pre-receive", "update")):
            raise rejection("its hooks can only be run by the git program; install git")
