"""One git repository: its objects, refs and settings."""

import getpass
import os
import re
import weakref
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from dulwich.config import apply_instead_of
from dulwich.errors import NotGitRepository, PackedRefsException
from dulwich.file import FileLocked
from dulwich.objects import ZERO_SHA
from dulwich.repo import Repo, UnsupportedExtension, UnsupportedVersion

from vaultmem.base import renaming
from vaultmem.base.disk import Folder, sync_folder, to_bytes, to_text
from vaultmem.base.locks import attempts
from vaultmem.errors import AmbiguousError, NotFoundError, StorageError
from vaultmem.git import commits
from vaultmem.git.commits import CommitInfo, Note
from vaultmem.git.objects import COMMIT, Objects
from vaultmem.git.program import git_output, has_git, run_git
from vaultmem.git.trees import TreeEntry, Trees
from vaultmem.text.encoding import text_of
from vaultmem.validation import one_line

DEFAULT_BRANCH = "main"
_PLAIN_REF, _LOOSE_REF = re.compile(r"refs/(?:heads|remotes)(?:/[\w-]+)+", re.A), re.compile(rb"[0-9a-f]{40}\n")
_VALID_REF = re.compile(rb"[0-9a-fA-F]{40}(?:\s|$)|ref:\s*refs/")
_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}

_TIMEOUT_SECONDS = 60.0


