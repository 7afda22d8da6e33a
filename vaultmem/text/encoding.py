"""Bytes to text and back.

Everything above this module sees text with LF line ends. `Source.encode` puts the file's own
encoding, byte-order mark and line ends back, so untouched lines keep their bytes.
"""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher

from vaultmem.base import charsets
from vaultmem.base.charsets import normalise as normalise
from vaultmem.base.charsets import text_of as text_of
from vaultmem.base.regex import lazy
from vaultmem.errors import InvalidInputError

REV_LENGTH = 12

_LINE = lazy(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
# How other code pages look when read as cp1252: long runs of accents, unassigned bytes, Turkish ğ ş, Polish ł ą ż.
_NOT_WESTERN = lazy(r"[^\x00-\x7f]{4}|[\udc80-\udcff]|[ðþýÐÞÝ]|[a-z][³¹¿¾][a-z]")


def blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest()


def rev_of(data: bytes) -> str:
    return blob_id(data)[:REV_LENGTH]


def is_utf8(data: bytes) -> bool:
    """True if the data is strictly valid UTF-8."""
    return data.isascii() or data.decode(errors="replace").encode() == data


def split_lines(text: str) -> list[str]:
    """Lines with their ends. Unlike `str.splitlines`, a form feed or U+2028 ends no line."""
    return _LINE.findall(text)


@dataclass(frozen=True)
class Decoded:
    text: str
    codec: str
    bom: bytes
    newline: str
    raw: str | None  # as saved, line ends included; None if decoding lost bytes

    @property
    def style(self) -> tuple[str, bytes, str]:
        return self.codec, self.bom, self.newline

    def encode(self, text: str) -> bytes:
        """Encode `text` the way this file was saved. A Western file becomes UTF-8 if cp1252 cannot hold the text."""
        if self.raw is None:
            raise InvalidInputError(
                f"The file is damaged {self.codec.upper()}, so changing it would lose text. "
                "Save it as UTF-8 in an editor first."
            )
        raw = self._with_own_line_ends(self.raw, text)
        with suppress(UnicodeEncodeError):
            data = self.bom + raw.encode(self.codec, "surrogateescape")
            if self.codec.startswith("utf") or "".join(set(text) - set(self.text)).isascii() or text_of(data) == text:
                return data
        # Converting would make a wrong guess permanent.
        if self.codec == "cp1252" and not _NOT_WESTERN.search(self.raw):
            return raw.encode()
        raise InvalidInputError(
            f"The file is in a legacy encoding (read as {self.codec}) that cannot hold the new text. "
            "Save it as UTF-8 in an editor first, or keep to ASCII."
        )

    def _with_own_line_ends(self, raw: str, text: str) -> str:
        uniform = text.replace("\n", self.newline)
        if self.text.replace("\n", self.newline) == raw:
            return uniform
        saved, old, new = split_lines(raw), split_lines(self.text), split_lines(text)
        lines = split_lines(uniform)
        for action, i, old_end, j, new_end in SequenceMatcher(None, old, new).get_opcodes():
            if action == "equal":
                lines[j:new_end] = saved[i:old_end]
            elif old_end - i == new_end - j:
                for number, before in enumerate(saved[i:old_end], j):
                    if new[number].endswith("\n") and (end := before[len(before.rstrip("\r\n")) :]):
                        lines[number] = new[number][:-1] + end
        mixed = "".join(lines)
        # A kept lone CR can fuse with the LF of a new blank line.
        return mixed if len(split_lines(mixed)) == len(new) else uniform


def decode(data: bytes) -> Decoded:
    """Decode a file, and record its encoding and line ends. Never raises."""
    exact, codec = charsets.decode_exactly(data)
    raw = exact.removeprefix("\ufeff")
    bom = "\ufeff".encode(codec) if len(raw) < len(exact) else b""
    is_whole = "\ufffd" not in exact or exact.encode(codec, "surrogateescape") == data
    return Decoded(charsets.readable(exact), codec, bom, _usual_newline(raw), raw if is_whole else None)


def _usual_newline(text: str) -> str:
    if "\r" not in text:
        return "\n"
    pairs = text.count("\r\n")
    counts = {"\n": text.count("\n") - pairs, "\r\n": pairs, "\r": text.count("\r") - pairs}
    return max(counts, key=counts.__getitem__)
