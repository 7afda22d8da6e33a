"""A fenced block of code, highlighted by Pygments. The browser draws a Mermaid block."""

from contextlib import suppress
from html import escape

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from vaultmem.web.views.rendering.targets import tag

_MAX_HIGHLIGHTED = 30_000  # characters; some lexers are slow
_FORMATTER = HtmlFormatter(nowrap=True, classprefix="t-")


def block(info: str, code: str, line: str | None) -> str:
    language, html = "".join(info.lower().split()[:1]), escape(code)
    with suppress(ClassNotFound):
        if language and len(code) <= _MAX_HIGHLIGHTED:
            html = highlight(code, get_lexer_by_name(language, stripnl=False), _FORMATTER)
    label = info and f'<small class="language">{escape(info)}</small>\n'
    opening = tag("div", {"class": "code mermaid" if language == "mermaid" else "code", "data-line": line})
    return f"{opening}{label}<pre><code>{html}</code></pre></div>\n"
