"""Which words of a page's source its HTML lacks. It shares no code with the renderer."""

import html
import re
from collections import Counter
from html.parser import HTMLParser
from urllib.parse import unquote

from vaultmem.text.model import Page
from vaultmem.web.views.rendering import Targets, properties_html, to_html

_COMMENTS = re.compile(r"%%.*?%%|<!--.*?-->", re.S)
_TAG_NAMES = "a b blockquote br center code del details div em font h[1-6] hr i img kbd li mark ol p pre s small span"
_TAG_NAMES += " strong sub summary sup table tbody td th thead tr u ul figure figcaption"
_SYNTAX = re.compile(
    rf"</?(?:{_TAG_NAMES.replace(' ', '|')})(?:\s+[\w-]+=(?:\"[^\"]*\"|'[^']*'|[^\s>]+)|\s+open)*\s*/?>"
    r"|&#?\w+;|^[\s>*+-]*(?:\d+[.)](?:\s|$))+|\[[xX]\]|\|\s*\d+(?:x\d+)?\s*\]|\[\d+\]\(",
    re.M | re.I,
)


class _Text(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.text, self.attributes = [], []
        self.feed(markup)
        self.close()

    def handle_data(self, data):
        self.text.append(data)

    def handle_starttag(self, tag, attrs):
        self.attributes += [value or "" for key, value in attrs if key not in ("class", "rel", "data-line")]


def text_of(markup):
    return "".join(_Text(markup).text)


def lost_words(path, source, word=r"[^\W_]+"):
    """An address, an image's description and a callout's kind may be in an attribute. Order is not checked."""
    page, targets = Page(path, source), Targets(lambda *_: None)
    shown = _Text(properties_html(page, targets) + to_html(page, targets))
    attributes = " ".join(shown.attributes)
    said = f"title {page.title} type {page.type} {''.join(shown.text)} {attributes}"
    said = f"{said} {' '.join(map(unquote, re.findall(r'[^ ]*%[^ ]*', said)))}".casefold()
    head, body = source[: page.frontmatter.body_start], source[page.frontmatter.body_start :]
    head = re.sub(r"(?m)(?:^|\s)#\s.*|^\s*#.*|\\(?:[ntr]|[uUx][0-9A-Fa-f]+)", " ", head)
    body = re.sub(r"\]\(([^)\n]*)\)", lambda link: f"]({unquote(html.unescape(link[1]))})", _COMMENTS.sub(" ", body))
    words = Counter(re.findall(word, f"{head} {_SYNTAX.sub(' ', body)}".casefold()))
    return [word for word, times in words.items() if said.count(word) < times]
