"""The lines that each section of a briefing could have."""

from typing import NamedTuple

from vaultmem.base import tokens
from vaultmem.base.lines import one_line
from vaultmem.context import branch, recent_lessons, suggestion
from vaultmem.facts import duplicates, journal, pins, rivalry, rivals
from vaultmem.facts.rivalry import Statement
from vaultmem.index.chunking import entry_chunk
from vaultmem.index.layout import Chunk
from vaultmem.recall import commands
from vaultmem.recall.candidate import Candidate
from vaultmem.recall.pipeline import retrieve
from vaultmem.recall.policy import BRIEFING_FACTS, BRIEFING_PAGES, Policy, Request
from vaultmem.recall.source import Source, SourcePage
from vaultmem.results.memory import Loop
from vaultmem.state import deliveries
from vaultmem.state.session_log import page_key, text_key
from vaultmem.store import lookup, sources
from vaultmem.store.source import StoreSource
from vaultmem.store.vaults import Vaults
from vaultmem.text import entries, facts, links, names
from vaultmem.text.model import Page
from vaultmem.text.types import Card
from vaultmem.workflows.loops import Loops

_MAX_PIPELINES = 40
_MAX_JOURNAL = 12
_CODE_SECONDS, _MODEL_SECONDS = 0.7, 1.2  # the hook waits 3.5
_WARNING_TOKENS = 60


class Line(NamedTuple):
    section: str
    text: str
    key: str  # by which a context knows that it holds these words
    ending: str = ""  # a fact's id and any warnings, which stay when the text is cut
    entity: str = ""  # a fact's page; the same words on another say something else
    address: str = ""
    lines: str = deliveries.keys_of("")


class Sections:
    def __init__(self, vaults: Vaults, pinned: list[pins.Pin], *, only_pins: bool) -> None:
        self._vaults, self._key = vaults, vaults.project.key if vaults.project else ""
        self._own = {source.store: source for source in sources.of_vaults(vaults, vaults.checkout(_CODE_SECONDS))}
        self._sources = [*self._own.values(), *([] if only_pins else sources.of_docs(vaults))]
        self.totals: dict[str, int] = {}  # where not all were read
        self._pins = [*filter(None, map(self._candidate_of, pinned))]
        self._newest = [] if only_pins else self._choose(BRIEFING_FACTS)
        self._related = [] if only_pins else branch.related(vaults, self._sources)
        self._rivals = self._find_rivals([*(found for found, _ in self._pins), *self._related, *self._newest])

    def all_lines(self) -> dict[str, list[Line]]:
        personal = self._personal(self._own[store]) if (store := self._vaults.personal) else {}
        conflicts = [source.prefix + path for source in self._own.values() for path in source.catalog.with_conflicts()]
        return {
            "lesson": personal.get("lesson", []),
            "related": [self._related_line(found) for found in self._related],
            "loop": personal.get("loop", []),
            "item": personal.get("item", []),
            "fact": self._facts(),
            "decision": self._decisions(),
            "journal": personal.get("journal", []),
            "conflict": [Line("conflict", one, text_key(f"conflict {one}"), address=one) for one in conflicts],
            "pipeline": self._pipelines(),
        }

    def _personal(self, source: StoreSource) -> dict[str, list[Line]]:
        """Return the sections that come only from the default vault."""
        store, caller, key = source.store, self._vaults.caller, source.current_key(self._key)
        lessons = recent_lessons.lessons(store, key, store.project_of(caller).branch)
        told = {names.name_of(page.path) for page, _, _ in lessons}
        scratchpad, items = journal.open_items(store, key)
        return {
            "lesson": [_line("lesson", source, page, text, words) for page, text, words in lessons],
            "loop": [
                Line("loop", _progress(loop), text_key(f"loop {loop.path}"), address=source.prefix + loop.path)
                for loop in Loops(store, caller).unfinished()
            ],
            "item": [_line("item", source, scratchpad, item, item) for item in reversed(items) if scratchpad],
            "journal": [
                _line("journal", source, page, f"{page.name[-10:]} {text}", text)
                for page, text in journal.recent_entries(store, key, _MAX_JOURNAL)
                if not any(name in text for name in told)
            ],
        }

    def pinned(self) -> list[Line]:
        return [self._fact("pin", found, pin.fact, pin.words) for found, pin in self._pins]

    def _candidate_of(self, pin: pins.Pin) -> tuple[Candidate, pins.Pin] | None:
        source = self._own[pin.store]
        if not (listing := source.catalog.listings([pin.page.path]).get(pin.page.path)):
            return None
        start, end = pin.fact.span
        page = SourcePage(source, listing, listing.rev, pin.page.text, ())
        found = Candidate(page, entry_chunk(Chunk(start, end, facts.HEADING, is_entry=True), pin.fact), 0)
        found.fact, found.is_own = pin.fact, bool(found.project)
        return found, pin

    def _find_rivals(self, shown: list[Candidate]) -> dict[tuple[str, str], Candidate]:
        """Return the likeliest rival of each fact, by its page and id."""
        by_id = {(found.page.address, fact.id): found for found in shown if (fact := _fact_of(found))}
        every = (
            row._replace(path=source.prefix + row.path)
            for source in self._own.values()
            for row in source.catalog.facts(source.applicable_keys(self._key), {found.page.path for found in shown})
        )
        rows = [row for row in every if (row.path, row.id) in by_id]
        found: dict[tuple[str, str], Candidate] = {}
        dismissed = {pair for store in self._own for pair in duplicates.dismissed(store)}
        for one, other in rivals.among(self._vaults.stores[0], rows, _MODEL_SECONDS):
            if duplicates.id_of((one, other)) in dismissed:
                continue
            if rivalry.is_rewording(Statement(one.entity, one.words), Statement(other.entity, other.words)):
                continue
            found.setdefault((one.path, one.id), by_id[other.path, other.id])
            found.setdefault((other.path, other.id), by_id[one.path, one.id])
        return found

    def _fact(self, section: str, found: Candidate, fact: entries.Entry, words: str) -> Line:
        page = found.page.parsed
        labels = [*_vault_of(found), *found.labels, *(["unsure"] if found.is_doubtful else [])]
        labels += ["OPEN CONFLICT"] if facts.is_in_conflict(page, fact) else []
        line = _line(section, found.page.source, page, f"{page.title} ({', '.join(labels)}): {words}", fact.text)
        rival = self._rivals.get((found.page.address, fact.id))
        return line._replace(
            ending=f" ^{fact.id}{_rival_warning(found, rival) if rival else ''}{_code_warning(found)}",
            entity=page.title,
            lines=deliveries.keys_of(page.text, fact.span),
        )

    def _related_line(self, found: Candidate) -> Line:
        if fact := _fact_of(found):
            return self._fact("related", found, fact, fact.words)
        item = suggestion.pointer(found)
        return Line("related", item.text.removeprefix("- "), item.key, address=item.path)

    def _choose(self, policy: Policy, *types: str) -> list[Candidate]:
        return retrieve(self._sources, Request(types=types, project=self._key), policy).kept

    def _facts(self) -> list[Line]:
        self.totals["fact"] = sum(
            count
            for one in self._own.values()
            for _, count, _ in one.catalog.with_facts(one.applicable_keys(self._key))
        )
        return [self._fact("fact", found, fact, fact.words) for found in self._newest if (fact := found.fact)]

    def _pipelines(self) -> list[Line]:
        cards: dict[str, tuple[Card, StoreSource]] = {}
        for source in self._own.values():
            for card in source.catalog.pipelines(source.applicable_keys(self._key)):
                cards.setdefault(card.path, (card, source))  # every vault has the built-in ones
        self.totals["pipeline"] = len(cards)
        lines = []
        for card, source in [*cards.values()][:_MAX_PIPELINES]:
            said = ", ".join(f'"{commands.words_of(phrase)}"' for phrase in card.trigger_phrases[:2])
            text = f"{source.prefix if source.store.added else ''}{names.name_of(card.path)}: {said}"
            unreviewed = source.review.is_unreviewed(lookup.load_page(source.store, card.path))
            lines.append(Line("pipeline", _labelled(text, unreviewed=unreviewed), text_key(text)))
        return lines

    def _decisions(self) -> list[Line]:
        self.totals["decision"] = sum(
            len(one.catalog.recent(10**9, ["decision"], projects=one.applicable_keys(self._key)))
            for one in self._sources
        )
        lines = []
        for found in self._choose(BRIEFING_PAGES, "decision"):
            page, labels = found.page.parsed, ", ".join([*_vault_of(found), found.date])
            gist = _first_paragraph(page)
            line = _line("decision", found.page.source, page, f"{page.title} ({labels}): {gist}".rstrip(": "), gist)
            lines.append(
                line._replace(key=line.key if gist else page_key(found.page.address), ending=_code_warning(found))
            )
        return lines


