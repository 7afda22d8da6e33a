"""What an importer gets, and what it makes of it."""

import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import frontmatter
from frontmatter.default_handlers import BaseHandler, JSONHandler, YAMLHandler
from yaml import YAMLError

from vaultmem.text.encoding import text_of
from vaultmem.text.model import Page


class SkippedError(Exception):
    """Why one file is left out."""


class _TomlHandler(BaseHandler):
    """python-frontmatter's own needs the package `toml`, which is no longer kept up."""

    FM_BOUNDARY = re.compile(r"^\+{3,}\s*$", re.M)
    START_DELIMITER = END_DELIMITER = "+++"

    def load(self, fm: str) -> Any:
        return tomllib.loads(fm)


class SourceFile:
    """A text file of another tool."""

    def __init__(self, file: Path, name: str, data: bytes) -> None:
        self.file, self.name, self.data = file, name, data  # `name` is its path below what is imported
        self.text = text_of(data)

    @cached_property
    def page(self) -> Page:
        return Page(self.name, self.text)

    @cached_property
    def _parts(self) -> tuple[dict[str, Any], str, bool]:
        handler = frontmatter.detect_format(self.text, [YAMLHandler(), _TomlHandler(), JSONHandler()])
        if handler and not self.page.frontmatter.past_limit:
            try:
                metadata, body = frontmatter.parse(self.text, handler=handler)
            except (ValueError, YAMLError, RecursionError):
                pass
            else:
                return {str(key): value for key, value in metadata.items()}, body, isinstance(handler, YAMLHandler)
        return {entry.key.text: entry.node.value for entry in self.page.frontmatter.entries}, "", True

    @property
    def metadata(self) -> dict[str, Any]:
        """Its frontmatter in YAML, TOML or JSON. Of broken YAML, the keys that can be read alone."""
        return self._parts[0]

    @property
    def body(self) -> str:
        return self.text[self.page.frontmatter.body_start :] if self.has_yaml else f"{self._parts[1]}\n"

    @property
    def has_yaml(self) -> bool:
        """False only for frontmatter in another form, which Obsidian does not read."""
        return self._parts[2] or not self.metadata

    @property
    def heading(self) -> str:
        """The text of a top-level heading that opens it."""
        found = re.match(r"\s*(?:<!--.*?-->\s*)?# +([^\n]*[^\s#])", self.body[:2000], re.S)
        return found[1] if found else ""


@dataclass
class Conversion:
    keys: dict[str, object] = field(default_factory=dict)  # set in its frontmatter
    defaults: dict[str, object] = field(default_factory=dict)  # set where it has none of its own
    name: str = ""  # its new path below what is imported, if that differs
    text: str | None = None  # in place of its own
    date: object = None  # that it states outside its frontmatter
    links_by_title: bool = False  # whether its links name titles and aliases, which Obsidian does not follow
    is_general: bool = False  # though others of its kind belong to a project


class Format(NamedTuple):
    name: str  # for people, in the plural
    recognises: Callable[[SourceFile], bool]
    convert: Callable[[SourceFile], Conversion]
    is_of_project: bool = False  # whether it speaks of the project in whose folder it lies
