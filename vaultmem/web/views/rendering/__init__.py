"""Render a page as HTML, as Obsidian would, and drop no word: markup that is not allowed is shown as text."""

from vaultmem.web.views.rendering.body import to_html
from vaultmem.web.views.rendering.properties import properties_html
from vaultmem.web.views.rendering.targets import IMAGES, Targets, is_image

__all__ = ["IMAGES", "Targets", "is_image", "properties_html", "to_html"]
