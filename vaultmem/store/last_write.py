"""This clone's latest write. The branch cannot tell: sending, a squash merge or a rejection may have replaced it."""

from contextlib import suppress

from vaultmem.git.repository import Repository

_FILE = "last-write"


def record(repository: Repository, commit: str) -> None:
    with suppress(OSError):
        (repository.own_folder / _FILE).write_text(f"{commit} {repository.branch()}", "utf-8", "replace")


def find(repository: Repository, on_branch: str | None) -> str | None:
    """Return the recorded write, unless `on_branch` is later, as when an older release made it."""
    with suppress(OSError):
        commit, _, branch = (repository.own_folder / _FILE).read_text("utf-8", "replace").partition(" ")
        if branch == repository.branch() and repository.objects.has(commit):
            is_stale = on_branch and repository.commit(on_branch).time > repository.commit(commit).time
            return on_branch if is_stale else commit
    return on_branch
