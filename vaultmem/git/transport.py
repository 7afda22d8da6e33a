"""Fetch from and push to a remote, with the git program if it is installed, else with dulwich's client."""

import re
from collections.abc import Sequence
from typing import Protocol

from vaultmem.base.regex import lazy
from vaultmem.errors import SyncError
from vaultmem.git.program import has_git, run_git
from vaultmem.git.repository import Repository
from vaultmem.text.secrets import masked

# Connection errors, as curl and urllib3 word them.
_CONNECTION_CAUSES = [
    (
        r"(?i)(code|response|error:|failed:|resp) 407|proxy (authentication|credentials)|rejected by the SOCKS"
        r"|SOCKS5 authentication|authentication methods? w|401 from proxy|tunnel (connection )?failed.{0,12}401",
        "The proxy refused the login. Check the user and password in its address. "
        "Only the git program can use Digest, NTLM or Negotiate",
    ),
    (
        r"(?i)unable to connect to proxy.*certificate",
        "The proxy's TLS certificate is not trusted. Set git's http.proxySSLCAInfo",
    ),
    (
        r"(?i)(resolve|connect to|unsupported|from) proxy|tunnel (connection )?failed|SOCKS(\d|HTTP)",
        "The proxy cannot be reached, or did not connect to the remote. Check git's http.proxy and the proxy variables",
    ),
    (
        r"(?i)certificate[ _](is )?required|alert[ _](bad[ _]certificate|unknown[ _]ca)",
        "The remote wants a client certificate that it trusts. Set git's http.sslCert and http.sslKey",
    ),
    (r"(?i)certificate", "The remote's TLS certificate is not trusted. Check the URL, or set git's http.sslCAInfo"),
]
_CAUSES = [
    *_CONNECTION_CAUSES,
    (
        r"Host key verification failed|HOST IDENTIFICATION HAS CHANGED",
        "SSH does not trust the remote's host key. Connect once with `ssh` to check and accept it",
    ),
    (
        r"Permission denied \(|Too many authentication failures",
        "The remote refused the SSH key. Load the key with `ssh-add`, and check that the host knows it",
    ),
    (
        r"Authentication failed|could not read (Username|Password)|error: 40[13]|resp 40[13]|No valid credentials",
        "The remote refused the credentials, or none are stored. Run `git fetch` in the vault once and sign in",
    ),
    (r"(?i)timed out", "The remote did not answer in time. Sync again later, or raise `timeout` under [sync]"),
    (
        r"(?i)resolve host|name resolution|not known|refused|unreachable|No route|(Failed|n't) (to )?connect",
        "The remote cannot be reached. Sync again when you are online",
    ),
    (
        r"(?i)not appear to be a git repo|not found|No git repository|does not exist",
        "There is no git repository at that address. Check it with `vaultmem remote`",
    ),
]
_ADDRESS = lazy(r"https?://\S+|with url: \S+")  # removed first, so that words in a URL match no cause
_NOISE = lazy(r"(remote: *)?((Enumerating|Counting|Compressing|Writing|Receiving|Resolving|Total|Delta) |hint:|$)")
_LOST_RACE = lazy(
    r"fetch first|non-fast-forward|cannot lock ref|failed to (update ref|lock)|incorrect old value|unable to set"
    r"|reference already exists|stale info"
)


class LostRaceError(Exception):
    """The remote branch has moved since the fetch."""


class RejectedError(SyncError):
    """The remote's rules forbid the push."""


class Transport(Protocol):
    def fetch(self, *, whole_history: bool = False) -> None:
        """Make `refs/remotes/REMOTE/*` mirror the remote's branches."""

    def list_refs(self, prefixes: Sequence[str]) -> dict[str, str]:
        """Return the commits of the remote's refs that begin so, without fetching them."""

    def default_branch(self) -> str | None: ...

    def push(self, commit: str, branch: str) -> None:
        """Fast-forward the branch to `commit`, or raise. Never forces."""

    def replace(self, branch: str, expected: str | None, commit: str | None) -> None:
        """Force-push a branch of our own, if it is still at `expected`. None means no branch."""


def is_lost_race(reason: str, *, forced: bool) -> bool:
    """True if a push failed because the branch moved. For a forced push, non-fast-forward means a rule forbids it."""
    return bool(_LOST_RACE.search(reason)) and not (forced and "non-fast-forward" in reason)


