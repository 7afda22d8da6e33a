"""Decision records (ADRs), and the lessons of `docs/solutions`."""

import re

from vaultmem.importers.format import Conversion, Document, Format
from vaultmem.text import retirement
from vaultmem.text.model import Page
from vaultmem.text.types import FOLDERS

_FOLDER = re.compile(r"adrs?|decisions?|(?:architecture[-_ ])?decision[-_ ]records?|architecture[-_ ]decisions", re.I)
_NO_RECORD = re.compile(r"readme|index|.*template", re.I)
_DATE = re.compile(r"^\W*date[*_]*\s*[:|][\s*_]*(\d{4}-\d\d-\d\d)", re.I | re.M)
_STATUSES = {
    "active": "accepted approved adopted active decided implemented done",
    "draft": "proposed draft pending open",
    "rejected": "rejected withdrawn",
    "superseded": "superseded superceded replaced",
    "archived": "deprecated obsolete",
}


def _is_decision(document: Document) -> bool:
    file = document.file
    is_filed = any(map(_FOLDER.fullmatch, file.parts[-3:-1])) and document.page.type not in FOLDERS
    has_form = re.match(r"(?i)adr[-_ ]?\d|\d{3,4}[-_ ][^\W\d]", file.name) and retirement.stated_status(document.body)
    return bool(is_filed or has_form) and not _NO_RECORD.fullmatch(file.stem)


def _decision(document: Document) -> Conversion:
    body = document.body
    # Whether it is retired is read as recall reads it, in whichever of the usual ways it is said.
    retired = Page(document.name, f"---\ntype: decision\n---\n{body}").retirement
    words = re.findall(r"[a-z]+", (retired or retirement.stated_status(body)).lower())
    status = next((name for name, said in _STATUSES.items() if words[:1] and words[0] in said.split()), None)
    successor = re.split(r"(?i)\bby\b:?", retired, maxsplit=1)[1:] if status == "superseded" else []
    defaults = {
        "type": "decision",
        "title": document.heading or None,
        "status": status if retired or status in ("active", "draft") else None,
        "superseded_by": successor[0].strip(" *_") if successor else None,
    }
    day = _DATE.search(body[:1500])
    is_own_type = document.page.type == "adr"
    return Conversion({"type": "decision"} if is_own_type else {}, {**defaults}, date=day and day[1])


def _is_solution(document: Document) -> bool:
    is_filed = "/docs/solutions/" in document.file.as_posix()
    return (is_filed or "problem_type" in document.metadata) and not _NO_RECORD.fullmatch(document.file.stem)


def _solution(document: Document) -> Conversion:
    return Conversion(defaults={"type": "incident", "title": document.heading or None, "status": "active"})


DECISIONS = Format("decision records", _is_decision, _decision, is_of_project=True)
SOLUTIONS = Format("solutions", _is_solution, _solution, is_of_project=True)
