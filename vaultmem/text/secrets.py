"""Find credentials by their format or their context, and redact them. Entropy alone is no evidence."""

import hashlib
import re
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from vaultmem.base.regex import lazy
from vaultmem.text import secret_contexts, secret_formats
from vaultmem.text.secret_contexts import is_sample

MASK = "[removed]"
BLANK = "•"

_WINDOW = 1 << 21  # the search copies its text, so a large file is searched in parts
_OVERLAP = 1 << 16
_URL_CREDENTIALS = lazy(r"(?<=://)(?:([^\s:/@]*:)[^\s/]*|[^\s:/@]{20,})(?=@)")


class Secret(NamedTuple):
    kind: str
    start: int
    end: int
    fingerprint: str  # a hash of the value, safe to show


def find(text: str) -> list[Secret]:
    """The credentials in the text, in order and without overlaps."""
    found: list[Secret] = []
    for start in range(0, len(text), _WINDOW):
        offset = max(start - _OVERLAP, 0)
        for secret in _find_in(text[offset : start + _WINDOW + _OVERLAP]):
            if start <= secret.start + offset < start + _WINDOW:
                found.append(secret._replace(start=secret.start + offset, end=secret.end + offset))
    return _distinct(found)


def _find_in(text: str) -> list[Secret]:
    found = []
    for kind, match in secret_formats.matches(text):
        value = match.groupdict().get("body") or match[0]
        if not is_sample(value) or (kind == "private key" and len(value) >= 100):
            found.append(Secret(kind, *match.span(), _fingerprint(value)))
    for kind, start, end in (*secret_contexts.aws_secrets(text), *secret_contexts.in_urls(text)):
        found.append(Secret(kind, start, end, _fingerprint(text[start:end])))
    found = _distinct(found)
    # A label counts only where nothing else was found, so that a token has one fingerprint under any label.
    starts = [secret.start for secret in found]
    for kind, start, end in secret_contexts.labelled(text):
        earlier = bisect_left(starts, end)
        if not earlier or found[earlier - 1].end <= start:
            found.append(Secret(kind, start, end, _fingerprint(text[start:end])))
    return found


def _distinct(found: list[Secret]) -> list[Secret]:
    distinct: list[Secret] = []
    for secret in sorted(found, key=lambda secret: (secret.start, -secret.end)):
        if not distinct or secret.start >= distinct[-1].end:
            distinct.append(secret)
    return distinct


def _fingerprint(value: str) -> str:
    value = re.sub(r"[\s>]|\\[rn]", "", value)
    return hashlib.sha256(f"vaultmem {value}".encode(errors="replace")).hexdigest()[:10]


def _replaced(text: str, secrets: Iterable[Secret], replacement: Callable[[str], str]) -> str:
    parts, position = [], 0
    for secret in secrets:
        parts += [text[position : secret.start], replacement(text[secret.start : secret.end])]
        position = secret.end
    return "".join([*parts, text[position:]])


def without(text: str, secrets: list[Secret]) -> str:
    return _replaced(text, secrets, lambda _: MASK)


def blanked(text: str, allowed: Collection[str] = ()) -> str:
    """Blank each character of every credential that is not allowed. Offsets stay, so any slice is safe to show."""
    hidden = (secret for secret in find(text) if secret.fingerprint not in allowed)
    return _replaced(text, hidden, lambda value: re.sub(r"\S", BLANK, value))


def masked(text: str) -> str:
    """Redact credentials, and any password or token in a URL, for use in a message."""
    return _URL_CREDENTIALS.sub(lambda match: f"{match[1] or ''}***", without(text, find(text)))
