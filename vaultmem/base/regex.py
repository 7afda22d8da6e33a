"""Regular expressions that are compiled on first use. A class of CJK characters alone costs milliseconds."""

import re


class _Lazy:
    def __init__(self, pattern: str, flags: int) -> None:
        self._source = pattern, flags

    def __getattr__(self, name: str) -> object:
        setattr(self, name, value := getattr(re.compile(*self._source), name))
        return value


def lazy(pattern: str, flags: int = 0) -> re.Pattern[str]:
    return _Lazy(pattern, flags)  # type: ignore[return-value]


def by_script(pattern: str, ascii_pattern: str) -> re.Pattern[str]:
    """Return a lazy pattern that switches to the cheaper, equivalent `ascii_pattern` on ASCII text."""
    return _ByScript(lazy(pattern), lazy(ascii_pattern))  # type: ignore[return-value]


class _ByScript:
    def __init__(self, *patterns: re.Pattern[str]) -> None:
        self._patterns = patterns

    def __getattr__(self, name: str) -> object:
        return lambda text: getattr(self._patterns[text.isascii()], name)(text)