def connect(repository: Repository, remote: str, timeout: float) -> Transport:
    if has_git():
        return GitProgram(repository, remote, timeout)
    from vaultmem.git.dulwich_transport import DulwichClient

    return DulwichClient(repository, remote, timeout)


def failure(url: str, detail: str) -> SyncError:
    """One short message for whatever git, ssh or the server said."""
    cause = _first_cause(_CAUSES, _ADDRESS.sub("", detail.replace(url, "")))
    return SyncError(masked(f"{cause or f'The remote failed: {error_summary(detail)}'} ({url}). Local work is safe."))


def connection_cause(detail: str) -> str | None:
    """What to tell the user, if the error is about a proxy or a certificate."""
    return _first_cause(_CONNECTION_CAUSES, _ADDRESS.sub("", detail))


def _first_cause(causes: list[tuple[str, str]], detail: str) -> str | None:
    return next((message for pattern, message in causes if re.search(pattern, detail)), None)


def rejection(reason: str) -> SyncError:
    if re.search(r"`workflows?` (scope|permission)", reason):  # no RejectedError: another branch would not help
        return SyncError(
            "GitHub rejected the push: it changes .github/workflows, and the token lacks the `workflow` scope. "
            "Add that scope (`gh auth refresh -s workflow`; for a fine-grained token, write access to Workflows), "
            "or push over SSH. Your commits are safe here."
        )
    return RejectedError(
        masked(
            f"The remote rejected the push: {error_summary(reason)}. "
            "Your commits are safe here; check its rules and your access."
        )
    )


def error_summary(detail: str) -> str:
    lines = [line.strip() for line in re.split(r"[\r\n]", masked(detail)) if not _NOISE.match(line.strip())]
    words = " ".join(
        re.sub(r"^(remote|fatal|error): *", "", line) for line in lines if "failed to push some" not in line
    )
    return re.sub(r"[\x00-\x1f\x7f]", "", words)[:300].rstrip(". ")


class GitProgram:
    def __init__(self, repository: Repository, remote: str, timeout: float) -> None:
        self._repository = repository
        self._remote = remote
        self._timeout = timeout
        self._url = repository.setting("remote", remote, "url") or remote

    def _run(self, *arguments: str) -> tuple[bool, str, str]:
        try:
            return run_git(self._repository.root, *arguments, timeout=self._timeout)
        except TimeoutError:
            raise failure(self._url, "timed out") from None

    def fetch(self, *, whole_history: bool = False) -> None:
        options = ["--progress", "--prune", "--no-tags", "--no-recurse-submodules"]
        options += ["--unshallow"] if whole_history else []
        ok, _, errors = self._run("fetch", *options, "--", self._remote, f"+refs/heads/*:refs/remotes/{self._remote}/*")
        if not ok and _LOST_RACE.search(errors):
            raise LostRaceError(error_summary(errors))
        if not ok:
            raise failure(self._url, errors)

    def list_refs(self, prefixes: Sequence[str]) -> dict[str, str]:
        ok, output, errors = self._run("ls-remote", "--refs", "--", self._remote, *(f"{one}*" for one in prefixes))
        if not ok:
            raise failure(self._url, errors)
        return {name: tip for tip, name in map(str.split, output.splitlines()) if name.startswith(tuple(prefixes))}

    def default_branch(self) -> str | None:
        ok, output, errors = self._run("ls-remote", "--symref", "--", self._remote, "HEAD")
        if not ok:
            raise failure(self._url, errors)
        found = re.search(r"^ref: refs/heads/(\S+)", output, re.M)
        return found[1] if found else None

    def push(self, commit: str, branch: str) -> None:
        self._push(commit, branch)

    def replace(self, branch: str, expected: str | None, commit: str | None) -> None:
        self._push(commit or "", branch, f"--force-with-lease=refs/heads/{branch}:{expected or ''}")

    def _push(self, commit: str, branch: str, *lease: str) -> None:
        options = [*lease, "--porcelain", "--progress", "--no-follow-tags", "--no-signed", "--no-recurse-submodules"]
        ok, output, errors = self._run("push", *options, "--", self._remote, f"{commit}:refs/heads/{branch}")
        refused = re.search(r"^!\t[^\t]*\t(.*)", output, re.M)
        if refused and is_lost_race(refused[1], forced=bool(lease)):
            raise LostRaceError(error_summary(f"{refused[1]}\n{errors}"))
        if refused:
            raise rejection(f"{refused[1]}\n{errors}")
        if not ok:
            raise failure(self._url, errors)
