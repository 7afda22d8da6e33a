"""Find a note such as "[the rest is unchanged]" that a model wrote in place of a page's text."""

import re
from collections import Counter
from collections.abc import Container
from itertools import islice

from vaultmem.base.regex import lazy

_LONGEST = 200  # characters
_SMALL_LOSS = 80  # characters
_MAX_NOTES = 20  # that are checked

_DOTS = r"(?:\.{3,}|\. \. \.|…+|⋯|⋮)"
_ELLIPSIS = lazy(_DOTS)
# That the text is as it was, or was left out.
_KEPT = lazy(
    r"\b(?:un(?:changed|modified|touched|altered|edited)|not (?:been )?(?:changed|modified|shown|repeated)"
    r"|(?:no|without) (?:\w+ )?(?:changes?|edits|modifications)|the same|same as|^same$|identical|intact|ditto"
    r"|as[ -](?:before|is|above|previously|it (?:was|is)|they (?:were|are)|in the (?:original|previous version))"
    r"|omitted|elided|truncated|snip(?:ped)?"
    r"|abridged|skipped|for brevity|cut short|continue[sd]|preserved|retained|kept|keep (?:all |the )*(?:existing|rest)"
    r"|(?:goes|go|remains?|stays?) here|see (?:the )?(?:original|previous version)|and so on|etc"
    r"|unverändert|wie (?:bisher|zuvor|gehabt)|inchangée?s?|sin cambios|inalterado|sem alterações|invariato"
    r"|без изменений)\b|不变|不變|未改动|未修改|省略|同上|^略$|変更なし|以下同じ|同じ$|以下略|중략|생략|변경 없음",
    re.I,
)
# Which text is meant.
_REST = lazy(
    r"\b(?:rest|remainder|remaining|everything|others?|existing|previous|prior|earlier|original|above|below|more"
    r"|following|subsequent|(?:lines|steps|sections|items|rows) \d+|reste|resto|остальн\w+)\b"
    r"|其余|其餘|其他|以下|以上|原有|残り|나머지",
    re.I,
)
# Words that say nothing about a page's subject.
_FILLER = lazy(
    r"\b(?:the|this|that|these|of|is|are|was|were|has|have|been|and|to|in|from|for|with|as|all|else|here|it|its|left"
    r"|remains?|stays?|follows?|exactly|completely|entirely|will|be|should|note|insert|before|after|point|through"
    r"|(?:file|page|document|doc|note|text|content|section|line|step|item|entry|row|paragraph|part|fact|list|table"
    r"|body|code|chapter|detail|version|heading|bullet|procedure)s?|entries|frontmatter|\d+"
    r"|der|bleibt|le|du|est|el|del|documento|o|il)\b|内容|內容|部分|保持|[均都的はの]",
    re.I,
)
_NOT_A_NOTE = lazy(r"`[^`]+`|\[\[.*?\]\]|\[[^\]]*\]\([^)]*\)|\"[^\"]+\"|“[^”]+”")  # code, links and quotations
_LINE_START = lazy(r"\A(?:\s*(?:>|(?:[-*+]|\d+[.)])(?=\s)(?: \[.\])?))*")
_ENCLOSED = lazy(r"<!--.*?-->|%%.*?%%|/\*.*?\*/|\[[^\[\]]*\]|<[^<>]*>|\{[^{}]*\}|【.*?】|[(（][^()（）]*[)）]")
_COMMENT = lazy(rf"(?:<!--|%%|/\*|//|--\s|;|(?:#+\s*)?{_DOTS})")
_MARK = lazy(rf"[\[(<{{【（%/;]|--|{_DOTS}")  # what every comment, bracket or ellipsis has
_TRAILING = lazy(rf"(?:{_DOTS}|\s//|\s#\s).*")
_TEMPLATE_SLOT = lazy(r"[$]?[{<\[]+ ?(?:existing|original|previous|rest[ _-]of)[ _-]\w+ ?[}>\]]+", re.I)
_PART = lazy(r"\b(?:sections?|contents?|paragraphs?|chapters?)\b", re.I)
_ENDS_AS_KEPT = lazy(r"\b(?:un(?:changed|modified|touched)|the same|as before)\Z", re.I)
_WORD = lazy(r"[a-zA-Z0-9]+|\w")


