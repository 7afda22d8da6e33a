"""Where a passage lies in its page."""

from typing import NamedTuple

PROPERTIES = "(properties)"


class Chunk(NamedTuple):
    start: int
    end: int
    section: str
    is_entry: bool = False  # one fact, or one line with fields: it is ranked and filtered alone
