"""Hints after a write: what to fix or link, in a line each."""

import re
from difflib import SequenceMatcher

from vaultmem.errors import InvalidInputError
from vaultmem.index import analysis
from vaultmem.replies.text import listed
from vaultmem.store import privacy
from vaultmem.store.store import Store
from vaultmem.text import cards, faults, limits, names, secrets
from vaultmem.text.encoding import text_of
from vaultmem.text.model import Page

_SHOWN = 3
_CLOSE = 0.85
_SCANNED_CHARACTERS = 20_000


def hints_for(store: Store, page: Page, *, is_new: bool) -> list[str]:
    """Only a new page is told of mentions without a link, which would otherwise come again at each edit."""
    targets = store.catalog.resolve_links(page.path, [link.target for link in page.links])
    missing = [target for target, path in targets.items() if path is None and not privacy.elsewhere(store, target)]
    hints = []
    if missing:
        shown = [_with_suggestion(store, target) for target in missing[:_SHOWN]] + missing[_SHOWN:]
        hints.append(f"Links to missing pages: {listed(shown, _SHOWN)}.")
    hints += [
        secrets.masked(f"Line {fault.line}: {fault.message}.")
        for fault in faults.faults_of(page)
        if fault.kind != "status"
    ][:_SHOWN]
    if page.markers:
        line = page.line_of(page.markers[0].span.start)
        hints.append(f"Line {line} has conflict markers. Keep the right text, and remove them.")
    if not page.type:
        hints.append("No type: set one in the frontmatter, such as topic, decision or runbook.")
    if page.frontmatter.find("trigger_phrases"):
        try:
            cards.validate(page)
        except InvalidInputError as fault:
            hints.append(f"The routine's card has a fault. {fault}")
    return hints + (_unlinked(store, page, set(filter(None, targets.values()))) if is_new else [])


def _unlinked(store: Store, page: Page, targets: set[str]) -> list[str]:
    hints, linked = [], {page.path, *targets, *store.catalog.backlinks(page.path)}
    if mentioned := _mentioned_in(store, page, linked):
        links = [f"[[{names.name_of(path)}]]" for path in mentioned]
        hints.append(f"Mentioned here without a link: {listed(links, _SHOWN)}.")
    if mentioning := _mentioning(store, page, linked):
        hints.append(f"Mention this page without linking to it: {listed(mentioning, _SHOWN)}.")
    return hints


def close_entities(store: Store, page: Page) -> list[str]:
    """Return a hint if a new entity's name is close to another's."""
    own = analysis.words(page.title)
    known = (name for name in store.catalog.entity_names() if name.path != page.path)
    close = list(dict.fromkeys(name.path for name in known if _is_close(own, name.name)))
    advice = f"If it is the same thing, merge {page.name} into it."
    return [f"{page.title} is a new entity, with a name close to {listed(close, _SHOWN)}. {advice}"] if close else []


def _is_close(own: list[str], name: str) -> bool:
    """Whether one name holds the other, is its initials, or is spelt nearly alike. Numbers must not differ."""
    other = re.findall(r"[a-z0-9]+", name.lower()) if name.isascii() else analysis.words(name)
    short, long = sorted((own, other), key=lambda words: len("".join(words)))
    first, second = "".join(short), "".join(long)
    if len(first) < 2 or (len(own) == len(other) and re.findall(r"\d+", first) != re.findall(r"\d+", second)):
        return False
    if set(short) <= set(long) or (len(long) > 1 and first == "".join(word[0] for word in long)):
        return not set(short) <= analysis.STOP_WORDS
    if first[0] != second[0] or len(first) < 4:
        return False
    return second.startswith(first) or (
        len(second) - len(first) < 4 and SequenceMatcher(None, first, second).ratio() >= _CLOSE
    )


def _with_suggestion(store: Store, target: str) -> str:
    """Add the file name that was meant, since Obsidian resolves no alias or title."""
    known = store.catalog.names_like(target)
    return f"[[{target}]]" + (f" (write [[{names.name_of(known[0].path)}|{target}]])" if known else "")


def _is_distinctive(name: str) -> bool:
    words = analysis.words(name)
    long_enough = len(name) >= (3 if name.isascii() else 2) and name != "Home"
    return long_enough and any(word not in analysis.STOP_WORDS and not word.isdigit() for word in words)


def _words_of(page: Page) -> list[str]:
    return analysis.words(page.prose[: page.frontmatter.body_start + _SCANNED_CHARACTERS])


def _mentioned_in(store: Store, page: Page, linked: set[str]) -> list[str]:
    own = f" {' '.join(analysis.words(page.title))} "
    found = [
        entry
        for entry in store.catalog.names_in(_words_of(page))
        if entry.path not in linked
        and _is_distinctive(entry.name)
        and f" {' '.join(analysis.words(entry.name))} " not in own
    ]
    return list(dict.fromkeys(entry.path for entry in sorted(found, key=lambda entry: (-len(entry.name), entry.path))))


def _mentioning(store: Store, page: Page, linked: set[str]) -> list[str]:
    own = [name for name in dict.fromkeys([page.name, page.title, *page.aliases[:5]]) if _is_distinctive(name)]
    if not own:
        return []
    phrases = [analysis.words(name) for name in own]
    found, skipped = [], linked | store.catalog.builtins()
    for path in store.index.pages_with(own):
        info = None if path in skipped else store.worktree.folder.stat_file(path)
        text = text_of(store.worktree.folder.read(path) or b"") if info and info.st_size <= limits.PAGE_BYTES else ""
        folded = text.casefold()
        if (
            any(all(word in folded for word in phrase) for phrase in phrases)
            and not (other := Page(path, text)).retired
        ):
            prose = f" {' '.join(_words_of(other))} "
            if any(f" {' '.join(phrase)} " in prose for phrase in phrases):
                found.append(path)
                if len(found) == _SHOWN:
                    break
    return found
