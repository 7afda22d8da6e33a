"""Put text on one line."""

from vaultmem.base.regex import lazy

CODE = r"(?P<code>(?<![`\\])(?P<ticks>`++).+?(?<!`)(?P=ticks)(?!`))"
CODE_SPAN = lazy(CODE)
_CONTROL = lazy(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]")
_SPACES = lazy(rf"{CODE}|\s+")


def one_line(text: str) -> str:
    """Return the text with single spaces and no control characters. A code span keeps its spaces and tabs."""
    if "`" not in text:
        return " ".join(_CONTROL.sub(" ", text).split())
    line = _CONTROL.sub(" ", " ".join(part.strip() for part in text.splitlines()))
    return _SPACES.sub(lambda found: found["code"] or " ", line).strip()


def code_spans(text: str) -> list[str]:
    return [found["code"] for found in CODE_SPAN.finditer(text)] if "`" in text else []
