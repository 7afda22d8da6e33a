"""Wikilinks, Markdown links and tags, as Obsidian reads them."""

import re
from dataclasses import dataclass, replace
from urllib.parse import unquote

from vaultmem.base.regex import lazy
from vaultmem.text import markdown
from vaultmem.text.frontmatter import Frontmatter
from vaultmem.text.markdown import Span, Structure

# An inline image's data, with the brackets or quotes around it.
DATA_URI = lazy(
    r"""[(<"']{0,2}data:[\w/+.;=-]{0,100};base64,[\w+/=%-]{40,}(?:\n[A-Za-z0-9+/=]{60,})*[)>"']{0,2}""", re.A
)

_UNQUOTED = lazy(r"""(?<!\S)#.*|\[\[(?![\["']|[\d.\s-]*,[\d.,\s-]*\])[^\[\]\n]+\]\]""")
_WIKI = lazy(r"!?\[\[ *([^\n|#]*?) *(?:#|\\?\||\]\])")
_DESTINATION = lazy(r"""\]\(\s*(?:<([^>\n]*)>|((?:\\.|[^\s()\\]|\([^\s()]*\))*))(?:\s+["'(].*["')])?\s*\)\Z""", re.S)
_DEFINITION = lazy(r"^ {0,3}\[[^\]^\n][^\]\n]*\]:[ \t]*(?:<([^>\n]+)>|(\S+))(?=[ \t]*$|[ \t]+[\"'(])", re.M)
_EXTERNAL = lazy(r"[a-zA-Z][a-zA-Z0-9+.-]*:|//")
TAG = r"(?<!\S)#((?:[\w/-]|[^\x00-\x7f\s\u2000-\u200c\u200e-\u206f\u3000-\u303f\uff00-\uff20])+)"
_TAG = lazy(TAG)


@dataclass(frozen=True)
class Link:
    """A link to a file in the vault. `span` is the target as written, without heading or label."""

    target: str
    span: Span
    wiki: bool
    angled: bool = False  # [label](<target>)
    yaml_quote: str = ""  # the quote mark of the frontmatter value that holds it


def body_links(text: str, start: int, structure: Structure) -> list[Link]:
    links = [_wiki(text, span) if wiki else _inline(text, span) for wiki, span in structure.links]
    if "]:" in text:
        prose = markdown.blank_out(text, structure.literal)
        links += [_destination(match) for match in _DEFINITION.finditer(prose, start)]
    return sorted((link for link in links if link and link.target), key=lambda link: link.span)


def frontmatter_links(text: str, block: Frontmatter) -> list[Link]:
    links, scanned = [], []
    for entry in block.entries:
        for node in entry.node.scalars():
            if "[[" not in node.text and "](" not in node.text:
                continue
            source = text[node.start : node.end]
            scanned.append(Span(node.start, node.end))
            for link in body_links(source, 0, markdown.scan(source)):
                target = link.target.replace("''", "'") if node.style == "'" else link.target
                span = Span(node.start + link.span.start, node.start + link.span.end)
                links.append(replace(link, target=target, span=span, yaml_quote=node.style))
    return sorted(links + _unquoted_links(text, block, scanned), key=lambda link: link.span)


def _unquoted_links(text: str, block: Frontmatter, scanned: list[Span]) -> list[Link]:
    """Find links such as `up: [[Page]]`, which YAML reads as nested lists. Comments and real lists are skipped."""
    if block.past_limit or text.find("[[", block.start, block.end) < 0:
        return []
    found = _UNQUOTED.finditer(markdown.blank_out(text[: block.end], scanned), block.start)
    links = (_wiki(text, Span(*match.span())) for match in found if match[0].startswith("["))
    return [link for link in links if link and link.target]


def _wiki(text: str, span: Span) -> Link | None:
    match = _WIKI.match(text, span.start, span.end + 1)
    return Link(match[1], Span(*match.span(1)), wiki=True) if match else None


def _inline(text: str, span: Span) -> Link | None:
    match = _DESTINATION.search(text, span.start, span.end)
    return _destination(match) if match else None


def _destination(match: re.Match[str]) -> Link | None:
    group = 1 if match[1] is not None else 2
    written = match[group].partition("#")[0]
    if _EXTERNAL.match(written):
        return None
    target = unquote(re.sub(r"\\([^\w\s])", r"\1", written))
    start = match.start(group)
    return Link(target, Span(start, start + len(written)), wiki=False, angled=group == 1)


def spell_target(link: Link, target: str) -> str:
    """Escape `target` so that it can replace `link`'s target."""
    if not link.wiki:
        unsafe = r"[%#<>]" if link.angled else r"[%#<> ()]"
        target = re.sub(unsafe, lambda match: f"%{ord(match[0]):02X}", target)
    return target.replace("'", "''") if link.yaml_quote == "'" else target


def inline_tags(prose: str) -> list[str]:
    """The tags in text whose code and links are blanked out."""
    return [tag for tag in _TAG.findall(prose) if not tag.isdigit()]
