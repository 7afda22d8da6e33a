"""Keep credentials and oversized files out of commits. Only what a change adds is checked."""

import codecs
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from vaultmem.base import disk
from vaultmem.errors import InvalidInputError, SecretError
from vaultmem.git.repository import Repository
from vaultmem.git.trees import TreeEntry
from vaultmem.settings import config
from vaultmem.text import secrets
from vaultmem.text.encoding import decode
from vaultmem.text.secrets import Secret

_SNIFFED_BYTES = 8000
_OVERLAP = 32 * 1024  # characters; more than the longest credential with its context
_MB = 1024 * 1024
RAISE_LIMIT = "If your host takes such files, raise `max_file_mb` under [sync] in your config."


class FoundSecret(NamedTuple):
    place: str
    secret: Secret
    path: str = ""
    line: int = 0

    def __str__(self) -> str:
        return f"{self.place} holds a credential ({self.secret.kind})"

    @property
    def allow_hint(self) -> str:
        return f"If this is a false positive, a person can run `vaultmem allow {self.secret.fingerprint}`."

    def refusal(self, *, on_disk: bool = False) -> SecretError:
        remedy = (
            "Remove it from the file in an editor first." if on_disk else "Say where the credential is kept instead."
        )
        return SecretError(f"{self}, and git would keep it for ever. Nothing was written. {remedy} {self.allow_hint}")

    def held_back(self) -> str:
        return f"{self}, so the file is held back. Remove it and sync again. {self.allow_hint}"


def scanned_text(data: bytes) -> str:
    """Decode a file for scanning, or return "" for a binary file."""
    return "" if "\0" in decode(data[:_SNIFFED_BYTES]).text else decode(data).text


def secrets_in(chunks: Iterable[bytes]) -> Iterator[tuple[int, Secret]]:
    """Each credential in a file's content, with its line. A large file is searched in overlapping windows."""
    rest, head = iter(chunks), b""
    while len(head) <= disk.STREAM_ABOVE and (chunk := next(rest, None)) is not None:
        head += chunk
    if len(head) <= disk.STREAM_ABOVE:
        text = scanned_text(head)
        yield from ((text.count("\n", 0, secret.start) + 1, secret) for secret in secrets.find(text))
        return
    start = decode(head[:_SNIFFED_BYTES])
    if "\0" in start.text:
        return
    window, line, done = "", 1, 0
    for piece in chain(codecs.iterdecode(chain([head], rest), start.codec, "replace"), [""]):
        window += piece
        end = max(len(window) - _OVERLAP, done) if piece else len(window)
        for secret in secrets.find(window):
            if done <= secret.start < end:
                yield line + window.count("\n", 0, secret.start), secret
        cut = max(end - _OVERLAP, 0)
        window, line, done = window[cut:], line + window.count("\n", 0, cut), end - cut


class SecretScanner:
    """Finds the new credentials in one change. Those already in the replaced files pass, even under a new name."""

    def __init__(
        self, repository: Repository, replaced: Iterable[TreeEntry | None], allowed: Callable[[], list[str]]
    ) -> None:
        self._repository = repository
        self._replaced = replaced
        self._allowed = allowed

    @cached_property
    def _exempt(self) -> set[str]:
        blobs = {entry.id for entry in self._replaced if entry and entry.is_file}
        found = (secret for blob in blobs for _, secret in secrets_in(self._repository.objects.chunks(blob)))
        return {*self._allowed(), *(secret.fingerprint for secret in found)}

    def new_secrets(self, text: str) -> list[Secret]:
        return [secret for secret in secrets.find(text) if secret.fingerprint not in self._exempt]

    def findings(self, path: str, data: bytes | Iterable[bytes]) -> Iterator[FoundSecret]:
        shown = secrets.masked(disk.printable(path))
        yield from (FoundSecret(f"The name {shown}", secret, shown) for secret in self.new_secrets(path))
        for line, secret in secrets_in([data] if isinstance(data, bytes) else data):
            if secret.fingerprint not in self._exempt:
                yield FoundSecret(f"Line {line} of {shown}", secret, shown, line)


class Guard:
    def __init__(self, repository: Repository, allowed: Callable[[], list[str]]) -> None:
        self._repository = repository
        self.allowed = allowed

    def why_too_large(self, size: int) -> str:
        """Return why a file of this size cannot be committed, or "" if it can."""
        if size <= _MB:  # the lowest possible limit, so most files need no config read
            return ""
        limit = config.load_user_config().sync_max_file_mb
        return f"is {size / _MB:,.1f} MB, over the limit of {limit:,} MB" if size > limit * _MB else ""

    def scanner(self, replaced: Iterable[TreeEntry | None]) -> SecretScanner:
        return SecretScanner(self._repository, list(replaced), self.allowed)

    def refuse(self, contents: Mapping[str, bytes | None]) -> None:
        tree = self._repository.tree_of(self._repository.head())
        scanner = self.scanner(self._repository.trees.lookup(tree, path) for path in contents)
        for path, data in contents.items():
            if reason := self.why_too_large(len(data or b"")):
                raise InvalidInputError(f"{disk.printable(path)} {reason}. Nothing was written. {RAISE_LIMIT}")
            if data is not None and (finding := next(scanner.findings(path, data), None)):
                raise finding.refusal()

    def refuse_in(self, place: str, text: str) -> None:
        if found := self.scanner([]).new_secrets(text):
            raise FoundSecret(place, found[0]).refusal()

    def findings_in(self, commit_id: str) -> Iterator[FoundSecret]:
        """Yield the credentials that a commit adds and none of its parents had."""
        repository = self._repository
        commit = repository.commit(commit_id)
        diffs = [repository.trees.diff(repository.tree_of(parent), commit.tree) for parent in commit.parents or [None]]
        scanner = self.scanner(change.before for diff in diffs for change in diff.values())
        yield from (FoundSecret("The message", secret) for secret in self.scanner([]).new_secrets(commit.message))
        for path, (_, after) in diffs[0].items():
            if after and after.is_file and all(path in diff for diff in diffs):
                yield from scanner.findings(path, repository.objects.chunks(after.id))