def _line(section: str, source: Source, page: Page, text: str, words: str) -> Line:
    unreviewed = isinstance(source, StoreSource) and source.review.are_words_unreviewed(page, words)
    start = page.text.find(words[:40]) if words else -1
    lines = deliveries.keys_of(page.text, *[(start, start)] * (start >= 0))
    address = source.prefix + page.path
    return Line(section, _labelled(text, unreviewed=unreviewed), text_key(words), address=address, lines=lines)


def _vault_of(found: Candidate) -> list[str]:
    return [found.page.source.name] if found.page.source.prefix else []


def _fact_of(found: Candidate) -> entries.Entry | None:
    stated = facts.facts_of(found.page.parsed) if found.chunk.is_entry and not found.fact else []
    return found.fact or next((fact for fact in stated if fact.span.start == found.chunk.start), None)


def _rival_warning(found: Candidate, rival: Candidate) -> str:
    """Name the rival, and say which is the newer. A guess casts no doubt on the user's word."""
    is_guess, is_rival_a_guess = ("inferred" in one.labels for one in (found, rival))
    if is_guess != is_rival_a_guess:
        return f" (may contradict the user's ^{fact.id})" if is_guess and (fact := _fact_of(rival)) else ""
    is_newer = (rival.changed, rival.chunk.start) > (found.changed, found.chunk.start)
    is_known = rival.changed != found.changed or rival.page.address == found.page.address
    age = ("the newer " if is_newer else "the older ") if is_known else ""
    return f" (may contradict {age}^{fact.id})" if (fact := _fact_of(rival)) else ""


def _code_warning(found: Candidate) -> str:
    return found.code_warning and f" {tokens.line(found.code_warning, _WARNING_TOKENS)}"


def _labelled(text: str, *, unreviewed: bool) -> str:
    return f"(not yet reviewed) {text}" if unreviewed else text


def _progress(loop: Loop) -> str:
    following = f"Next: {loop.next}" if loop.next else "None is open: end it for its lessons."
    return f"{loop.title}: {loop.done} of {loop.total} tasks done. {following}"


def _first_paragraph(page: Page) -> str:
    """Return the first paragraph under a heading such as Decision, else the page's first."""
    stated = (found.start for found in page.sections if found.trail[-1].casefold() in ("decision", "conclusion"))
    start = next(stated, page.frontmatter.body_start)
    blocks = (
        links.DATA_URI.sub("", page.text[block.start : block.end])
        for block in page.structure.blocks
        if block.start >= start
    )
    return one_line(next((text for text in blocks if not text.startswith(("#", "```", "%%", "<"))), "")[:2000])
