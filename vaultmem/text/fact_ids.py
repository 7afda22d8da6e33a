"""When two facts are the same, and the id that follows from that."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache
from itertools import count

from vaultmem.base.lines import CODE_SPAN, code_spans, one_line


@lru_cache(4096)
def normal(text: str) -> str:
    """Return a fact's comparison key. Outside code it ignores case, spacing, Unicode form and a final full stop."""
    if "`" not in text:
        return _folded(text)
    line = one_line(text)
    code = (unicodedata.normalize("NFC", span) for span in code_spans(line))
    return re.sub("\0", lambda _: next(code), _folded(CODE_SPAN.sub("\0", line)))


def _folded(text: str) -> str:
    return re.sub(r" ?[.。]\Z", "", " ".join(unicodedata.normalize("NFKC", text).casefold().split()))


def id_for(text: str, project: str, taken: Collection[str] = ()) -> str:
    """Return a deterministic id that is not `taken`.

    The first may be in use: a corrected fact keeps its id, and code is folded too, so that all releases agree on it.
    """
    import hashlib  # slow to import, and a hook seldom needs it

    hashes = (hashlib.sha256(f"{project}\n{_folded(text)}{chr(10) * n}".encode()).hexdigest() for n in count())
    return next(found for digest in hashes if (found := f"f{digest[:7]}") not in taken)
