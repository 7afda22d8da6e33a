"""A page's frontmatter as a list of properties. In a value, only links are markup."""

import re
from html import escape
from urllib.parse import quote

from vaultmem.text import code_stamps
from vaultmem.text.model import Page
from vaultmem.text.yamltree import Node
from vaultmem.web.views.rendering import syntax
from vaultmem.web.views.rendering.body import Parser
from vaultmem.web.views.rendering.renderer import Context, Renderer, sanitised
from vaultmem.web.views.rendering.targets import Targets

_LINKS = Parser("zero", renderer_cls=Renderer).enable("link").use(syntax.links)
_CUT = re.compile(r" +#\S.*")


def properties_html(page: Page, targets: Targets) -> str:
    """The title and the type are left out, since they stand above it."""
    block, context = page.frontmatter, Context(page.path, targets)
    if block.problem:
        source = code_stamps.LINE.sub("", page.text[block.start : block.end])
        return f'<p class="notice">Bad frontmatter, {escape(block.problem)}.</p><pre>{escape(source)}</pre>'

    def value(node: Node) -> str:
        source = page.text[node.start : node.end]
        if node.kind == "scalar" or re.fullmatch(r"\[\[[^\[\]]+\]\]|\{\{.*\}\}", source):  # YAML would nest these
            html: str = _LINKS.renderInline(node.text if node.kind == "scalar" else source, {"context": context})
            # YAML takes the end of `fixed in #12` for a comment, and its writer did not.
            return html + escape(cut[0] if (cut := _CUT.match(page.text, node.end)) else "")
        if node.kind == "map":
            return _list([(value(key), value(inner)) for key, inner in node.pairs])
        return "".join(f'<div class="value">{value(child)}</div>\n' for child in node.children)

    def tags(node: Node) -> str:
        names = (name.lstrip("#") for one in node.scalars() for name in re.split(r"[,\s]+", one.text) if name)
        links = " ".join(f'<a class="hashtag" href="/?tag={quote(name)}">#{escape(name)}</a>' for name in names)
        return links + "".join(escape(cut[0]) for one in node.scalars() if (cut := _CUT.match(page.text, one.end)))

    above = (("title", page.title.casefold()), ("type", page.type))
    rows = [
        (escape(entry.key.text) or value(entry.key), (tags if entry.name == "tags" else value)(entry.node))
        for entry in block.entries
        if (entry.name, entry.node.text.casefold()) not in above or "[[" in entry.node.text
    ]
    return sanitised(_list(rows)) if rows else ""


def _list(rows: list[tuple[str, str]]) -> str:
    return "<dl>" + "".join(f"<dt>{key}</dt>\n<dd>{value}</dd>\n" for key, value in rows) + "</dl>"
