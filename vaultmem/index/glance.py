"""A quick look at the index as it stands, for the prompt hook. It loads no git or YAML library and takes no lock."""

import json
import os
import sqlite3
import sys
from collections.abc import Sequence
from contextlib import suppress

from vaultmem.base import appdata, charsets
from vaultmem.base.regex import lazy
from vaultmem.base.sqlite import Database
from vaultmem.index.ignore_state import IgnoreState
from vaultmem.index.schema import CATALOG, CHANGED, FOLDER, TEXT_FOLDER
from vaultmem.page.confidence import confidence_of
from vaultmem.triggers import prefilter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from vaultmem.page.types import Card

_ALWAYS_SCAN_BELOW = 300  # files
_FIELD = lazy(r"\[\s*(\w+)\s*::((?:\[\[[^\[\]]*\]\]|[^\[\]])*)\]| \^[\w-]+$")
_LEAST_CONFIDENCE = 0.4
_PAGE = f"""SELECT rev, title, mtime, {CHANGED}, conflicts, project,
    EXISTS (SELECT 1 FROM accepted a WHERE (a.path, a.rev) = (files.path, files.rev)),
    secrets OR EXISTS (SELECT 1 FROM subjects s JOIN names n USING (loose) JOIN files gone ON gone.id = n.file
        WHERE s.file = files.id AND gone.retired)
    FROM files WHERE path = ? AND visible"""


class Page:
    def __init__(self, path: str, row: Sequence[object], *, under_review: bool) -> None:
        self.path, self.under_review = path, under_review
        self.rev, self.title, self.project = str(row[0]), str(row[1]), str(row[5])
        self.mtime, self.changed = float(str(row[2])), float(str(row[3]))
        self.has_conflicts, self.accepted = bool(row[4]), bool(row[6])
        self.withheld = bool(row[7])  # it holds a credential, or an observation about what was forgotten


class Passage:
    def __init__(self, page: Page, section: str, text: str, *, is_entry: bool) -> None:
        self.page, self.section, self.text = page, section, text
        self.fields = {key.lower(): value.strip() for key, value in _FIELD.findall(text)} if is_entry else {}
        self.words = _FIELD.sub("", text) if is_entry else text


