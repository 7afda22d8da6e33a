"""The one rule by which an agent's line of text goes into a page, and comes out again.

Code spans and links stay Markdown. Whatever else Markdown or Obsidian would take for markup gets a backslash.
"""

import re

from vaultmem.base.lines import CODE
from vaultmem.base.regex import lazy
from vaultmem.text.fact_ids import id_for
from vaultmem.text.fields import BLOCK_ID, FIELD, KEY, project_in

_PUNCTUATION = r"[!-/:-@\[-`{-~]"
_WIKILINK = r"""(?<![\\\[\])!A-Za-z0-9_])\[\[(?![\s"']|\d+,)[^\[\]]+\]\]"""  # not df[["a"]] or [[ -f x ]]
_KEPT = rf"{CODE}|(?P<link>{_WIKILINK}|(?<=\]\()(?:https?://[^\s()<>\\]+|[^\s()<>\\]+\.md)(?=\)))"
# What would open a block, a comment or a field, or be taken for the id.
_OPENER = r"[#>+*-](?= |\Z)|#(?=#)|[-*_](?=[ *_-]*\Z)|`(?=``)|~(?=~~)|<|\[(?=.\]|!|[^\]]*\]:)"
_NUMBER = r"\A(?P<number>\d{1,9})"
_ALWAYS = (
    rf"\A(?:{_OPENER}|>)|{_NUMBER}(?P<mark>[.)])(?= |\Z)|\\(?={_PUNCTUATION})|<(?=[A-Za-z/!?]|[^\s<>@]+@)|&(?=#?\w+;)"
    rf"|\[(?={KEY}|\^|\[)|(?<=\])\((?!https?://[^\s()<>\\]+\)|[^\s()<>\\]+\.md\))|\^(?=\[|[A-Za-z0-9-]+\Z)|%(?=%)"
)
# Each mark that is markup only in a pair: what shows that the text has a pair, and the runs that then need escapes.
_PAIRED = (
    (r"\*[^\s*].*?(?<=[^\s*])\*", r"(?<![\s*])\*+|\*++(?!\s)"),
    (r"(?<![^\W_])_[^\s_].*?(?<=[^\s_])_++(?![^\W_])", r"(?<!\w)_+|_++(?!\w)"),
    (r"\$.*?\$", r"\$"),
    (r"~~.*?~~", r"~~+"),
    (r"==\S.*?(?<=\S)==|====", r"==+"),
)
_ESCAPE = lazy(rf"\\(?P<escaped>{_PUNCTUATION})|{_KEPT}")
# Release 0.1 escaped only these, and left every other backslash as it was given.
_FEWER = (
    rf"\[(?={KEY})|<(?=!--|(?i:script|style|pre|textarea)\b)|%(?=\\?%)|\$(?=\\?\$)|\[(?=\\?\[(?![^\[\]]+\]\]))"
    r"|\^(?=[A-Za-z0-9-]+\Z)"
)
_EARLIER_ESCAPE = lazy(rf"{CODE}|\A\\(?={_OPENER})|{_NUMBER}\\(?=[.)](?: |\Z))|\\(?={_FEWER})")
_MARKER = lazy(r"[ \t]*(?:(?:[-*+]|\d{1,9}[.)]) +(?:\[.\] )?)?")
_LONGEST_LINE = 5000  # no stored line is longer


def escape(text: str) -> str:
    outside = re.sub(_KEPT, "·", text)
    runs = [run for pair, run in _PAIRED if re.search(pair, outside)] + ["`"] * (text.count("`") > 1)

    def escaped(found: re.Match[str]) -> str:
        if found["number"]:
            return f"{found['number']}\\{found['mark']}"
        return found["code"] or found["link"] or "".join(f"\\{mark}" for mark in found[0])

    return re.sub("|".join([_KEPT, *runs, _ALWAYS]), escaped, text)


def unescape(text: str, entry_id: str = "", project: str = "") -> str:
    """Return the text that `escape` made this of. If it made none, a backslash is the writer's own, as in a regex."""
    if "\\" not in text or len(text) > _LONGEST_LINE:
        return text
    box = text[:4] if re.match(r"\[.\] ", text) else ""
    given = _ESCAPE.sub(lambda found: found["escaped"] or found[0], words := text[len(box) :])
    if given == words:
        return text
    earlier = _EARLIER_ESCAPE.sub(lambda found: found["code"] or found["number"] or "", text)
    # Where both readings are possible, a fact's id tells which was given.
    return box + given if escape(given) == words and id_for(earlier, project) != entry_id else earlier


def as_given(lines: str) -> str:
    """Unescape each line that is an entry or a summary. Its marker, fields and id stay."""

    def given(line: re.Match[str]) -> str:
        marker, words, suffix = _parts(line[0])
        return marker + unescape(words, suffix.rpartition("^")[2].strip(), project_in(suffix)) + suffix

    return re.sub(r"(?m)^.*\\.*", given, lines) if "\\" in lines else lines


def as_stored(line: str) -> str:
    marker, words, suffix = _parts(line)
    return marker + escape(words) + suffix


def _parts(line: str) -> tuple[str, str, str]:
    """Split a line into its list marker, its words, and its fields and id."""
    start = marker.end() if (marker := _MARKER.match(line)) else 0
    suffixes = [*(found for found in FIELD.finditer(line, start) if found["key"]), *BLOCK_ID.finditer(line, start)]
    end = min((found.start() for found in suffixes), default=len(line))
    return line[:start], line[start:end], line[end:]
