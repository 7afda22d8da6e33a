"""The short hash that vaults store in code stamps. It may never change."""

import zlib

_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"


def short_hash(text: str, length: int) -> str:
    """Return a non-cryptographic hash of up to six letters and digits."""
    number = zlib.crc32(text.encode("utf-8", "surrogatepass"))
    return "".join(_DIGITS[number // 36**place % 36] for place in range(length))
