"""Fill a token budget with ranked passages, joining neighbours under one heading."""

from collections.abc import Sequence

from vaultmem.base import tokens
from vaultmem.recall.candidate import Candidate
from vaultmem.recall.source import SourcePage
from vaultmem.replies.recall import heading, standing
from vaultmem.text import fields

Span = tuple[int, int]
_SEPARATOR_TOKENS = 3  # between two excerpts of one section
_DATE_TOKENS = 7


class Excerpt:
    """Neighbouring passages of one section."""

    def __init__(self, best: Candidate, spans: list[Span], *, conflict: bool) -> None:
        self.candidates, self.spans, self.conflict = [best], spans, conflict
        self.page, self.section, self.score = best.page, best.chunk.section, best.score
        self.other_project = best.project if best.is_foreign else ""
        self.project = best.project if best.needs_project else ""
        lines = [_whole_lines(self.page.text, span) for span in spans]
        self.unreviewed = self.page.source.is_unreviewed(self.page, lines, self.section)
        self.date, self.code, self.warning = best.date, best.code, best.code_warning

    def heading(self) -> str:
        page = self.page
        project = standing(self.other_project, self.project, page.undecided)
        return heading(page.address, self.section, self.date, page.rev, self.conflict, project, self.unreviewed)

    def text(self) -> str:
        """Return the passages, redacted, in the page's order. The heading names the project, where that is news."""
        text = self.page.redacted
        joined: list[Span] = []
        for start, end in sorted(self.spans):
            if joined and not text[joined[-1][1] : start].strip():
                joined[-1] = joined[-1][0], max(joined[-1][1], end)
            else:
                joined.append((start, end))
        return "\n\n".join(self.shown(text[start:end]).strip("\n") for start, end in joined)

    def shown(self, text: str) -> str:
        text = self.page.as_given(text, is_entry=all(found.chunk.is_entry for found in self.candidates))
        has_project = any(found.chunk.project for found in self.candidates)
        return fields.without_project(text) if has_project and not self.conflict else text

    def adjoins(self, new: "Excerpt") -> bool:
        """Whether they can be shown as one passage, which has one date, one code check and one conflict label."""
        if self.section != new.section:
            return False
        if any(_overlap(one, other) for one in new.spans for other in self.spans):
            return True
        is_alike = (self.date, self.code, self.conflict) == (new.date, new.code, new.conflict)
        return is_alike and any(abs(old.number - new.candidates[0].number) == 1 for old in self.candidates)

    def absorb(self, new: "Excerpt") -> None:
        self.candidates += new.candidates
        self.spans += new.spans
        self.conflict |= new.conflict
        self.unreviewed |= new.unreviewed


def pack(ranked: Sequence[Candidate], room: int) -> list[Excerpt]:
    """Take each candidate that still fits in `room` tokens. The first is cut rather than left out."""
    excerpts: list[Excerpt] = []
    for candidate in ranked:
        if excerpts and tokens.roughly(candidate.text) > 1.3 * room:
            continue
        new = _excerpt_of(candidate, room)
        kin = [
            old
            for old in excerpts
            if old.page is new.page and (old.other_project, old.project) == (new.other_project, new.project)
        ]
        neighbour = next((old for old in kin if old.adjoins(new)), None)
        overhead = _heading_tokens(new, kin, neighbour) + (0 if neighbour else tokens.count(new.warning))
        cost = overhead + sum(tokens.count(new.shown(new.page.text[start:end])) for start, end in new.spans)
        may_cut = cost > room and not excerpts and len(new.spans) == 1
        if may_cut and (start := tokens.cut(candidate.stored, room - overhead - 2)):
            new.spans, cost = [(candidate.chunk.start, candidate.chunk.start + len(start))], room
        if cost <= room:
            room -= cost
            if neighbour:
                neighbour.absorb(new)
            else:
                excerpts.append(new)
    return excerpts


def _excerpt_of(candidate: Candidate, room: int) -> Excerpt:
    """Make an excerpt of one passage. Either version of a conflict is shown only together with the other."""
    page, span = candidate.page, (candidate.chunk.start, candidate.chunk.end)
    if not page.may_have_conflicts:
        return Excerpt(candidate, [span], conflict=False)
    from vaultmem.text import names

    spans = [span, *_callout_spans(page, span)]
    marked = [found.span for found in page.parsed.markers if _overlap(found.span, span)]
    conflict = len(spans) > 1 or bool(marked) or bool(names.original_of(page.path))
    spans += [found for found in marked if tokens.roughly(page.text[found.start : found.end]) <= room // 2]
    return Excerpt(candidate, spans, conflict=conflict)


def _callout_spans(page: SourcePage, span: Span) -> list[Span]:
    spans: list[Span] = []
    for callout in page.parsed.conflicts:
        in_text = callout.standing(page.text) or callout.block
        if callout.kind == "page":
            spans.append(callout.span)
        elif _overlap(span, callout.span) or _overlap(span, in_text):
            spans += [in_text, callout.span]
    return spans


def _heading_tokens(new: Excerpt, kin: list[Excerpt], neighbour: Excerpt | None) -> int:
    alike = [old for old in kin if (old.conflict, old.unreviewed) == (new.conflict, new.unreviewed)]
    if neighbour in alike:
        return 0
    if not alike:
        return tokens.count(new.heading())
    date = _DATE_TOKENS * any(old.date != new.date for old in alike)
    section = 0 if any(old.section == new.section for old in alike) else tokens.count(new.section[:100]) + 1
    return _SEPARATOR_TOKENS + date + section


def _overlap(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def _whole_lines(text: str, span: Span) -> str:
    end = text.find("\n", span[1])
    return text[text.rfind("\n", 0, span[0]) + 1 : None if end < 0 else end]
