"""Recognise moved files among the changes between two trees."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from vaultmem.base.regex import lazy
from vaultmem.git.objects import Objects
from vaultmem.git.trees import Change, TreeEntry
from vaultmem.text import frontmatter, limits, names
from vaultmem.text.encoding import decode

_MIN_SIMILARITY = 0.5
_COMMON = 20  # a phrase in more new pages than this comes from a template
_WORD = lazy(r"[\u2e80-\ud7ff]|[^\W\u2e80-\ud7ff]+")
_HEADING = lazy(r"#{1,6} ")
_EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"


# Given the old path and content, then the new, returns whether to accept a likely rename.
Confirm = Callable[[str, bytes, str, bytes], bool]


class _Profile(NamedTuple):
    id: str
    phrases: set[str]  # pairs of words; frontmatter and headings are too alike from page to page to count


def find_renames(objects: Objects, changes: Mapping[str, Change], *, confirm: Confirm | None = None) -> dict[str, str]:
    """Map paths that are gone to paths that are new: by identical content, else for pages by `id:` or by similarity."""
    gone = {path: before.id for path, (before, after) in changes.items() if before and before.is_file and not after}
    new = {path: after.id for path, (before, after) in changes.items() if after and after.is_file and not before}
    if not gone or not new:
        return {}

    def confirmed(old: str, path: str) -> bool:
        if not (confirm and names.is_page(old)):
            return True
        return confirm(old, objects.read(gone[old]), path, objects.read(new[path]))

    by_blob = defaultdict(list)
    for path, blob in new.items():
        by_blob[blob].append(path)
    identical = [
        (1.0, old, path)
        for old, blob in gone.items()
        for path in by_blob[blob]
        if blob != _EMPTY_BLOB or names.link_key(old) == names.link_key(path)
    ]
    renames = _best_first(identical, confirmed)
    taken = set(renames.values())
    olds = {path: blob for path, blob in gone.items() if path not in renames and names.is_page(path)}
    news = {path: blob for path, blob in new.items() if path not in taken and names.is_page(path)}
    return renames | _best_first(_similar_pairs(objects, olds, news), confirmed) if olds and news else renames


def follow_renames(objects: Objects, steps: Iterable[Mapping[str, Change]], confirm: Confirm) -> dict[str, str]:
    """Map first paths to last paths over successive commits. This finds a rename despite heavy later edits.

    A name that is in use both before and after is in no pair, whatever happened to it on the way.
    """
    origins: dict[str, str | None] = {}  # by current path; None for a file that was added on the way
    first: dict[str, TreeEntry | None] = {}
    last: dict[str, TreeEntry | None] = {}
    for changes in steps:
        renames = find_renames(objects, changes, confirm=confirm)
        arrivals = {new: origins.get(old, old) for old, new in renames.items()}
        origins.update({path: None for path, (before, after) in changes.items() if not (before and after)})
        origins.update(arrivals)
        for path, (before, after) in changes.items():
            first.setdefault(path, before)
            last[path] = after
    return {old: new for new, old in origins.items() if old and not (last[old] or first[new])}


def renames_by_id(objects: Objects, changes: Mapping[str, Change]) -> dict[str, str]:
    """Map old paths to new paths where an `id:` that only one changed page had is now in only one other."""
    olds, news = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    for path, change in changes.items():
        for holders, entry in zip((olds, news), change, strict=True):
            if entry and entry.is_file and names.is_page(path) and objects.size(entry.id) <= limits.PAGE_BYTES:
                holders[frontmatter.parse(decode(objects.read(entry.id)).text).text("id")].append(path)
    moved = (page_id for page_id in olds if page_id and olds[page_id] != news[page_id])
    return {olds[page_id][0]: news[page_id][0] for page_id in moved if len(olds[page_id]) == len(news[page_id]) == 1}


def _similarity(one: _Profile, other: _Profile) -> float:
    if one.id and other.id:
        return float(one.id == other.id)
    return 2 * len(one.phrases & other.phrases) / (len(one.phrases) + len(other.phrases) or 1)


def _similar_pairs(objects: Objects, olds: dict[str, str], news: dict[str, str]) -> list[tuple[float, str, str]]:
    holders = defaultdict(list)
    profiles = {path: _profile(objects.read(blob)) for path, blob in news.items()}
    for path, (page_id, phrases) in profiles.items():
        for key in (page_id, names.link_key(path), *phrases):
            holders[key].append(path)
    found = []
    for old, blob in olds.items():
        profile = _profile(objects.read(blob))
        keys = (profile.id, names.link_key(old), *profile.phrases)
        shared = Counter(path for key in keys if key and len(holders[key]) <= _COMMON for path in holders[key])
        for path in sorted(shared, key=lambda path: (-shared[path], path))[:10]:
            similarity = _similarity(profile, profiles[path])
            enough = _MIN_SIMILARITY / 2 if names.link_key(old) == names.link_key(path) else _MIN_SIMILARITY
            if similarity >= enough:
                found.append((similarity, old, path))
    return found


def _profile(data: bytes) -> _Profile:
    text = decode(data).text
    block = frontmatter.parse(text)
    body = text[block.body_start :].strip()
    own = "\n".join(line for line in body.split("\n") if not _HEADING.match(line))
    words = _WORD.findall(own) or _WORD.findall(body or text)
    return _Profile(block.text("id"), {f"{one} {other}" for one, other in zip(["", *words], words, strict=False)})


def _best_first(candidates: list[tuple[float, str, str]], confirmed: Callable[[str, str], bool]) -> dict[str, str]:
    renames: dict[str, str] = {}
    taken = set()
    for _, old, new in sorted(candidates, key=lambda c: (-c[0], names.link_key(c[1]) != names.link_key(c[2]), c[1:])):
        if old not in renames and new not in taken and confirmed(old, new):
            renames[old] = new
            taken.add(new)
    return renames
