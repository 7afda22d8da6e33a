"""Exact commit ancestry. Timestamps only order the traversal, so a wrong clock cannot change a result."""

import heapq
from collections.abc import Iterable

from vaultmem.git.repository import Repository


class Ancestry:
    """The history above the newest commit through which every path from `tips` must pass."""

    def __init__(self, repository: Repository, tips: Iterable[str | None]) -> None:
        self._parents: dict[str, tuple[str, ...]] = {}
        seen = {tip for tip in tips if tip}
        frontier = sorted((-repository.commit(tip).committed, 0, tip) for tip in seen)
        reached_root = False
        while len(frontier) > 1 or (frontier and reached_root):
            commit = heapq.heappop(frontier)[2]
            self._parents[commit] = parents = repository.commit(commit).parents
            reached_root |= not parents
            for parent in parents:
                if parent not in seen:
                    seen.add(parent)
                    heapq.heappush(frontier, (-repository.commit(parent).committed, len(seen), parent))

    def reachable(self, tips: Iterable[str | None]) -> set[str]:
        found: set[str] = set()
        waiting = [tip for tip in tips if tip]
        while waiting:
            if (commit := waiting.pop()) not in found:
                found.add(commit)
                waiting += self._parents.get(commit, ())
        return found

    def only_in(self, tip: str | None, other: str) -> set[str]:
        return self.reachable([tip]) - self.reachable([other])

    def chain(self, start: str, end: str) -> list[str]:
        """Return one chain of commits from the ancestor `start` to `end`, both included."""
        children: dict[str, str] = {}
        waiting = [end]
        while waiting and (commit := waiting.pop()) != start:
            for parent in reversed(self._parents.get(commit, ())):
                if parent not in children:
                    children[parent] = commit
                    waiting.append(parent)
        chain = [start]
        while chain[-1] != end:
            chain.append(children[chain[-1]])
        return chain

    def merge_bases(self, one: Iterable[str], other: str) -> list[str]:
        common = self.reachable(one) & self.reachable([other])
        return sorted(common - {parent for commit in common for parent in self._parents.get(commit, ())})


def contains(repository: Repository, tip: str, commit: str) -> bool:
    return not only_in(repository, commit, tip)


def only_in(repository: Repository, tip: str | None, *others: str | None) -> set[str]:
    """The commits that `tip` has and all `others` lack."""
    if any(others):
        graph = Ancestry(repository, [tip, *others])
        return graph.reachable([tip]) - graph.reachable(others)
    found: set[str] = set()
    waiting = [tip] if tip else []
    while waiting:
        if (commit := waiting.pop()) not in found:
            found.add(commit)
            waiting += repository.commit(commit).parents
    return found


def oldest_first(repository: Repository, commits: set[str]) -> list[str]:
    """Sort commits topologically, parents first, and otherwise by time."""
    order: dict[str, None] = {}
    for start in sorted(commits, key=lambda commit: (repository.commit(commit).committed, commit)):
        stack = [start]
        while stack:
            parents = repository.commit(stack[-1]).parents
            if missing := [parent for parent in parents if parent in commits and parent not in order]:
                stack += reversed(missing)
            else:
                order[stack.pop()] = None
    return list(order)
