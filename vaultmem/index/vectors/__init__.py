"""Search by meaning, with a local embedding model.

Only this file, `download` and `loading` may be imported without the extra `semantic`.
"""

import os
from collections.abc import Mapping
from typing import NamedTuple

# Both libraries report to their makers unless these are set before they load.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")

PARTIAL = "+"  # after the rev of a page whose later passages have no vectors yet
NEAREST = 200  # passages


class Neighbours(NamedTuple):
    """The passages that are nearest to a query, by page and passage number."""

    cosines: Mapping[tuple[int, int], float]
    centred: Mapping[tuple[int, int], float]  # the cosines without what all passages of the vault have in common
    median: float  # of all passages' cosines
    missing: frozenset[int] = frozenset()  # the pages that have no vectors yet
