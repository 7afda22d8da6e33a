"""Render a page as HTML. Its content is untrusted, so the sanitiser runs last."""

import re
from collections.abc import Callable
from html import escape
from urllib.parse import quote, unquote

import nh3
import pyromark

from vaultmem.page import entries, names
from vaultmem.page.model import Page

Resolve = Callable[[str], str | None]  # a link's target to its file
IMAGES = {"png": "png", "jpg": "jpeg", "jpeg": "jpeg", "gif": "gif", "webp": "webp", "avif": "avif", "svg": "svg+xml"}

_OPTIONS = pyromark.Options
_MARKDOWN = pyromark.Markdown(
    options=_OPTIONS.ENABLE_TABLES
    | _OPTIONS.ENABLE_FOOTNOTES
    | _OPTIONS.ENABLE_STRIKETHROUGH
    | _OPTIONS.ENABLE_TASKLISTS
)
_TAGS = """a b blockquote br code dd del details div dl dt em h1 h2 h3 h4 h5 h6 hr i img kbd li mark ol p pre s small
    span strong sub summary sup table tbody td th thead tr u ul"""
_ATTRIBUTES = {
    "a": {"href"},
    "img": {"src", "alt"},
    "ol": {"start"},
    "blockquote": {"data-callout"},
    "details": {"open"},
}
_CLASSES = {
    "span": {"missing", "file", "field", "block-id", "box", "done", "blocked"},
    "p": {"callout-title"},
    "div": {"footnote-definition"},
}
_EXTERNAL = re.compile(r"(?:https?|mailto):", re.I)
_CALLOUT = re.compile(r"<blockquote>\n<p>\[!([\w-]{1,30})\][+-]? *(.*?)(\n|</p>)")
_CHECKBOX = re.compile(r'<input disabled="" type="checkbox"( checked="")?/>\n?|(?<=<li>)\[[!-]\] ')
_OUTSIDE_IMAGE = re.compile(r'<img src="((?:https?:)?//[^"]*)" alt="([^"]*)"[^>]*>', re.I)
_DECORATED = re.compile(
    rf"<code\b.*?(?:</code>|\Z)|<[^<>]*>|\[(?P<key>{'|'.join(entries.KEYS)}):: ?(?P<value>[^\[\]\n]{{0,600}})\]"
    r"|(?<= )(?P<id>\^[A-Za-z0-9-]+)(?=\n|</(?:li|p)>)|==(?P<marked>[^\s=<][^=<\n]{0,500})==|%%[^%<]*%%",
    re.S,
)


def page_url(path: str, heading: str = "") -> str:
    return f"/page/{quote(path)}" + (f"#{quote(heading)}" if heading else "")


def is_image(path: str) -> bool:
    return path.rpartition(".")[2].lower() in IMAGES


def to_html(page: Page, resolve: Resolve) -> str:
    own: set[str] = set()  # the URLs that we generated, which need no further check

    def address(target: str, decoded: Callable[[str], str] = str) -> str | None:
        name, _, heading = map(decoded, target.partition("#"))
        path = resolve(name.strip()) if name.strip() else page.path
        if not path or not (names.is_page(path) or is_image(path)):
            return None
        own.add(
            url := page_url(path, heading.rpartition("#")[2]) if names.is_page(path) else f"/api/files/{quote(path)}"
        )
        return url

    def checked_url(_: str, attribute: str, value: str) -> str | None:
        if attribute not in ("href", "src") or (attribute == "href" and _EXTERNAL.match(value)):
            return value
        url = value if value in own else address(value, unquote)
        return url if url and (attribute == "href" or url.startswith("/api/files/")) else None

    def wikilink(source: str) -> str:
        target, _, label = source.lstrip("!")[2:-2].replace("\\|", "|").partition("|")
        url, text = address(target), _literal(label or target.replace("#", " › ").strip(" ›"))
        if url and source.startswith("!") and url.startswith("/api/files/"):
            return f'<img src="{url}" alt="{_literal(target)}">'
        kind = "file" if resolve(target.partition("#")[0].strip()) else "missing"
        return f'<a href="{url}">{text}</a>' if url else f'<span class="{kind}">{text}</span>'

    parts, position = [], page.frontmatter.body_start
    for is_wiki, span in page.structure.links:
        if is_wiki and span.start >= position and (end := page.text.find("]]", span.end - 2)) >= 0:
            # The joiner keeps a line that holds only this tag from opening a block of raw HTML.
            parts += [page.text[position : span.start], "\u2060", wikilink(page.text[span.start : end + 2])]
            position = end + 2
    html = _decorated(_MARKDOWN.html("".join([*parts, page.text[position:]])).replace("\u2060<", "<"))
    return nh3.clean(
        html, tags=set(_TAGS.split()), attributes=_ATTRIBUTES, allowed_classes=_CLASSES, attribute_filter=checked_url
    )


def _literal(text: str) -> str:
    """Escape text for HTML that will still be parsed as Markdown."""
    return re.sub(r"[*_`\[\]|~\\]", lambda mark: f"&#{ord(mark[0])};", escape(text))


def _decorated(html: str) -> str:
    """Style callouts, checkboxes, fields and highlights, and drop comments. An external image becomes a link."""

    def callout(found: re.Match[str]) -> str:
        title = f'<p class="callout-title">{found[2] or found[1].capitalize()}</p>'
        return f'<blockquote data-callout="{found[1].lower()}">{title}' + ("<p>" if found[3] == "\n" else "")

    def box(found: re.Match[str]) -> str:
        return f'<span class="box {"done" if found[1] else "blocked" if found[0][0] == "[" else ""}"></span>'

    def inline(found: re.Match[str]) -> str:
        if found["key"]:
            return f'<span class="field"><small>{found["key"]}</small> {found["value"]}</span>'
        if found[0].startswith("%%"):
            return ""
        if found["id"]:
            return f'<span class="block-id">{found["id"]}</span>'
        return f"<mark>{found['marked']}</mark>" if found["marked"] else found[0]

    html = _OUTSIDE_IMAGE.sub(lambda found: f'<a href="{found[1]}">Image: {found[2] or found[1][:60]}</a>', html)
    return _DECORATED.sub(inline, _CHECKBOX.sub(box, _CALLOUT.sub(callout, html)))
