"""Instruction files such as CLAUDE.md, decision records and lessons."""

import re
from pathlib import Path

from vaultmem.base import agents, client_folders
from vaultmem.importers.format import Conversion, Format, SourceFile
from vaultmem.index.instruction_files import LOADED_BY, clients_that_load, is_rule_of
from vaultmem.text import globs, properties, types
from vaultmem.text.model import Page
from vaultmem.text.types import FOLDERS

_FOR_PATHS = ".instructions.md"

_FOLDER = re.compile(r"adrs?|decisions?|(?:architecture[-_ ])?decision[-_ ]records?|architecture[-_ ]decisions", re.I)
_NO_RECORD = re.compile(r"readme|index|.*template", re.I)
_DATE = re.compile(r"^\W*date[*_]*\s*[:|][\s*_]*(\d{4}-\d\d-\d\d)", re.I | re.M)
_STATUSES = {
    "active": " ".join(types.DECIDED),
    "draft": " ".join(types.UNDECIDED),
    "rejected": "rejected withdrawn",
    "superseded": "superseded superceded replaced",
    "archived": "deprecated obsolete",
}


def personal_files() -> dict[Path, str]:
    """Map each of the user's own instruction files, which hold in every project, to its client."""
    return {
        Path(client_folders.claude(), "CLAUDE.md").resolve(): agents.CLAUDE,
        Path(client_folders.codex(), "AGENTS.md").resolve(): agents.CODEX,
        Path(client_folders.gemini(), "GEMINI.md").resolve(): agents.GEMINI,
    }


def _is_instructions(document: SourceFile) -> bool:
    file = document.file
    is_named = file.name.lower() in LOADED_BY and (file.stem.split(".")[0].isupper() or file.suffix != ".md")
    return is_named or file.name.endswith(("copilot-instructions.md", _FOR_PATHS)) or is_rule_of(file, ".claude")


def _instructions(document: SourceFile) -> Conversion:
    file, stated = document.file, document.metadata
    own_client = personal_files().get(file)
    paths = globs.split(stated.get("applyTo") or stated.get("paths"))
    keys = {"loaded_by": [own_client] if own_client else clients_that_load(file), "globs": paths}
    return Conversion(
        {key: value for key, value in keys.items() if value}, {"type": "knowledge"}, is_general=bool(own_client)
    )


def _cursor_rule(document: SourceFile) -> Conversion:
    """Cursor writes frontmatter that is often not YAML, as in `globs: *.ts`, so it is written anew."""
    block = document.page.frontmatter
    lines = re.findall(r"(?m)^(\w+):[ \t]*(.*\S)", document.text[block.start : block.end])
    stated = {key: value.strip("[]") if key == "globs" else value for key, value in lines} | document.metadata
    keys: dict[str, object] = {"globs": globs.split(stated.get("globs")) or None, "loaded_by": [agents.CURSOR]}
    kept = {key: value for key, value in stated.items() if key not in keys and value}
    return Conversion(
        keys, {"type": "knowledge"}, text=properties.set_keys(document.body, kept) if block.problem else None
    )


INSTRUCTIONS = Format("instruction files", _is_instructions, _instructions, is_of_project=True)
CURSOR = Format(
    "Cursor rules",
    lambda document: document.file.suffix.lower() == ".mdc" or is_rule_of(document.file, ".cursor"),
    _cursor_rule,
    is_of_project=True,
)


# Decision records (ADRs), and the lessons of `docs/solutions`.


def _is_decision(document: SourceFile) -> bool:
    file = document.file
    is_filed = any(map(_FOLDER.fullmatch, file.parts[-3:-1])) and document.page.type not in FOLDERS
    has_form = re.match(r"(?i)adr[-_ ]?\d|\d{3,4}[-_ ][^\W\d]", file.name) and types.stated_status(document.body)
    return bool(is_filed or has_form) and not _NO_RECORD.fullmatch(file.stem)


def _decision(document: SourceFile) -> Conversion:
    body = document.body
    # Whether it is retired is read as recall reads it, in whichever of the usual ways it is said.
    retired = Page(document.name, f"---\ntype: decision\n---\n{body}").retirement
    words = re.findall(r"[a-z]+", (retired or types.stated_status(body)).lower())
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


def _is_solution(document: SourceFile) -> bool:
    is_filed = "/docs/solutions/" in document.file.as_posix()
    return (is_filed or "problem_type" in document.metadata) and not _NO_RECORD.fullmatch(document.file.stem)


def _solution(document: SourceFile) -> Conversion:
    return Conversion(defaults={"type": "incident", "title": document.heading or None, "status": "active"})


DECISIONS = Format("decision records", _is_decision, _decision, is_of_project=True)
SOLUTIONS = Format("solutions", _is_solution, _solution, is_of_project=True)
