"""The vault's files as git sees them, and which of them differ from the last commit."""

import os
import stat
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import IO, NamedTuple

from vaultmem.base import disk
from vaultmem.base.disk import Folder
from vaultmem.base.regex import lazy
from vaultmem.git.attributes import Attributes, is_plain_text
from vaultmem.git.ignoring import Ignore
from vaultmem.git.objects import Stream, streamed_id
from vaultmem.git.program import git_output, git_to_file, has_git
from vaultmem.git.repository import Repository
from vaultmem.git.rules import RuleFiles
from vaultmem.git.staging import Staging, has_skip_worktree
from vaultmem.git.trees import EXECUTABLE, FILE, TreeEntry, entry_of
from vaultmem.text.encoding import blob_id

TOO_LONG = (
    "the full path is over Windows' limit of 260 characters. "
    "To lift that, enable long paths in Windows and run `git config core.longpaths true`"
)
# Obsidian rewrites these all day. They are never committed, even where they are tracked already.
_VOLATILE = lazy(r"(?:^|/)(?:\.[^/]+/workspaces?(?:-mobile)?(?:\.json)?|\.obsidian/cache|\.DS_Store)$")
# A hidden file may be a credential or another tool's state. Only these are added automatically.
_SHARED_HIDDEN = lazy(
    r"\.vaultmem/|\.obsidian/(?!plugins/)|\.github/|\.gitea/|\.forgejo/|(?:[^./][^/]*/)*\.git(?:ignore|attributes|keep)$"
)
_HIDDEN = lazy(r"(?:^|/)\.")

LFS_POINTER, GIT_CRYPT = b"version https://git-lfs.github.com/spec/", b"\0GITCRYPT\0"
_TIMEOUT_SECONDS = 600.0  # a filter may download a large file without any output

_RACY_SECONDS = 2.0  # within which a file can change again and keep its times


class Found(NamedTuple):
    """A file on disk, with its content as git would store it."""

    data: bytes | None  # None for a large file, which is streamed
    entry: TreeEntry
    info: os.stat_result


def is_volatile(path: str) -> bool:
    return bool(_VOLATILE.search(path))


def _may_be_shared(path: str) -> bool:
    """Whether an untracked file, or a folder with a final slash, belongs in the repository by its name."""
    if _HIDDEN.search(path) and not (_SHARED_HIDDEN.match(path) and "/.git/" not in path):
        return False
    return not is_volatile(path)


