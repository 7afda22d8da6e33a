"""A partial clone, made with `git clone --filter`, lacks objects until they are fetched from its remote."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from vaultmem.errors import StorageError
from vaultmem.git.program import git_output, has_git, run_git

_TIMEOUT_SECONDS = 60.0


def fetch_objects(root: Path, remote: str, object_ids: Collection[str]) -> None:
    options = ["--progress", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--filter=blob:none"]
    command = ["-c", "fetch.negotiationAlgorithm=noop", "fetch", *options, "--stdin", "--", remote]
    with suppress(TimeoutError):
        if has_git() and run_git(root, *command, feed="\n".join([*object_ids, ""]), timeout=_TIMEOUT_SECONDS).ok:
            return
    raise StorageError(
        f"The vault is a partial clone, and content that it lacks could not be fetched from {remote}. Try again "
        "when git can reach it. To fetch everything, run `git fetch --refetch --no-filter` in the vault."
    )


def fetch_incoming(root: Path, remote: str, tip: str, head: str | None) -> None:
    """Fetch in one request what the commits from `head` to `tip` lack, instead of object by object."""
    listing = git_output(root, "rev-list", "--objects", "--missing=print", tip, *([f"^{head}"] if head else []))
    if missing := [line[1:].decode() for line in (listing or b"").split(b"\n") if line.startswith(b"?")]:
        fetch_objects(root, remote, missing)
