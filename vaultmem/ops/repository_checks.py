"""The part of `doctor` that checks the git repository and the state of sync."""

from collections.abc import Iterator

from vaultmem.base.locks import is_held
from vaultmem.errors import VaultError
from vaultmem.git.worktree import is_volatile
from vaultmem.ops.ci_workflow import workflow_problems
from vaultmem.ops.status import NESTED, nested_repositories
from vaultmem.results.pages import Problem
from vaultmem.store.store import Store
from vaultmem.sync import held_files, smudging
from vaultmem.sync.remote import Remote


def repository_problems(store: Store) -> Iterator[Problem]:
    repository, worktree = store.repository, store.worktree

    def problem(message: str, path: str = ".git", kind: str = "git") -> Problem:
        return Problem(path=path, line=0, kind=kind, message=message)

    yield from workflow_problems(store)
    worktree.reload_rules()
    try:
        branch = repository.writable_branch()
        worktree.read_staging()
    except VaultError as error:
        yield problem(str(error))
        return
    for lock in (repository.git_folder / "index.lock", repository.common_folder / f"refs/heads/{branch}.lock"):
        if lock.exists():
            yield problem(f"Another program holds {lock}. If no git is running, delete that file.")
    if is_held(repository.own_folder / "write.lock", seconds=0.5):
        yield problem("Another vaultmem process holds the write lock. If that lasts, stop it.", kind="lock")
    if not repository.setting("merge", "vaultmem", "driver"):
        yield problem("A plain `git pull` would not use vaultmem's merge. Run `vaultmem init` on the vault.")
    for path in filter(is_volatile, repository.trees.files(repository.tree_of(repository.head()))):
        yield problem("Tracked, though it changes all the time. Untrack it with `git rm --cached`.", path)
    for path, hold in held_files.all_holds(worktree, store.guard, worktree.outside_edits()).items():
        if hold.kind != "private":  # that is how the user wants it
            yield problem(hold.message, store.printable(path), hold.kind)
    for path, message in smudging.unusable(worktree).items():
        yield problem(message, store.printable(path), "filter")
    for folder in nested_repositories(store):
        yield problem(f"It {NESTED}", folder, "sync")
    if failure := (Remote(repository).last_outcome() or (0, ""))[1]:
        yield problem(f"The last sync failed: {failure}", kind="sync")
