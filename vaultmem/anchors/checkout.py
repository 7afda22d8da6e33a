"""A caller's checkout: stamp claims there, and check stamps against it."""

import json
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from vaultmem.anchors import checking
from vaultmem.anchors.mentions import mentions_of
from vaultmem.anchors.stamping import anchors_for, names_to_search
from vaultmem.anchors.trees import Budget, Tree, UnsearchedTree, WorkingTree
from vaultmem.base import appdata
from vaultmem.base.hashes import short_hash
from vaultmem.results.code import Finding, worst_first
from vaultmem.text import code_stamps
from vaultmem.text.claims import Claim
from vaultmem.text.code_stamps import Stamp

UNCHECKED = Finding("unchecked", note="it is about another repository, or this is no checkout")

_REPOSITORY_HASH, _COMMIT_LENGTH = 4, 10
# Code that was nowhere may have been written since. A commit or a checkout ends these sooner.
DOUBT_CACHE_SECONDS, _TIMEOUT_CACHE_SECONDS = 600, 60


def cache_folder() -> str:
    return os.path.join(appdata.app_folder("cache"), "code")


class Checkout:
    def __init__(
        self,
        root: str,
        keys: Sequence[str],
        seconds: float,
        *,
        is_unnamed: bool = False,
        use_cache: bool = True,
        folder: str = "",
    ) -> None:
        """`keys` are the repository's, the current one first. `is_unnamed` says that only its folder gave them.

        `seconds` is for all calls of git. `root` is empty for a caller that is in no checkout, and
        `folder` is where in it the caller works.
        """
        self.tree = WorkingTree(root, Budget(seconds))
        self._hashes = [short_hash(key, _REPOSITORY_HASH) for key in keys] if root else []
        self._folder = os.path.join(folder, "").removeprefix(os.path.join(root, "")).replace(os.sep, "/")
        self._is_unnamed, self._use_cache = is_unnamed, use_cache

    def __bool__(self) -> bool:
        return bool(self._hashes)

    def owns(self, stamp: Stamp) -> bool:
        return stamp.repository in self._hashes

    def stamp(self, claim: Claim, known: Sequence[str] = ()) -> Stamp:
        """Stamp the claim, with no anchors if it cites no code. `known` are files that it is about."""
        return self._fitted(claim, known, self.tree)[1]

    def stamp_all(self, claims: Sequence[Claim]) -> Iterator[tuple[Claim, Stamp]]:
        """Stamp the claims in turn, after one search for all their names."""
        wanted = (names_to_search(mentions_of(claim.words), self.tree, (), self._folder) for claim in claims)
        self.tree.search_ahead({name for names in wanted for name in names})
        return ((claim, self.stamp(claim)) for claim in claims)

    def stamp_at(self, claim: Claim, moment: int) -> Stamp:
        """Stamp the claim from the history: by the last commit before it, or one soon after that fits better."""
        fits = [self._fitted(claim, (), tree) for tree in self.tree.near(moment)]
        return max(fits, key=lambda fit: fit[0])[1] if fits else Stamp(claim.key, self._hashes[0], "", ())

    def reveals(self, stamp: Stamp, words: str) -> bool:
        """Whether the stamp names a file or a symbol that neither the words nor the committed code do."""
        with suppress(TimeoutError):
            committed = self.tree.at("HEAD") if stamp.anchors else None
            for anchor in stamp.anchors:
                unsaid = [name for name in anchor.symbol.split(".") if name not in words]
                if unsaid or anchor.path not in words:
                    file = committed.file(anchor.path) if committed else None
                    if not file or any(name not in file.code for name in unsaid):
                        return True
            return False
        return True

    def local_stamp(self, claim: Claim) -> Stamp | None:
        """Return the stamp that this machine keeps for a claim whose page has none."""
        return next(iter(code_stamps.parse(appdata.load(self._stamp_file(claim.key)))), None)

    def keep_locally(self, stamp: Stamp) -> None:
        with suppress(OSError):
            appdata.save(self._stamp_file(stamp.key), stamp.line)

    def check(self, claim: Claim, stamps: Iterable[Stamp]) -> Finding | None:
        """Return None if the claim cites no code. With several stamps, as after a merge, the best result counts."""
        stamps = list(stamps)
        if not (own := [stamp for stamp in stamps if self.owns(stamp)]):
            return UNCHECKED if any(stamp.anchors for stamp in stamps) else None
        if not all(stamp.anchors for stamp in own):
            return None
        return worst_first(self._check(claim, stamp) for stamp in own)[-1]

    def _stamp_file(self, key: str) -> str:
        return os.path.join(cache_folder(), f"stamp-{self._hashes[0]}-{key}")

    def _fitted(self, claim: Claim, known: Sequence[str], tree: Tree) -> tuple[float, Stamp]:
        anchors, fit = anchors_for(mentions_of(claim.words), tree, known, self._folder)
        return fit, Stamp(claim.key, self._hashes[0], tree.commit[:_COMMIT_LENGTH] if anchors else "", tuple(anchors))

    def _check(self, claim: Claim, stamp: Stamp) -> Finding:
        contents = [self.tree.hash_of(anchor.path) for anchor in stamp.anchors]
        if all(contents) and contents == [anchor.content for anchor in stamp.anchors]:
            return Finding("unchanged", path=stamp.anchors[0].path)
        tree = self.tree
        file = os.path.join(cache_folder(), appdata.checksum(f"{tree.root} {stamp.line} {contents}"))
        with suppress(ValueError, TypeError):
            values, content, head_time, expiry = json.loads(appdata.load(file))
            found = Finding(*values)
            is_fresh = found.state == "unchanged" or (time.time() < expiry and head_time == tree.head_time)
            if self._use_cache and is_fresh and tree.hash_of(found.path) == content:
                return found
        try:
            found = checking.check_here(stamp, claim.words, tree, is_unnamed=self._is_unnamed)
            seconds = DOUBT_CACHE_SECONDS
        except TimeoutError:
            found = checking.check(stamp, claim.words, UnsearchedTree(tree.root, Budget(0)))
            found = found._replace(note=found.note and f"{found.note}; `check` searches for where it went")
            seconds = _TIMEOUT_CACHE_SECONDS
        with suppress(OSError):
            appdata.save(file, json.dumps([found, tree.hash_of(found.path), tree.head_time, time.time() + seconds]))
        return found