class WorkTree:
    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.folder = Folder(repository.root)
        self.staging = Staging(repository.git_folder / "index")  # only for the holder of the write lock
        self.reload_rules()

    def reload_rules(self) -> None:
        """Forget the cached settings, .gitignore and .gitattributes files."""
        self.repository.reload_settings()
        self.rules = RuleFiles(self.repository)
        self.attributes, self.ignore = Attributes(self.rules), Ignore(self.rules)
        self._clean_ids: dict[str, tuple[object, str | None]] = {}
        self._modes_matter = self.repository.flag("core", "filemode", default=True) and os.name != "nt"

    def committed(self, path: str) -> TreeEntry | None:
        return self.repository.trees.lookup(self.repository.tree_of(self.repository.head()), path)

    def committed_among(self, paths: Iterable[str]) -> dict[str, TreeEntry]:
        """The entries of those of the paths that the last commit has."""
        tree = self.repository.tree_of(self.repository.head())
        return {path: entry for path in paths if (entry := self.repository.trees.lookup(tree, path))}

    def read_staging(self) -> Staging:
        """A copy of git's index that needs no lock."""
        staging = Staging(self.staging.path)
        staging.load()
        return staging

    def read(self, path: str) -> bytes | None:
        """The content as git would store it."""
        data = self.folder.read(path)
        return None if data is None else self.for_git(path, data)

    def find_all(self, paths: Collection[str]) -> Iterator[tuple[str, Found | None]]:
        """Each path with its file. A file whose name on disk differs in case or Unicode form is another file."""
        misspelt = self.folder.misspelt(paths)
        committed = self.committed_among(paths)
        for path in paths:
            yield path, None if path in misspelt else self._find(path, committed.get(path))

    def _find(self, path: str, known: TreeEntry | None) -> Found | None:
        """Read and hash a file. The committed entry `known` gives the mode where the file system has none."""
        info = self.folder.stat_file(path)  # before reading, so that the index never hides a save in between
        if info is None:
            return None
        mode = self._mode(info, known)
        if self._is_streamed(path, info):
            return Found(None, TreeEntry(mode, streamed_id(self.stream(path, info))), info)
        data = self.read(path)
        return None if data is None else Found(data, TreeEntry(mode, blob_id(data)), info)

    def _mode(self, info: os.stat_result, known: TreeEntry | None) -> int:
        executable = info.st_mode & stat.S_IXUSR if self._modes_matter else known and known.mode == EXECUTABLE
        return EXECUTABLE if executable else FILE

    def stream(self, path: str, info: os.stat_result) -> Stream:
        return Stream(info.st_size, self.folder.chunks(path))

    def _is_streamed(self, path: str, info: os.stat_result) -> bool:
        return info.st_size > disk.STREAM_ABOVE and self.keeps_bytes(path, self.folder.chunks(path))

    def keeps_bytes(self, path: str, chunks: Iterator[bytes]) -> bool:
        """Whether git leaves the line ends of this content alone."""
        to_lf = self.attributes.conversion(path).to_lf
        return to_lf == "never" or (to_lf == "auto" and any(b"\0" in chunk for chunk in chunks))

    def holds(self, path: str, blob: str | None) -> bool:
        """Whether the file has exactly this content, or is absent for None."""
        if blob is None:
            return self.folder.stat_file(path) is None
        return self.holds_unfiltered(path, blob) or self.clean_ids([path]).get(path) == blob

    def holds_unfiltered(self, path: str, blob: str) -> bool:
        """Like `holds`, without passing the file through git's filter."""
        info = self.folder.stat_file(path)
        if info and self._is_streamed(path, info):
            return streamed_id(self.stream(path, info)) == blob
        data = self.folder.read(path)
        return data is not None and blob in (blob_id(data), blob_id(self._as_lf(path, data)))

    def clean_ids(self, paths: Iterable[str]) -> dict[str, str | None]:
        """For each file that has a filter, the blob that git would make of it. Git is asked once for all."""
        known = self._clean_ids
        infos = {path: info for path in self.attributes.filters(paths) if (info := self.folder.stat_file(path))}
        stamps = {path: (info.st_mtime_ns, info.st_ctime_ns, info.st_size) for path, info in infos.items()}
        unknown = [path for path, stamp in stamps.items() if path not in known or known[path][0] != stamp]
        answers = _clean_ids(self.rules, unknown)
        known.update({path: (stamps[path], answers.get(path)) for path in unknown})
        return {path: known[path][1] for path in stamps}

    def for_git(self, path: str, data: bytes) -> bytes:
        converted = self._as_lf(path, data)
        if converted != data and self.attributes.conversion(path).to_lf == "auto":
            known = self.committed(path)
            if known and known.is_file and b"\r\n" in self.repository.objects.read(known.id):
                return data
        return converted

    def _as_lf(self, path: str, data: bytes) -> bytes:
        if b"\r\n" not in data:
            return data
        to_lf = self.attributes.conversion(path).to_lf
        return data.replace(b"\r\n", b"\n") if to_lf == "always" or (to_lf == "auto" and is_plain_text(data)) else data

    def content_for_disk(self, path: str, blob: str) -> Iterable[bytes]:
        """A blob as it belongs on disk, before any filter."""
        objects = self.repository.objects
        if self.attributes.filter_of(path) or self.keeps_bytes(path, objects.chunks(blob)):
            return objects.chunks(blob)
        return [self.for_disk(path, objects.read(blob))]

    def for_disk(self, path: str, data: bytes) -> bytes:
        """Convert line ends for the disk. A file that has CRLF there only by git's conversion keeps it."""
        conversion = self.attributes.conversion(path)
        if conversion.to_lf == "never" or b"\r" in data or b"\0" in data or data.startswith(LFS_POINTER):
            return data
        present = self.folder.read(path) or b""
        crlf = b"\r\n" in present if b"\n" in present else conversion.crlf_on_disk
        return data.replace(b"\n", b"\r\n") if crlf else data

    def why_not_committable(self, path: str) -> str:
        """Return why vaultmem cannot commit `path`, or "" if it can. Needs the write lock."""
        if converter := self.attributes.filter_of(path):
            return f"git passes it through {converter}, so only git can commit it"
        if self.is_too_long(path):
            return TOO_LONG
        self.staging.load()
        if mark := self.staging.mark(path):
            is_sparse = self.repository.flag("core", "sparseCheckout") and not self.folder.stat_file(path)
            return "it is outside the sparse checkout" if is_sparse else f"git is told to skip it ({mark})"
        committed = self.committed(path)
        if not committed and (nested := next(filter(self.is_repository, disk.parents(path)), None)):
            return f"{nested} is a git repository of its own"
        is_tracked = committed and self.staging.has(path)
        return "git is told to ignore it" if not is_tracked and self.ignore.matching([path]) else ""

    def is_too_long(self, path: str) -> bool:
        return self.folder.is_too_long(path) and not self.repository.flag("core", "longpaths")

    def is_repository(self, folder: str) -> bool:
        return self.folder.lstat(f"{folder}/.git") is not None

    def wants(self, path: str) -> bool:
        """Whether an untracked file, or a folder with a final slash, belongs in the repository."""
        return _may_be_shared(path) and not self.ignore.matching([path.removesuffix("/")])

    def ignored_files(self) -> set[str]:
        """The files on disk that only an ignore rule keeps from being committed."""
        staging = self.read_staging()
        found = self.folder.walk(lambda folder: _may_be_shared(f"{folder}/") and not self.is_repository(folder))
        return self.ignore.matching(path for path, _ in found if _may_be_shared(path) and not staging.has(path))

    def outside_edits(self, touched: dict[str, tuple[TreeEntry, os.stat_result]] | None = None) -> list[str]:
        """The files that were added, changed, deleted or untracked on purpose since the last commit.

        Compared with the commit and not with git's index, which a racing `git commit` can leave stale.
        `touched` gets the files that had to be read to see that they are unchanged.
        """
        repository = self.repository
        tracked = repository.trees.raw_files(repository.tree_of(repository.head()))
        staging = self.read_staging()
        staged = staging.snapshot()
        on_disk = self._walk()
        added = {path for path in on_disk if path not in tracked and _may_be_shared(path)}
        unstaged = {path for path in tracked if path not in staged and not is_volatile(path)}
        ignored = self.ignore.matching(added | unstaged)
        edited = (added - ignored) | (unstaged & ignored)
        # On a disk that ignores case, the old name of a renamed file still opens it.
        misspelt = self.folder.misspelt(path for path in tracked if path not in on_disk)
        unchecked = {}
        for path, listed in tracked.items():
            raw, info = staged.get(path), on_disk.get(path)
            if not info and path not in misspelt:
                info = self.folder.stat_file(path)
            if raw and info and staging.is_unchanged(raw, info, listed[-20:]):
                continue
            entry = entry_of(listed)
            if not entry.is_file or is_volatile(path) or (raw and has_skip_worktree(raw) and not info):
                continue
            if info:
                unchecked[path] = entry, info
            elif not (self._is_link(path) or self._is_link(self.folder.blocker(path))):
                edited.add(path)  # a symlink in its place is no deletion, but not ours to follow
        old = time.time() - _RACY_SECONDS
        edited.update(self._changed(unchecked))
        if touched is not None:
            touched |= {path: pair for path, pair in unchecked.items() if path not in edited and pair[1].st_mtime < old}
        return sorted(edited)

    def _changed(self, files: dict[str, tuple[TreeEntry, os.stat_result]]) -> Iterator[str]:
        clean_ids = self.clean_ids(files)
        for path, (entry, info) in files.items():
            if clean_ids.get(path) == entry.id and self._mode(info, entry) == entry.mode:
                continue
            resized = self._is_streamed(path, info) and info.st_size != self.repository.objects.size(entry.id)
            if resized or not (found := self._find(path, entry)) or found.entry != entry:
                yield path

    def _walk(self) -> dict[str, os.stat_result]:
        """The files outside ignored folders. Git is asked about such folders a level at a time."""
        found: dict[str, os.stat_result] = {}
        starts, unchecked = [""], []

        def enter(folder: str) -> bool:
            if not _may_be_shared(f"{folder}/") or self.is_repository(folder):
                return False
            if self.ignore.could_match(folder):
                unchecked.append(folder)
                return False
            return True

        while starts:
            for start in starts:
                found.update(self.folder.walk(enter, start))
            starts = list(set(unchecked) - self.ignore.matching(unchecked))
            unchecked.clear()
        return found

    def _is_link(self, path: str | None) -> bool:
        info = self.folder.lstat(path) if path else None
        return bool(info and stat.S_ISLNK(info.st_mode))


# Run git's own filters, such as LFS and git-crypt. vaultmem never commits what they produce.


def _clean_ids(files: RuleFiles, paths: Sequence[str]) -> dict[str, str]:
    """The blob that `git add` would make of each file. A file is left out if git cannot tell."""
    if not (paths and has_git()):
        return {}
    feed = b"".join(_quoted(path) + b"\n" for path in paths)
    output = git_output(files.folder.root, "hash-object", "--stdin-paths", feed=feed, timeout=_TIMEOUT_SECONDS)
    return dict(zip(paths, (output or b"").decode().split(), strict=False))


def smudge(files: RuleFiles, path: str, blob: str, output: IO[bytes]) -> bool:
    """Write what git would put on disk for this blob. False if git or the filter is missing, or fails."""
    command = [*files.options, "cat-file", "--filters", f"--path={os.fsdecode(disk.to_bytes(path))}", blob]
    return has_git() and git_to_file(files.folder.root, *command, output=output, timeout=_TIMEOUT_SECONDS)


def _quoted(path: str) -> bytes:
    return b'"%s"' % b"".join(b"\\%03o" % byte for byte in disk.to_bytes(path))
