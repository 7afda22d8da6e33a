"""Read and write code stamps: a small file for each claim that cites code. docs/format.md describes it.

Release 0.2 kept a stamp as a comment in its page's frontmatter. Those still count, and leave with their claims.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from vaultmem.base.hashes import short_hash
from vaultmem.base.regex import lazy
from vaultmem.text import claims

FOLDER = ".vaultmem/stamps"
ATTRIBUTES = f"{FOLDER}/.gitattributes"
FOLDED = b"* linguist-generated gitlab-generated\n"  # so that hosts fold the files in a diff
_ID_LENGTH = 6

PREFIX = "# vaultmem-code "
LINE = lazy(rf"^{PREFIX}.*\n?", re.M)

_UNSAFE = lazy(r"[^A-Za-z0-9_./@+$-]+")
_ESCAPES = lazy(r"(?:%[0-9a-f]{2})+")
_STAMP = lazy(rf"^{PREFIX}([0-9a-z]+)\.([0-9a-z]+)\.([0-9a-f]*)((?: \S+)*)[ \t]*$", re.M)
_ANCHOR = lazy(r" ([^\s#;]+)#?([^\s;]*);([0-9a-z]*);([0-9a-z]*);([^\s;]*)")


class Anchor(NamedTuple):
    """One place in the code."""

    path: str
    symbol: str  # as `name` or `Outer.name`; empty for the whole file
    content: str  # a hash of the file; empty for one so short that the hash would give it away
    sketch: str  # hashes of some of its identifiers, by which it is found under another name
    evidence: tuple[str, ...]


class Stamp(NamedTuple):
    key: str  # of the claim
    repository: str  # a hash of its key
    commit: str  # that was checked out; empty outside git
    anchors: tuple[Anchor, ...]  # none if the claim was confirmed after its code had gone

    @property
    def line(self) -> str:
        places = (
            f" {_escaped(one.path)}{one.symbol and '#'}{_escaped(one.symbol)};{one.content};{one.sketch};"
            + ",".join(one.evidence)
            for one in self.anchors
        )
        return f"{PREFIX}{self.key}.{self.repository}.{self.commit}{''.join(places)}\n"

    @property
    def path(self) -> str:
        """Its file, which is named by its content. Two laptops therefore never write different things to one."""
        return f"{FOLDER}/{self.key[0]}/{self.key}.{self._id}"

    @property
    def data(self) -> bytes:
        """Each short line begins with the id, so that git never takes one stamp for another that was renamed."""
        fields = re.split("[ ;]", self.line.removeprefix(PREFIX).strip())
        return "".join(f"{self._id}:{field}\n" for field in fields).encode()

    @property
    def _id(self) -> str:
        return short_hash(self.line, _ID_LENGTH)


def from_file(data: bytes) -> Stamp | None:
    head, *fields = [line.partition(":")[2] for line in data.decode(errors="replace").split()] or [""]
    anchors = "".join(f" {';'.join(fields[start : start + 4])}" for start in range(0, len(fields), 4))
    return next(iter(parse(f"{PREFIX}{head}{anchors}")), None)


def is_file(path: str) -> bool:
    return path.startswith(f"{FOLDER}/")


def key_of_file(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]


def worth_listing(paths: Iterable[str]) -> list[str]:
    """Return the paths of a change without its stamps, unless it has nothing else."""
    paths = [path for path in paths if path != ATTRIBUTES]
    return [path for path in paths if not is_file(path)] or paths


def stamps_of(text: str) -> list[Stamp]:
    """Return the stamps in a page's frontmatter."""
    return parse(text[: claims.body_start(text)]) if PREFIX in text else []


def parse(lines: str) -> list[Stamp]:
    return [
        Stamp(key, repository, commit, tuple(_anchor(*parts) for parts in _ANCHOR.findall(anchors)))
        for key, repository, commit, anchors in _STAMP.findall(lines)
    ]


def without_stamps(text: str) -> str:
    end = claims.body_start(text) if PREFIX in text else 0
    return LINE.sub("", text[:end]) + text[end:]


def masked(text: str) -> str:
    """Return the text with filler in place of the stamps, which repeat the paths and names of its claims."""
    end = claims.body_start(text) if PREFIX in text else 0
    return LINE.sub(lambda line: "\0" * len(line[0]), text[:end]) + text[end:]


def with_stamps(text: str, stamps: Iterable[Stamp], end: int) -> str:
    """Return the page with just these stamps. `end` is where its frontmatter's closing fence is, or 0 for none.

    A line that stays keeps its place and spelling, and one that a newer release wrote is left alone.
    """
    new = dict.fromkeys(stamps, True)

    def kept(line: re.Match[str]) -> str:
        return line[0] if all(new.pop(stamp, False) for stamp in parse(line[0])) else ""

    head = LINE.sub(kept, text[:end]) + "".join(stamp.line for stamp in new)
    return head + text[end:] if end or not head else f"---\n{head}---\n{text}"


def pruned(text: str, stamps: Iterable[Stamp] | None = None) -> str:
    """Return the page with those of its own stamps, or of `stamps`, whose claims it has."""
    stamps, start = stamps_of(text) if stamps is None else stamps, claims.body_start(text)
    if not (stamps and start):
        return text
    keys = {claim.key for claim in claims.claims_of(text)}
    return with_stamps(text, (stamp for stamp in stamps if stamp.key in keys), text.rfind("\n", 0, start - 1) + 1)


def _anchor(path: str, symbol: str, content: str, sketch: str, evidence: str) -> Anchor:
    return Anchor(_unescaped(path), _unescaped(symbol), content, sketch, tuple(filter(None, evidence.split(","))))


def _escaped(name: str) -> str:
    return _UNSAFE.sub(lambda run: "%" + run[0].encode(errors="replace").hex("%"), name)


def _unescaped(name: str) -> str:
    return _ESCAPES.sub(lambda run: bytes.fromhex(run[0].replace("%", "")).decode(errors="replace"), name)
