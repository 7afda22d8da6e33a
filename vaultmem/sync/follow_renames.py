"""Make one side's new files and new links follow what the other side renamed."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from vaultmem.base import disk
from vaultmem.git.objects import BLOB, Objects
from vaultmem.git.trees import Change, Entry
from vaultmem.sync import files
from vaultmem.sync.merge_side import Side
from vaultmem.text import names
from vaultmem.text.encoding import decode
from vaultmem.text.model import Page
from vaultmem.text.relink import relink


def follow_moves(objects: Objects, side: Side, other: Side) -> list[str]:
    """Change `side` as if `other` had made its moves afterwards. Returns a note for each file in a renamed folder."""
    if not other.renames:
        return []
    folders = other.renamed_folders()
    arrivals = {path for path, change in side.changes.items() if change.after and not change.before}
    carried = {}
    for path in sorted(arrivals - other.changes.keys()):
        if folder := next((parent for parent in reversed(disk.parents(path)) if parent in folders), None):
            target = folders[folder] + path[len(folder) :]
            if target not in side.names:
                carried[path] = target
    # A file that was committed in the clear must not land where git would encrypt or ignore it.
    targets = list(carried.values())
    private = side.filtered_or_ignored(targets) | other.filtered_or_ignored(targets) if targets else set()
    notes = [
        f"Another machine renamed the folder of {old}, which stays, since git filters or ignores {new}."
        if new in private
        else f"{old} is now {new}, since another machine renamed its folder."
        for old, new in carried.items()
    ]
    carried = {old: new for old, new in carried.items() if new not in private}
    moves = {old: new for old, new in other.renames.items() if old in side.files and old not in side.renames}
    relink_side(objects, side, moves | carried)
    side.relocate(carried)
    return notes


def relink_side(objects: Objects, side: Side, moves: Mapping[str, str]) -> None:
    """Rewrite the links that `side` added, so that they mean the same files after these moves."""
    if not moves:
        return
    by_key = defaultdict(list)
    for path in side.files:
        by_key[names.link_key(path)].append(path)
    for path, (before, after) in side.changes.items():
        data = objects.read(after.id) if after and after.is_file and names.is_page(path) else b""
        if after and data and files.is_mergeable_page(path, data):
            source = decode(data)
            page = Page(path, source.text)
            old = Page(path, decode(objects.read(before.id)).text if before and before.is_file else "")
            added = Counter(link.target for link in page.links) - Counter(link.target for link in old.links)
            text = relink(page, moves, by_key, only=added)
            if text != source.text and source.codec.startswith("utf"):  # another encoding may not hold the new name
                side.changes[path] = Change(before, Entry(after.mode, objects.add(BLOB, source.encode(text))))