class Repository:
    def __init__(self, root: Path, machine: str) -> None:
        self.root = root
        self.machine = machine
        self.dulwich: Any = _open(root)
        weakref.finalize(self, self.dulwich.close)  # left open, dulwich prints tracebacks as Python exits
        self.git_folder = Path(self.dulwich.controldir())
        self.common_folder = Path(self.dulwich.commondir())
        self.own_folder = self.git_folder / "vaultmem"
        self.objects = Objects(self.dulwich.object_store)
        self.trees = Trees(self.objects)
        self._parsed = lru_cache(maxsize=4096)(lambda id: commits.parse(id, self.objects.read(id)))
        self.reload_settings()

    @staticmethod
    def create(root: Path) -> None:
        with Repo.init(root, default_branch=DEFAULT_BRANCH.encode()) as repo:
            if Folder(root).ignores_case():  # as `git init` does
                settings = repo.get_config()
                settings.set(b"core", b"ignorecase", True)
                settings.write_to_path()

    def close(self) -> None:
        with suppress(BufferError):  # the traceback of a MemoryError still holds part of a pack
            self.dulwich.close()

    def reload_settings(self) -> None:
        try:
            self.settings = self.dulwich.get_config_stack()
        except ValueError as error:
            raise StorageError(f"A git config file is malformed ({error}). `git config --list` names it.") from None
        self.shallow = {commit.decode() for commit in self.dulwich.get_shallow()}
        remotes = (to_text(section[-1]) for section in self.settings.sections() if section[0] == b"remote")
        promisors = (name for name in remotes if self.flag("remote", name, "promisor"))
        self.promisor = next(promisors, self.setting("extensions", "partialclone"))  # a partial clone's remote
        self.objects.fetch_missing = partial(_fetch_objects, self.root, self.promisor) if self.promisor else None

    def setting(self, *key: str) -> str | None:
        try:
            return to_text(self.settings.get(tuple(map(to_bytes, key[:-1])), to_bytes(key[-1])))
        except KeyError:
            return None

    def expanded_url(self, url: str, *, push: bool = False) -> str:
        """Return the URL with git's `insteadOf` rules applied."""
        return str(apply_instead_of(self.settings, url, push=push))

    def flag(self, *key: str, default: bool = False) -> bool:
        value = self.setting(*key)
        return default if value is None else value.lower() in ("true", "yes", "on", "1")

    def configure(self, section: Sequence[str], **values: str) -> None:
        """Set keys in the repository's own config."""
        config = self.dulwich.get_config()
        for key, value in values.items():
            config.set(tuple(map(to_bytes, section)), key.encode(), to_bytes(value))
        for _ in attempts(self.common_folder / "config.lock"):
            with suppress(FileLocked):
                renaming.retry(config.write_to_path)
                break
        self.reload_settings()

    def identity(self) -> str:
        """The user's git identity, else their login name at this machine."""
        name = os.environ.get("GIT_AUTHOR_NAME") or self.setting("user", "name") or ""
        email = os.environ.get("GIT_AUTHOR_EMAIL") or self.setting("user", "email") or os.environ.get("EMAIL") or ""
        name, email = (one_line(re.sub("[<>]", "", part)) for part in (name, email))
        return f"{name or _login()} <{email or re.sub('[<> ]', '', one_line(f'{_login()}@{self.machine}'))}>"

    def branch(self) -> str | None:
        """Return the current branch, or None if HEAD is detached."""
        head = to_text((self.git_folder / "HEAD").read_bytes().strip())
        return head.removeprefix("ref: refs/heads/") if head.startswith("ref: refs/heads/") else None

    def head(self) -> str | None:
        """Return HEAD's commit. If it is unreadable, fall back to the reflog, so that reads still work."""
        tip = self.ref("HEAD")
        if tip is None or self._is_readable(tip):
            return tip
        return self.last_logged(f"refs/heads/{self.branch()}") or tip

    def ref(self, name: str) -> str | None:
        """The commit that a ref points to. For a damaged ref that is the last one in its reflog, if any."""
        branch = self.branch() if name == "HEAD" else None
        full = f"refs/heads/{branch}" if branch else name
        with suppress(OSError):  # fast path: a loose ref is read several times per call, and dulwich is slow
            if _PLAIN_REF.fullmatch(full):
                with open(f"{self.common_folder}/{full}", "rb", buffering=0) as file:
                    if _LOOSE_REF.fullmatch(data := file.read(64)):
                        return data[:40].decode()
        if self.is_malformed(full):
            return self.last_logged(full)
        with suppress(KeyError), self._reading_packed_refs():
            return str(self.dulwich.refs[to_bytes(name)].decode())
        return None

    @contextmanager
    def _reading_packed_refs(self) -> Iterator[None]:
        try:
            yield
        except (PackedRefsException, StopIteration):
            raise StorageError(
                f"{self.common_folder / 'packed-refs'} is damaged, as after a power failure. "
                "Move it aside and try again; your pages are not affected."
            ) from None

    def ref_file(self, name: str) -> Path:
        return (self.git_folder if name == "HEAD" else self.common_folder) / os.fsdecode(to_bytes(name))

    def is_malformed(self, name: str) -> bool:
        """Whether the ref has a file that holds neither an id nor another ref's name."""
        with suppress(OSError, ValueError):
            return not _VALID_REF.match(self.ref_file(name).read_bytes())
        return False

    def last_logged(self, name: str) -> str | None:
        """The newest readable commit in the ref's reflog."""
        return next(filter(self._is_readable, reversed(self.earlier_values(name))), None)

    def _is_readable(self, commit: str) -> bool:
        with suppress(StorageError):
            return bool(self._parsed(commit))
        return False

    def refs_under(self, prefix: str) -> dict[str, str]:
        with self._reading_packed_refs():
            return {to_text(name): tip.decode() for name, tip in self.dulwich.refs.as_dict(to_bytes(prefix)).items()}

    def swap_ref(self, name: str, old: str | None, new: str, reason: str) -> bool:
        """Compare and swap, durably. False if the ref is not at `old`."""
        path = self.ref_file(name)
        swap = partial(
            self.dulwich.refs.set_if_equals,
            to_bytes(name),
            old.encode() if old else ZERO_SHA,
            new.encode(),
            committer=self.identity().encode(),
            message=f"vaultmem: {reason}".encode(),
        )
        for _ in attempts(path.with_name(f"{path.name}.lock")):
            with suppress(FileLocked), self._reading_packed_refs():
                swapped = renaming.retry(swap)
                break
        sync_folder(path.parent)
        return bool(swapped)

    def set_ref(self, name: str, commit: str, reason: str) -> None:
        """Point a ref at `commit`. Only for refs that no other program writes."""
        if (old := self.ref(name)) != commit:
            self.swap_ref(name, old, commit, reason)

    def delete_ref(self, name: str) -> None:
        self.dulwich.refs.remove_if_equals(to_bytes(name), None)
        self._reflog(name).unlink(missing_ok=True)

    def _reflog(self, name: str) -> Path:
        return self.common_folder / "logs" / os.fsdecode(to_bytes(name))

    def earlier_values(self, name: str) -> list[str]:
        """Return the ref's past values from its reflog, oldest first."""
        try:
            lines = self._reflog(name).read_bytes().splitlines()
        except FileNotFoundError:
            return []
        return [
            value.decode()
            for line in lines[-200:]
            for value in re.findall(rb"\b[0-9a-f]{40}\b", line[:81])
            if value != ZERO_SHA
        ]

    def name_unborn_branch(self, branch: str) -> None:
        self.dulwich.refs.set_symbolic_ref(b"HEAD", to_bytes(f"refs/heads/{branch}"))

    def commit(self, commit_id: str) -> CommitInfo:
        info = self._parsed(commit_id)
        return replace(info, parents=()) if commit_id in self.shallow else info

    def tree_of(self, commit_id: str | None) -> str | None:
        return self.commit(commit_id).tree if commit_id else None

    def text(self, entry: TreeEntry | None) -> str:
        """Return a file's text, or "" for anything that is no file."""
        return text_of(self.objects.read(entry.id)) if entry and entry.is_file else ""

    def new_commit(self, tree: str, parents: Sequence[str], note: Note) -> str:
        """Create a commit in memory and return its id. `persist` writes it to disk."""
        message = commits.message_of(note, self.machine)
        return self.objects.add(COMMIT, commits.serialise(tree, parents, self.identity(), message))

    def persist(self, commit_id: str) -> None:
        """Write the pending objects that a commit needs, and no others."""
        needed: list[str] = []
        waiting = [commit_id]
        while waiting:
            if (current := waiting.pop()) in self.objects.waiting:
                info = self.commit(current)
                previous = self.tree_of(info.parents[0] if info.parents else None)
                needed[:0] = [*self.trees.unsaved(info.tree, previous), current]
                waiting += info.parents
        self.objects.persist(needed)

    def find_commit(self, name: str) -> str:
        """A commit by its id, the start of its id, or a branch or tag, with any `~N` or `^` after it."""
        name = name.strip()
        found = []
        if relative := re.fullmatch(r"(.+)(?:~(\d{0,6})|\^)", name[:200]):
            found = [self.find_commit(relative[1])]
            for _ in range(int(relative[2] or 1)):
                found = list(self.commit(found[0]).parents[:1]) if found else []
        elif named := self._named(name):
            found = [named]
        elif re.fullmatch(r"[0-9a-fA-F]{4,40}", name):
            found = self.objects.with_prefix(name.lower(), COMMIT)
        if len(found) > 1:
            raise AmbiguousError(f"Several commits start with {name}. Give more of the id.", found)
        if not found:
            raise NotFoundError(f"No commit {name[:80]!r}. `history` lists them.")
        return found[0]

    def _named(self, name: str) -> str | None:
        if name == "HEAD":
            return self.head()
        refs = self.refs_under("refs/")
        spellings = (prefix + name.removeprefix("refs/") for prefix in ("", "tags/", "heads/", "remotes/"))
        target = next((refs[spelling] for spelling in spellings if spelling in refs), None)
        while target and (data := self.objects.read(target)).startswith(b"object "):  # an annotated tag
            target = data[7:47].decode()
        return target if target and self.objects.get(target)[0] == COMMIT else None

    def writable_branch(self) -> str:
        """Return the checked-out branch. Raises if HEAD is detached or damaged, or a git operation is unfinished."""
        for marker, operation in _UNFINISHED.items():
            if (self.git_folder / marker).exists():
                raise StorageError(
                    f"A git {operation} is in progress in the vault. "
                    f"Finish it, or run `git {operation} --abort`, then try again."
                )
        if damage := self.damage():
            raise StorageError(damage)
        if branch := self.branch():
            return branch
        raise StorageError("The vault is on no branch (detached HEAD). Run `git switch BRANCH` there, then try again.")

    def damage(self) -> str:
        """Return how to repair HEAD or its branch if one is empty, garbled, missing or unreadable, else ""."""
        cause = "is damaged, as after a power failure. Your pages are not affected."
        if not (branch := self.branch()):
            if not self.is_malformed("HEAD"):
                return ""
            usual = self.setting("vaultmem", "branch") or next(iter(self.refs_under("refs/heads/")), DEFAULT_BRANCH)
            return f"{self.ref_file('HEAD')} {cause} Make its only line `ref: refs/heads/{usual}`, then try again."
        name = f"refs/heads/{branch}"
        tip = self.ref(name)
        if not self.is_malformed(name) and (self._is_readable(tip) if tip else not self.last_logged(name)):
            return ""
        last = self.last_logged(name)
        fix = f"run `git update-ref {name} {last}` in the vault" if last else "sync, which commits them afresh"
        return f"The branch's ref {name} {cause} Delete {self.ref_file(name)} if it exists, then {fix}."

    def repair_refs(self, prefix: str) -> None:
        """Set damaged refs that only mirror the remote back to their last logged commit, or remove them."""
        for file in self.ref_file(prefix).rglob("*"):
            name = file.relative_to(self.common_folder).as_posix()
            if file.suffix == ".lock" or not file.is_file():
                continue
            if self.is_malformed(name) or ((tip := self.ref(name)) and not self._is_readable(tip)):
                last = self.last_logged(name)
                file.unlink()
                if last:
                    self.set_ref(name, last, "repair")


