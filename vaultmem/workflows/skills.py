"""`promote`: write a routine out as a skill that Claude Code or Codex loads."""

import hashlib
import re
from pathlib import Path

from vaultmem.base import client_folders, disk
from vaultmem.errors import InvalidInputError
from vaultmem.replies.text import plural
from vaultmem.results.memory import Promoted
from vaultmem.state.counts import USE, WELL_USED, Count
from vaultmem.store.store import Store
from vaultmem.text import cards, properties
from vaultmem.text.encoding import decode
from vaultmem.workflows import routines

_MARK = re.compile(r"\n(?:// )?<!-- Written by `vaultmem \w+` \((\w+)\) -->\n\Z")


def promote(store: Store, routine_id: str, client: str, folder: str | None) -> Promoted:
    page = routines.find(store, routine_id)
    if page.retired:
        raise InvalidInputError(f"{page.path} is retired. Promote a routine that is in use; `stats` lists them.")
    card = cards.card_of(page)
    name = re.sub(r"[^a-z0-9]+", "-", (page.frontmatter.text("id") or page.name).lower())[:64].strip("-")
    name = name or f"routine-{_digest(card.id.encode())}"
    when = f". Use when the user asks to: {'; '.join(card.trigger_phrases)}" if card.trigger_phrases else ""
    text = properties.set_keys("", {"name": name, "description": f"{card.title}{when}"[:1024]})
    text += page.text[page.frontmatter.body_start :].strip("\n") + "\n"
    if card.checklist:
        text += "\n## Checklist\n\n" + "".join(f"- [ ] {step}\n" for step in card.checklist)
    usual = Path(client_folders.claude(), "skills") if client == "claude" else Path.home() / ".agents" / "skills"
    file = (Path(folder) if folder else usual) / name / "SKILL.md"
    if file.exists() and not is_untouched(decode(file.read_bytes()).text):
        raise InvalidInputError(f"{file} exists and holds text that vaultmem did not write. Move it aside first.")
    file.parent.mkdir(parents=True, exist_ok=True)
    disk.write_atomically(file, marked(store.redact(text), "promote").encode())
    uses = store.state.counts.all(USE).get(card.id, Count()).times
    hints = [f"It has had only {plural(uses, 'use')} here, and a skill is listed in every session."]
    return Promoted(id=card.id, path=str(file), hints=hints if uses < WELL_USED else [])


def marked(text: str, command: str, comment: str = "") -> str:
    return f"{text}\n{comment}<!-- Written by `vaultmem {command}` ({_digest(text.encode())}) -->\n"


def is_untouched(text: str) -> bool:
    """Whether it is still what `marked` returned, and so may be replaced."""
    mark = _MARK.search(text)
    return bool(mark and mark[1] == _digest(text[: mark.start()].encode()))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:8]
