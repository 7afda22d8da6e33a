"""The inline fields and the block id of a list entry: `[key:: value] ^id`. Light enough for the prompt hook."""

import re

from vaultmem.base.regex import lazy

KEYS = ("confidence", "project", "about", "from", "by")

CODE = r"(?P<code>(?<![`\\])(?P<ticks>`++).+?(?<!`)(?P=ticks)(?!`))"
SPACE = r"[^\S\n]"  # a no-break space too
KEY = rf"{SPACE}*(?i:{'|'.join(KEYS)}){SPACE}*::"
FIELD = lazy(rf"{CODE}|(?<![ \t])[ \t]*(?<!\\)\[(?P<key>{KEY})(?P<value>(?:\[\[[^\[\]]*\]\]|[^\[\]])*)\]")
BLOCK_ID = lazy(r"[ \t]+\^([A-Za-z0-9-]+)[ \t]*\Z")
# On a line of its own under a fact, where an older release takes it for a detail.
PIN = lazy(rf"\n{SPACE}+(?:[-*+]{SPACE}+)?[\[#]?(?i:pin(?:ned)?(?:{SPACE}*::?{SPACE}*(?:true|yes))?)\]?{SPACE}*$", re.M)
_PROJECT = lazy(rf"{CODE}|(?<![ \t])[ \t]*(?<!\\)\[{SPACE}*(?i:project){SPACE}*::[^\[\]]*\]")


def without_project(text: str) -> str:
    return _PROJECT.sub(lambda field: field["code"] or "", text) if "::" in text else text


def without_fields(text: str) -> str:
    return FIELD.sub(lambda field: field["code"] or "", text)


def searchable(text: str) -> str:
    """Drop the fields, which would match a query for "project" on every line, but keep the entity of `about`."""
    text = PIN.sub("", text) if "pin" in text.lower() else text
    if "::" not in text:
        return text
    return FIELD.sub(
        lambda field: field["code"] or (f" {field['value']}" if "about" in field["key"].lower() else ""), text
    )