def _open(root: Path) -> Repo:
    advice = "Make a vault in a new folder with `vaultmem init`, and copy the pages there."
    try:
        repo = Repo(root)
    except NotGitRepository:
        raise NotFoundError(f"{root} is not a vault. Run `vaultmem init` on it, or pass --vault PATH.") from None
    except (UnsupportedExtension, UnsupportedVersion, ValueError) as error:
        raise StorageError(f"vaultmem cannot open this git repository ({error}). {advice}") from None
    extensions = {key.lower(): value for key, value in repo.get_config().items((b"extensions",))}
    problem = ""
    if repo.bare:
        problem = "is bare, and a vault needs files. Use `vaultmem clone` on it."
    elif extensions.get(b"objectformat", b"sha1") != b"sha1":
        problem = f"uses SHA-256, which vaultmem cannot write. {advice}"
    elif b"refstorage" in extensions:
        problem = "uses reftable, which vaultmem cannot write. Run `git refs migrate --ref-format=files` there."
    if problem:
        repo.close()
        raise StorageError(f"The git repository at {root} {problem}")
    return repo


def _login() -> str:
    try:
        return one_line(re.sub("[<>]", "", getpass.getuser())) or "user"
    except (KeyError, OSError, ImportError):
        return "user"


def adopt_first_branch(remote_folder: Path, branch: str) -> None:
    """Point an empty bare repository's HEAD at the first branch pushed, as hosts do, so that it clones."""
    with suppress(NotGitRepository, OSError, FileLocked), Repo(remote_folder) as remote:
        refs: Any = remote.refs
        if remote.bare and refs.follow(b"HEAD")[1] is None:
            refs.set_symbolic_ref(b"HEAD", to_bytes(f"refs/heads/{branch}"))


# A partial clone, made with `git clone --filter`, lacks objects until they are fetched from its remote.


def _fetch_objects(root: Path, remote: str, object_ids: Collection[str]) -> None:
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
        _fetch_objects(root, remote, missing)
