"""Where a page's links and images lead. Nothing is loaded from another site."""

import re
from collections.abc import Callable
from html import escape
from typing import NamedTuple
from urllib.parse import quote, unquote

from vaultmem.text import names
from vaultmem.text.model import Page

IMAGES = {"png": "png", "jpg": "jpeg", "jpeg": "jpeg", "gif": "gif", "webp": "webp", "avif": "avif", "svg": "svg+xml"}
INLINE_IMAGE = re.compile(r"data:image/(?:png|jpeg|gif|webp|avif|svg\+xml)[;,]", re.I)
FILES_URL = "/api/files/"

_EXTERNAL = re.compile(r"(?:https?|mailto):|//", re.I)
_SIZE = re.compile(r"(?:^|\|)\s*(\d{1,4})(?:x(\d{1,4}))?\s*\Z")


def is_image(path: str) -> bool:
    return path.rpartition(".")[2].lower() in IMAGES


def is_allowed(url: str) -> bool:
    """Whether the URL is a web or mail address, an inline image, or a path."""
    return bool(_EXTERNAL.match(url) or INLINE_IMAGE.match(url) or not re.match(r"[^/#?]*:", url))


def tag(name: str, attributes: dict[str, str | None]) -> str:
    given = (f' {key}="{escape(value)}"' for key, value in attributes.items() if value is not None)
    return f"<{name}{''.join(given)}>"


class Target(NamedTuple):
    written: str
    path: str | None = None  # in the vault
    heading: str = ""
    url: str | None = None  # None if it is missing, or a file that is not served


class Targets(NamedTuple):
    resolve: Callable[[str, str], str | None]  # a page's path and a link's target, to its file
    load: Callable[[str], Page | None] = lambda _: None  # a page to embed
    prefix: str = ""  # the vault's, in an address

    def find(self, source: str, written: str, *, is_url: bool = False) -> Target:
        if is_url and _EXTERNAL.match(written):
            return Target(written, url=written)
        name, _, heading = (unquote(part) if is_url else part for part in written.partition("#"))
        path = self.resolve(source, name.strip()) if name.strip() else source
        address, url = quote(f"{self.prefix}{path}"), None
        if path and names.is_page(path):
            url = f"/page/{address}" + (heading and f"#{quote(heading)}")
        elif path and is_image(path):
            url = FILES_URL + address
        return Target(unquote(written) if is_url else written, path, heading, url)


def link_tag(target: Target, title: str | None = None) -> str:
    kind = None if target.url else "file" if target.path else "missing"
    hint = title or (None if target.url and not target.path else target.written)
    if title and not target.url:  # no address shows where it leads
        hint = f"{target.written} · {title}"
    return tag("a", {"href": target.url, "class": kind, "title": hint})


def image(target: Target, label: str, *, in_link: bool, title: str | None = None) -> str:
    """Return the image; or, for one that is missing or on another site, its name."""
    size = _SIZE.search(label)
    label = label[: size.start()] if size else label
    is_inline = INLINE_IMAGE.match(target.written)
    if is_inline or (target.path and is_image(target.path)):
        source, alt = target.written if is_inline else target.url, label or ("" if is_inline else target.written)
        width, height = size.groups() if size else (None, None)
        hint = title or (target.written if label and not is_inline else None)
        return tag("img", {"src": source, "alt": alt, "title": hint, "width": width, "height": height})
    is_outside = target.url and not target.path
    words = [label or target.written] if is_outside else [*dict.fromkeys(filter(None, [label, target.written]))]
    text = escape(f"Image: {' · '.join([*words, *filter(None, [title])])}")
    return f"{tag('span', {'title': target.written})}{text}</span>" if in_link else f"{link_tag(target)}{text}</a>"
