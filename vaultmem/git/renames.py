"""Recognise moved files among the changes between two trees."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from vaultmem.base.regex import lazy
from vaultmem.git.objects import Objects
from vaultmem.git.trees import Change
from vaultmem.page import frontmatter, names
from vaultmem.page.encoding import decode

_MIN_SIMILARITY = 0.5
_MIN_KEPT_SHARE = 0.25
_COMMON = 20  # a phrase in more new pages than this comes from a template
_WORD = lazy(r"[\u2e80-\ud7ff]|[^\W\u2e80-\ud7ff]+")
_HEADING = lazy(r"#{1,6} ")
_EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"


# Given the old path and content, then the new, returns whether to accept a likely rename.
Confirm = Callable[[str, bytes, str, bytes], bool]


class _Profile(NamedTuple):
    id: str
    phrases: set[str]  # pairs of words; frontmatter and headings are too alike from page to page to count


def find_renames(
    objects: Objects, changes: Mapping[str, Change], *, reused_names: bool = False, confirm: Confirm | None = None
) -> dict[str, str]:
    """Map old paths to new paths: by identical content, else for pages by `id:` or by similarity.

    With `reused_names`, a page whose text was replaced may have moved away, or moved in.
    """
    gone = {path: before.id for path, (before, after) in changes.items() if before and before.is_file and not after}
    new = {path: after.id for path, (before, after) in changes.items() if after and after.is_file and not before}
    if reused_names and len(changes) > 1:
        for path, (old_blob, new_blob) in _replaced(objects, changes).items():
            gone[path], new[path] = old_blob, new_blob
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
    """Map first paths to last paths over successive commits. This finds a rename despite heavy later edits."""
    origins: dict[str, str | None] = {}  # by current path; None for a file that was added on the way
    for changes in steps:
        renames = find_renames(objects, changes, reused_names=True, confirm=confirm)
        arrivals = {new: origins.get(old, old) for old, new in renames.items()}
        origins.update({path: None for path, (before, after) in changes.items() if not (before and after)})
        origins.update(dict.fromkeys(renames) | arrivals)
    return {old: new for new, old in origins.items() if old and old != new}


def _replaced(objects: Objects, changes: Mapping[str, Change]) -> dict[str, tuple[str, str]]:
    """Return the old and new blob of each page that lost its text, or now resembles another page, as after a swap."""
    edited = {
        path: (before.id, after.id)
        for path, (before, after) in changes.items()
        if before and after and before.is_file and after.is_file and before.id != after.id and names.is_page(path)
    }
    olds = {path: old.id for path, (old, _) in changes.items() if old and old.is_file and names.is_page(path)}
    likely = _similar_pairs(objects, olds, {path: blobs[1] for path, blobs in edited.items()}) if edited else []
    own = {path: similarity for similarity, old, path in likely if old == path}
    taken_over = {path for similarity, _, path in likely if similarity > own.get(path, 0)}
    return {path: blobs for path, blobs in edited.items() if path in taken_over or _lost_its_text(objects, *blobs)}


def _lost_its_text(objects: Objects, before: str, after: str) -> bool:
    old, new = (_profile(objects.read(blob), headings=True) for blob in (before, after))
    if old.id and old.id == new.id:
        return False
    # By what is left of the old text, so that filling in a template does not count.
    return len(old.phrases & new.phrases) < _MIN_KEPT_SHARE * len(old.phrases)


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


def _profile(data: bytes, *, headings: bool = False) -> _Profile:
    text = decode(data).text
    block = frontmatter.parse(text)
    body = text[block.body_start :].strip()
    own = "\n".join(line for line in body.split("\n") if headings or not _HEADING.match(line))
    words = _WORD.findall(own) or _WORD.findall(body or text)
    return _Profile(block.text("id"), {f"{one} {other}" for one, other in zip(["", *words], words, strict=False)})


def _best_first(candidates: list[tuple[float, str, str]], confirmed: Callable[[str, str], bool]) -> dict[str, str]:
    renames: dict[str, str] = {}
    taken = set()
    for _, old, new in sorted(candidates, key=lambda c: (-c[0], names.link_key(c[1]) != names.link_key(c[2]), c[1:])):
        if old != new and old not in renames and new not in taken and confirmed(old, new):
            renames[old] = new
            taken.add(new)
    return renames
