"""When two facts are the same, and the id that follows from that."""

import re
import unicodedata
from collections.abc import Collection
from itertools import count


def normal(text: str) -> str:
    """Return a fact's comparison key, which ignores case, spacing, Unicode form and a final full stop."""
    return re.sub(r" ?[.。]\Z", "", " ".join(unicodedata.normalize("NFKC", text).casefold().split()))


def id_for(text: str, project: str, taken: Collection[str] = ()) -> str:
    """Return a deterministic id that is not `taken`. A corrected fact keeps its id, so the first may be in use."""
    import hashlib  # slow to import, and a hook seldom needs it

    hashes = (hashlib.sha256(f"{project}\n{normal(text)}{chr(10) * n}".encode()).hexdigest() for n in count())
    return next(found for digest in hashes if (found := f"f{digest[:7]}") not in taken)