class Glance:
    def __init__(self, root: str, cache: str, reasons: list[str]) -> None:
        """Each decision is explained in `reasons`."""
        self._root, self._reasons = os.fsencode(root), reasons
        self._folder = os.path.join(cache, FOLDER)
        self._database = Database(os.path.join(self._folder, "catalog.sqlite"), CATALOG, timeout=0.2)
        self._rules = IgnoreState(self._database)
        self._rules_checked: dict[str, bool] = {}

    def is_behind(self) -> bool:
        """Edits to a large vault are left to the server's watcher, and to the scan when a session starts."""
        with suppress(sqlite3.Error, OSError):
            if not self._is_searchable() or self._database.rows("SELECT 1 FROM pending LIMIT 1"):
                return True
            if self._rules_changed(""):
                return True
            known = dict(self._database.rows("SELECT path, mtime FROM files LIMIT ?", _ALWAYS_SCAN_BELOW))
            return len(known) < _ALWAYS_SCAN_BELOW and self._has_news(known, self._root, "")
        return True

    def _is_searchable(self) -> bool:
        return self._database.meta("generation") == appdata.load(os.path.join(self._folder, "generation")) != ""

    def _rules_changed(self, folder: str) -> bool:
        """Whether git may have begun to ignore an indexed page in this folder."""
        rules, checked = self._rules, self._rules_checked
        if folder in checked:
            return checked[folder]
        if folder:
            own = os.fsdecode(self._file(f"{folder}/.gitignore"))
            checked[folder] = self._rules_changed(folder.rpartition("/")[0]) or rules.is_new(own)
        else:
            checked[folder] = rules.have_files_changed() or (bool(rules.tracked()) and rules.has_staging_changed())
        return checked[folder]

    def _has_news(self, known: dict[str, float], folder: bytes, prefix: str) -> bool:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.startswith(b"."):
                    if entry.name == b".gitignore" and self._rules_changed(prefix[:-1]):
                        return True
                    continue
                path = prefix + _name_of(entry.name)
                if entry.is_dir(follow_symlinks=False):
                    if self._has_news(known, entry.path, f"{path}/"):
                        return True
                elif (
                    path.lower().endswith(".md")
                    and "\ufffd" not in path
                    and entry.is_file(follow_symlinks=False)
                    and known.get(path) != entry.stat().st_mtime
                ):
                    return True
        return False

    def routine(self, prompt: str, folder: str, projects: list[str]) -> "tuple[Card, Page] | None":
        rows = self._database.rows("SELECT card, project FROM files WHERE card IS NOT NULL")
        cards = [json.loads(card) for card, project in rows if not _is_foreign(project, projects)]
        if near := prefilter.worth_matching(cards, prompt):
            from vaultmem.page.types import Card
            from vaultmem.triggers.matcher import match

            if (card := match([Card(*card) for card in near], prompt, folder)) and (page := self._page(card.path)):
                self._reasons.append(f"Routine: the prompt asks for {card.id} ({card.path}).")
                return card, page
        self._reasons.append(
            f"Routine: none. Of {len(cards)}, {len(near)} share words with the prompt, and no single one is asked for."
        )
        return None

    def passage(self, prompt: str, projects: list[str]) -> Passage | None:
        if len(prompt.split()) < 2 and prompt.isascii():
            self._reasons.append("Memory: none. One word is too little to go on.")
            return None
        if not self._is_searchable():
            self._reasons.append("Memory: none. The index is still being built.")
            return None
        from vaultmem.recall.abstain import Gate

        gate = Gate(os.path.join(self._folder, TEXT_FOLDER + self._database.meta("generation")), prompt)
        candidates = (
            (score, passage)
            for score, path, rev, chunk in gate.hits()
            if (passage := self._passage(path, rev, chunk)) and _is_usable(passage, projects)
        )
        score, best = next(candidates, (0.0, None))
        if best is None:
            self._reasons.append("Memory: none. No passage for this project has enough of the prompt's words.")
            return None
        rival = next((found for found, other in candidates if other.page.path != best.page.path), 0.0)
        about = best.fields.get("about", "")
        sure, why = gate.judge(f"{best.page.title}\n{best.section}\n{about}\n{best.words}", score, rival)
        self._reasons.append(f"Memory: {'a' if sure else 'no'} confident match. The best is in {best.page.path}: {why}")
        return best if sure else None

    def _page(self, path: str) -> Page | None:
        """None unless the file is as the catalog knows it, under the ignore rules that it knows."""
        if self._rules_changed(path.rpartition("/")[0]):
            return None
        rows = self._database.rows(_PAGE, path)
        page = Page(path, rows[0], under_review=bool(self._database.meta("accepted"))) if rows else None
        with suppress(OSError):
            if page and not page.withheld and os.lstat(self._file(path)).st_mtime == page.mtime:
                return page
        return None

    def _file(self, path: str) -> bytes:
        return os.path.join(self._root, path.encode())

    def _passage(self, path: str, rev: str, chunk: tuple[int, int, str, bool]) -> Passage | None:
        page = self._page(path)
        if page is None or page.rev != rev or page.has_conflicts:  # one version alone would mislead
            return None
        with open(self._file(path), "rb") as file:
            text = charsets.text_of(file.read())
        start, end, section, is_entry = chunk
        if section == "(properties)" and "trigger_phrases" in text[start:end]:  # a routine that was not asked for
            return None
        return Passage(page, section, text[start:end], is_entry=is_entry)


def _name_of(name: bytes) -> str:
    """As the catalog has it: macOS may hand a name back decomposed."""
    text = name.decode(errors="replace")
    if sys.platform == "darwin" and not text.isascii():
        import unicodedata

        return unicodedata.normalize("NFC", text)
    return text


def _is_foreign(project: str, own: list[str]) -> bool:
    return bool(own and project) and project.lower() not in own


def _is_usable(passage: Passage, projects: list[str]) -> bool:
    stated = confidence_of(passage.fields.get("confidence"))
    doubtful = stated is not None and stated < _LEAST_CONFIDENCE
    foreign = _is_foreign(passage.fields.get("project") or passage.page.project, projects)
    return bool(passage.words.strip()) and not doubtful and not foreign
