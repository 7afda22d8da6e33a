"""What reads as a program's error message, in its output or where a memory quotes it."""

from vaultmem.base.regex import lazy

ERROR = lazy(
    r"(?ai)err(?:or|no|!)|exception|fail|fatal|panic|abort|can(?:not|'t| not)|could ?n.?t|unable|denied|refused|reject"
    r"|invalid|illegal|expected|undefined|unknown|unresolved|unsupported|unrecogni|missing|no such|timed? ?out|exceed"
    r"|\b(?:not|must|required?s?|already|violat\w+|mismatch|conflicts?|fault|killed|too (?:many|long|large))\b|n't\b"
    r"|warning|deprecat|unused|should|could be"
    r"|错误|失败|エラー|失敗"
)
_QUOTE = lazy(r"`([^`\n]+)`|[\"“]([^\"“”\n]+)[\"”]")
_SHORTEST, _LONGEST = 12, 300
_LIKE_CODE = lazy(r"(?:^|\s)--?[a-z][\w-]* |^\S+\(.*\)$|^(?:raise|throw|return|if|import \S+$)\b| = |&&")


def quotes_in(text: str) -> list[str]:
    """Return what the text has in backticks or quotation marks, if that is several words."""
    quotes = (quote for pair in _QUOTE.findall(text) for quote in pair if _SHORTEST <= len(quote) <= _LONGEST)
    return [quote for quote in quotes if " " in quote.strip() or not quote.isascii()]


def quoted_in(text: str) -> list[str]:
    """Return the error messages that the text quotes."""
    return [
        quote for quote in quotes_in(text) if ERROR.search(quote) and (": " in quote or not _LIKE_CODE.search(quote))
    ]
