"""The result types of a merge, and the three-way choice that all its levels share."""

from dataclasses import dataclass, field
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Collision:
    """A conflict. `standing` is the version kept in the text at `offset`; `other` is "" if that side removed it."""

    standing: str
    other: str
    offset: int = 0
    code: bool = False
    remark: str = ""  # in place of another version: why `standing` is in doubt


@dataclass(frozen=True)
class Merged:
    text: str
    collisions: list[Collision] = field(default_factory=list)


def choose(base: T, a: T, b: T) -> T:
    """Return the side that changed, or `a` if both did."""
    return b if a == base else a


def differ(base: object, a: object, b: object) -> bool:
    """Whether both sides changed, each in its own way."""
    return a not in (base, b) and b != base


def collide(a: str, b: str, *, code: bool = False) -> Merged:
    """Return a conflict that keeps `a` in the text, or `b` if `a` is a deletion."""
    standing, other = (a, b) if a else (b, a)
    return Merged(standing, [Collision(standing, other, code=code)])
