"""Obsidian's inline syntax, as rules for markdown-it."""

import re
from collections.abc import Callable

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

from vaultmem.text import fields
from vaultmem.text.links import TAG

Emit = Callable[[StateInline, re.Match[str]], None]

_WIKILINK = r"!?\[\[(?=[^\[\]\n]*[^\s\[\]])[^\[\]\n]{1,1000}\]\]"
_URL = re.compile(r"://(?:[^\s<>\\`\"\[\]()\u3000-\u303f\uff00-\uff20]|\([^\s()<>\\`]*\))+(?<![.,;:!?'*_~])")


def _rule(pattern: str, emit: Emit) -> Callable[[StateInline, bool], bool]:
    compiled = re.compile(pattern)

    def rule(state: StateInline, silent: bool) -> bool:
        if not (found := compiled.match(state.src, state.pos, state.posMax)):
            return False
        if not silent:
            emit(state, found)
        state.pos = found.end()
        return True

    return rule


def _token(kind: str) -> Emit:
    def emit(state: StateInline, found: re.Match[str]) -> None:
        token = state.push(kind, "", 0)
        token.content, token.meta = found[0], {"in_link": state.linkLevel > 0, **found.groupdict()}

    return emit


def _highlight(state: StateInline, found: re.Match[str]) -> None:
    end, (state.pos, state.posMax) = state.posMax, found.span("inner")
    state.push("mark_open", "mark", 1)
    state.md.inline.tokenize(state)
    state.push("mark_close", "mark", -1)
    state.posMax = end


def _bare_url(state: StateInline, silent: bool) -> bool:
    """The parser stops at the colon, so the scheme is in its pending text by then."""
    found = None if silent or state.linkLevel else _URL.match(state.src, state.pos, state.posMax)
    if not (found and (scheme := re.search(r"(?i)(?<![a-z])https?\Z", state.pending[-6:]))):
        return False
    state.pending = state.pending[: -len(scheme[0])]
    state.push("bare_url", "", 0).content = scheme[0] + found[0]
    state.pos = found.end()
    return True


def links(md: MarkdownIt) -> None:
    md.inline.ruler.before("link", "wikilink", _rule(_WIKILINK, _token("wikilink")))
    md.inline.ruler.before("link", "bare_url", _bare_url)


def others(md: MarkdownIt) -> None:
    keys = "|".join(fields.KEYS)
    rules: dict[str, tuple[str, Emit]] = {
        "comment": (r"%%.{0,5000}?%%", lambda *_: None),
        "display_math": (r"\$\$(?P<tex>(?:\\.|[^$\\]){1,10000})\$\$", _token("display_math")),
        "math": (r"\$(?!\s)(?P<tex>(?:\\.|[^$\\`\n]){1,2000})(?<!\s)\$(?!\d)", _token("math")),
        "mark": (r"==(?![\s=])(?P<inner>(?:`[^`\n]{0,500}`|[^`\n]){1,2000}?)(?<!\s)==", _highlight),
        "field": (rf"\[(?P<key>{keys}):: ?(?P<value>{_WIKILINK}|[^\[\]\n]{{0,600}})\]", _token("field")),
        "block_id": (r"(?<!\S)\^[A-Za-z0-9-]+(?= *(?:\n|\Z))", _token("block_id")),
        "tag": (rf"(?!#\d+(?![\w/-])){TAG}", _token("tag")),
        "footnote": (r"\[\^(?P<label>[^\s\[\]]{1,200})\](?!\()", _token("footnote")),
        # Release 0.1 stored `__init__.py` unescaped, and nobody means bold by it.
        "dunder": (r"__[a-z]\w{0,40}?__(?=\.\w|\()", _token("text")),
    }
    for name, (pattern, emit) in rules.items():
        md.inline.ruler.before("emphasis", name, _rule(pattern, emit))
