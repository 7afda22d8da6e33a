"""Search by meaning, with a local embedding model. Only this file may be imported without the extra `semantic`."""

from collections.abc import Mapping
from typing import NamedTuple


class Neighbours(NamedTuple):
    """The passages that are nearest to a query."""

    cosines: Mapping[tuple[int, int], float]  # by page and passage number
    median: float  # of all passages
    embedded: frozenset[int]  # the pages that have vectors
