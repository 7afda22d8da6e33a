"""The inline fields and the block id of a list entry: `[key:: value] ^id`. Light enough for the prompt hook."""

import re

from vaultmem.base.regex import lazy

KEYS = ("confidence", "project", "about", "from", "by")

CODE = r"(?P<code>(?<![`\\])(?P<ticks>`++).+?(?<!`)(?P=ticks)(?!`))"
SPACE = r"[^\S\n]"  # a no-break space too
KEY = rf"{SPACE}*(?i:{'|'.join(KEYS)}){SPACE}*::"
FIELD = lazy(rf"{CODE}|(?<![ \t])[ \t]*(?<!\\)\[(?P<key>{KEY})(?P<value>(?:\[\[[^\[\]]*\]\]|[^\[\]])*)\]")
BLOCK_ID = lazy(r"[ \t]+\^([A-Za-z0-9-]+)[ \t]*\Z")
# Marks: each on a line of its own under a fact, where an older release takes it for a detail.
_MARK = rf"\n{SPACE}+(?:[-*+]{SPACE}+)?[\[#]?(?i:%s)\]?{SPACE}*$"
_PIN = rf"pin(?:ned)?(?:{SPACE}*::?{SPACE}*(?:true|yes))?"
_UNTIL = rf"until(?:{SPACE}*::?)?{SPACE}*(\d{{4}}-\d\d-\d\d)"
PIN, INFERRED, UNTIL, MARK = (
    lazy(_MARK % words, re.M) for words in (_PIN, "inferred", _UNTIL, f"{_PIN}|inferred|{_UNTIL}")
)
_PROJECT = lazy(rf"{CODE}|(?<![ \t])[ \t]*(?<!\\)\[{SPACE}*(?i:project){SPACE}*::[^\[\]]*\]")


def without_project(text: str) -> str:
    return _PROJECT.sub(lambda field: field["code"] or "", text) if "::" in text else text


def project_in(text: str) -> str:
    found = (field["value"] for field in FIELD.finditer(text) if "project" in (field["key"] or "").lower())
    return next(found, "").strip().lower()


def until(entry: str) -> str:
    """Return the last day on which the entry holds, or "". A merge may have left two."""
    return max(UNTIL.findall(entry), default="") if "\n" in entry else ""


def labels(entry: str) -> list[str]:
    """Return the marks that a reader should know of."""
    last_day = until(entry)
    return [*(["inferred"] if INFERRED.search(entry) else []), *([f"until {last_day}"] if last_day else [])]


def without_fields(text: str) -> str:
    return FIELD.sub(lambda field: field["code"] or "", text)


def searchable(text: str) -> str:
    """Drop the fields, which would match a query for "project" on every line, but keep the entity of `about`."""
    text = MARK.sub("", text)
    if "::" not in text:
        return text
    return FIELD.sub(
        lambda field: field["code"] or (f" {field['value']}" if "about" in field["key"].lower() else ""), text
    )
