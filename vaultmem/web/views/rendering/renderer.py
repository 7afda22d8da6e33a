"""The HTML for each token that is not plain CommonMark. markdown-it calls the method that has the token's name."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from html import escape
from typing import Any, NamedTuple
from urllib.parse import quote

import nh3
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from vaultmem.text import names
from vaultmem.web.views.rendering import raw_html, targets
from vaultmem.web.views.rendering.targets import Target, Targets, link_tag, tag

Tokens = Sequence[Token]

_ATTRIBUTES = {"*": {*raw_html.KEPT, "class"}, "a": {"href"}, "img": {"src"}}

_MAX_HIGHLIGHTED = 30_000  # characters; some lexers are slow
_FORMATTER = HtmlFormatter(nowrap=True, classprefix="t-")


class Context(NamedTuple):
    path: str
    targets: Targets
    embed: Callable[[Target], str | None] = lambda _: None

    def find(self, written: object, *, is_url: bool = True) -> Target:
        return self.targets.find(self.path, str(written), is_url=is_url)


def sanitised(html: str) -> str:
    """The rules let nothing harmful through. This is the second line of defence, and it balances the tags."""

    def checked(_: str, attribute: str, value: str) -> str | None:
        is_own = value.startswith(targets.FILES_URL) or targets.INLINE_IMAGE.match(value)
        return value if attribute != "src" or is_own else None

    return nh3.clean(
        html,
        tags=raw_html.TAGS,
        attributes=_ATTRIBUTES,
        generic_attribute_prefixes={"data-"},
        url_schemes={"http", "https", "mailto", "data"},
        attribute_filter=checked,
    )


def _wikilink(source: str, context: Context, *, in_link: bool = False) -> str:
    written, _, label = source.lstrip("!")[2:-2].replace("\\|", "|").partition("|")
    target = context.find(written, is_url=False)
    if source.startswith("!") and targets.is_image(target.path or written):
        return targets.image(target, label, in_link=in_link)
    text = escape(label.strip() or written.replace("#", " › ").strip(" ›") or written)
    link = f"{tag('span', {'title': written})}{text}</span>" if in_link else f"{link_tag(target)}{text}</a>"
    is_embed = source.startswith("!") and names.is_page(target.path or "") and not in_link
    inner = context.embed(target) if is_embed else None
    return link if inner is None else f'<div class="embed"><p class="embed-title">{link}</p>\n{inner}</div>'


def _is_in_link(tokens: Tokens, at: int) -> bool:
    last = next((token for token in reversed(tokens[max(at - 50, 0) : at]) if token.tag == "a"), None)
    return bool(last and last.nesting >= 0 and not last.meta.get("is_end"))


class Renderer(RendererHTML):
    def link_open(self, tokens: Tokens, idx: int, options: Any, env: Any) -> str:
        title = tokens[idx].attrGet("title")
        return link_tag(env["context"].find(tokens[idx].attrGet("href")), str(title) if title else None)

    def image(self, tokens: Tokens, idx: int, options: Any, env: Any) -> str:
        token, title = tokens[idx], tokens[idx].attrGet("title")
        target = env["context"].find(token.attrGet("src"))
        return targets.image(
            target, token.content, in_link=_is_in_link(tokens, idx), title=(title and str(title)) or None
        )

    def wikilink(self, tokens: Tokens, idx: int, options: Any, env: Any) -> str:
        return _wikilink(tokens[idx].content, env["context"], in_link=tokens[idx].meta["in_link"])

    def bare_url(self, tokens: Tokens, idx: int, options: Any, env: Any) -> str:
        return f"{tag('a', {'href': tokens[idx].content})}{escape(tokens[idx].content)}</a>"

    def element(self, tokens: Tokens, idx: int, options: Any, env: Any) -> str:
        token = tokens[idx]
        given = {key: str(value) for key, value in token.attrs.items()}
        if token.meta["is_end"]:
            return f"</{token.tag}>"
        if token.tag == "a":
            return link_tag(env["context"].find(given.get("href", "")), given.get("title"))
        if token.tag != "img":
            return tag(token.tag, {**given})
        size = "x".join(given[key] for key in ("width", "height") if given.get(key, "").isdigit() and "width" in given)
        label, target = given.get("alt", "") + (size and f"|{size}"), env["context"].find(given.get("src", ""))
        return targets.image(target, label, in_link=_is_in_link(tokens, idx), title=given.get("title"))

    def comment(self, tokens: Tokens, idx: int, options: Any, env: Any) -> str:
        return ""

    def fence(self, tokens: Tokens, idx: int, options: Any, env: Any) -> str:
        token = tokens[idx]
        return _code_block(token.info.strip(), token.content, str(token.attrGet("data-line")))

    def math(self, tokens: Tokens, idx: int, options: Any, env: Any) -> str:
        return f'<span class="math">{escape(tokens[idx].meta["tex"])}</span>'

    def display_math(self, tokens: Tokens, idx: int, options: Any, env: Any) -> str:
        return f'<span class="math display">{escape(tokens[idx].meta["tex"])}</span>\n'

    def field(self, tokens: Tokens, idx: int, options: Any, env: Any) -> str:
        key, value = tokens[idx].meta["key"], tokens[idx].meta["value"]
        shown = _wikilink(value, env["context"]) if value.startswith("[[") else escape(value)
        return f'<span class="field"><small>{key}</small> {shown}</span>'

    def block_id(self, tokens: Tokens, idx: int, options: Any, env: Any) -> str:
        return f'<span class="block-id">{tokens[idx].content}</span>'

    def tag(self, tokens: Tokens, idx: int, options: Any, env: Any) -> str:
        name = tokens[idx].content
        link = f'<a class="hashtag" href="/?tag={quote(name[1:])}">{escape(name)}</a>'
        return escape(name) if tokens[idx].meta["in_link"] else link

    def footnote(self, tokens: Tokens, idx: int, options: Any, env: Any) -> str:
        label = tokens[idx].meta["label"]
        return f"<sup>{link_tag(env['context'].find(f'#[^{label}]', is_url=False))}{escape(label)}</a></sup>"

    def footnote_reference_open(self, tokens: Tokens, idx: int, options: Any, env: Any) -> str:
        label = tokens[idx].meta["label"]
        return (
            f"{tag('div', {'class': 'footnote-definition', 'data-footnote': label})}<sup>{escape(label)}</sup>\n<div>"
        )

    def footnote_reference_close(self, tokens: Tokens, idx: int, options: Any, env: Any) -> str:
        return "</div></div>\n"

    def definition(self, tokens: Tokens, idx: int, options: Any, env: Any) -> str:
        return f'<p class="definition">{escape(tokens[idx].content)}</p>\n'


# A fenced block of code, highlighted by Pygments. The browser draws a Mermaid block.


def _code_block(info: str, code: str, line: str | None) -> str:
    language, html = "".join(info.lower().split()[:1]), escape(code)
    with suppress(ClassNotFound):
        if language and len(code) <= _MAX_HIGHLIGHTED:
            html = highlight(code, get_lexer_by_name(language, stripnl=False), _FORMATTER)
    label = info and f'<small class="language">{escape(info)}</small>\n'
    opening = tag("div", {"class": "code mermaid" if language == "mermaid" else "code", "data-line": line})
    return f"{opening}{label}<pre><code>{html}</code></pre></div>\n"