def find(before: str, after: str) -> str | None:
    """Return a placeholder that is new in `after` and replaces text of `before`, or None."""
    old, new = _lines(before), _lines(after)
    gone, added = Counter(old) - Counter(new), Counter(new) - Counter(old)
    found = ((line, note) for line in (added if gone else ()) if (note := _placeholder_in(line)))
    notes = {line: note for line, note in islice(found, _MAX_NOTES) if after.count(note) > before.count(note)}
    if not notes:
        return None
    if sum(map(len, old)) - sum(len(line.replace(notes.get(line, ""), "")) for line in new) >= _SMALL_LOSS:
        return next(iter(notes.values()))
    removed_at = _runs(old, gone)
    for place, lines in _runs(new, added).items():
        if note := next((notes[line] for line in lines if line in notes), None):
            removed = words(" ".join(removed_at.get(place, [])))
            lost = (removed - words(" ".join(lines).replace(note, ""))).total()
            if lost > min(removed.total() // 2, 4):  # more than a few corrected words
                return note
    return None


def _runs(lines: list[str], changed: Container[str]) -> dict[str, list[str]]:
    """The changed lines, by the unchanged line that they follow."""
    runs: dict[str, list[str]] = {}
    place = ""
    for line in lines:
        if line in changed:
            runs.setdefault(place, []).append(line)
        else:
            place = line
    return runs


def words(text: str) -> Counter[str]:
    """How often each word occurs. A letter outside ASCII counts as a word, since CJK text has no spaces."""
    return Counter(_WORD.findall(text))


def _lines(text: str) -> list[str]:
    return [stripped for line in text.split("\n") if (stripped := line.strip())]


def _placeholder_in(line: str) -> str | None:
    """The line, or the part of it, that is a placeholder."""
    if not (_MARK.search(line) or (len(line) <= _LONGEST and _KEPT.search(line.replace("_", " ")))):
        return None
    if _TEMPLATE_SLOT.fullmatch(line):
        return line
    text = _LINE_START.sub("", line).strip("*_| \t")
    if len(text) <= _LONGEST and not _NOT_A_NOTE.search(text) and _is_placeholder_line(text):
        return line
    edges = _NOT_A_NOTE.sub("", text if len(text) <= 2 * _LONGEST else f"{text[:_LONGEST]}\n{text[-_LONGEST:]}")
    for note in (*_ENCLOSED.findall(edges), *_TRAILING.findall(edges)):
        kept, rest = _KEPT.search(note), _REST.search(note)
        has_dots = _ELLIPSIS.search(note)
        if _is_only_about_text(note) and ((kept and (rest or has_dots or text[0] == "#")) or (rest and has_dots)):
            return str(note)
        if kept and rest and note[0] in "[<%/":
            return str(note)
    return None


def _is_placeholder_line(text: str) -> bool:
    """True if the whole line is a placeholder. A comment or bracketed line needs less evidence than prose."""
    has_dots = bool(_ELLIPSIS.search(text))
    if not re.search(r"[^\W_]", text):
        return has_dots
    inner = re.sub(r"\A\W+|\W+\Z", "", text)
    kept, rest = bool(_KEPT.search(inner)), bool(_REST.search(inner))
    is_enclosed = bool(_ENCLOSED.fullmatch(text))
    is_set_off = bool(_COMMENT.match(text)) or (is_enclosed and (has_dots or text[0] not in "(（"))
    if _is_only_about_text(inner):
        if text[0] == "#" and not has_dots:  # a heading, or a comment in code
            return kept and rest
        return kept or (rest and (is_set_off or is_enclosed or has_dots))
    if is_set_off:
        return kept or (rest and has_dots) or inner.casefold().startswith("rest of")
    if _ENDS_AS_KEPT.search(inner) and (is_enclosed or _PART.search(inner)):
        return True
    return kept and rest and (is_enclosed or has_dots or text.startswith("# "))


def _is_only_about_text(text: str) -> bool:
    return not re.search(r"[^\W_]", _FILLER.sub("", _REST.sub("", _KEPT.sub("", text))))
