"""Decode a text file of unknown encoding."""

_WIDE = ("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
# With more Latin code pages to choose from, chardet takes Western text for Central European.
_LEGACY = ("cp1252", "cp1251", "koi8-r", "cp1253", "gb18030", "big5hkscs", "cp932", "euc_jis_2004", "cp949")
_MIN_CONFIDENCE = 0.1  # below this, as for one short word, the guess is noise
_STRAY_BYTES = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)}


def text_of(data: bytes) -> str:
    """Decode to text with LF line ends and no byte-order mark. Never raises."""
    return readable(decode_exactly(data)[0])


def decode_exactly(data: bytes) -> tuple[str, str]:
    """Return the unnormalised text and its codec. An undecodable byte is kept as a surrogate."""
    codec = _codec_of(data)
    return data.decode(codec, "replace" if codec in _WIDE else "surrogateescape"), codec


def readable(exact: str) -> str:
    """Normalise text from `decode_exactly`: LF line ends, no byte-order mark and no surrogates."""
    try:
        exact.encode()
    except UnicodeEncodeError:
        exact = exact.translate(_STRAY_BYTES)
    return normalise(exact.removeprefix("\ufeff"))


def normalise(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _codec_of(data: bytes) -> str:
    is_utf8 = _is_utf8(data)
    if is_utf8 and b"\0" not in data:  # English in UTF-16 is valid UTF-8 too
        return "utf-8"
    import chardet  # slow to import

    guess = chardet.detect(
        data, include_encodings=_WIDE if is_utf8 else _WIDE + _LEGACY, no_match_encoding=None, compat_names=False
    )
    codec = guess["encoding"] if guess["confidence"] >= _MIN_CONFIDENCE else None
    if codec in ("utf-16", "utf-32"):  # saving needs the file's own byte order
        return f"{codec}-le" if data.startswith(b"\xff") else f"{codec}-be"
    if codec and data.decode(codec, "replace").encode(codec, "replace") == data:
        return codec
    return "utf-8" if is_utf8 else "cp1252"  # both round-trip every byte


def _is_utf8(data: bytes) -> bool:
    """True for UTF-8 with at most a few damaged bytes, which chardet would take for another encoding."""
    text = data.decode("utf-8", "ignore")
    damaged = len(data) - len(text.encode())
    return not damaged or text.startswith("\ufeff") or damaged <= len(text) - len(text.encode("ascii", "ignore"))
