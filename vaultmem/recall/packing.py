"""Fill a token budget with ranked passages, joining neighbours under one heading."""

from collections.abc import Sequence
from dataclasses import dataclass

from vaultmem.base import tokens
from vaultmem.base.times import date_of
from vaultmem.page import copies, markers
from vaultmem.page.markdown import Span
from vaultmem.recall.lexical import Hit
from vaultmem.recall.scoring import Judged
from vaultmem.replies import recall as recall_replies
from vaultmem.results.recall import Passage, RecallResult
from vaultmem.store.review_status import Accepted
from vaultmem.store.source import Reader

_MOST_RELATED = 5
_JOINT = 3  # tokens, between two excerpts of one section


@dataclass
class _Excerpt:
    """Neighbouring passages of one section."""

    hit: Hit
    numbers: set[int]
    spans: list[Span]
    other_project: str
    conflict: bool
    unreviewed: bool = False

    @property
    def section(self) -> str:
        return self.hit.page.chunks[self.hit.number].section


def pack(
    reader: Reader, accepted: Accepted, judged: list[Judged], linked: Sequence[str], budget: int, notes: list[str]
) -> RecallResult:
    limit = tokens.safe(budget)
    excerpts = _chosen(
        reader, accepted, judged, limit - tokens.count("\n\n".join([recall_replies.RECALL_NOTICE, *notes, ""]))
    )
    passages = [_passage(reader, excerpt, reader.shown(excerpt.hit.page.path)) for excerpt in excerpts]
    shown = {passage.path for passage in passages}
    others = dict.fromkeys([*(hit.page.path for hit, _ in judged), *(linked if judged else ())])
    related = [path for path in others if path not in shown][:_MOST_RELATED]
    while (size := tokens.count(recall_replies.recall_text(passages, [], notes))) > limit and passages:
        passages.pop()
    while related and size + tokens.count(f"\n\n{recall_replies.recall_text([], related, [])}") + 1 > limit:
        related.pop()
    size = tokens.count(recall_replies.recall_text(passages, related, notes)) if related else size
    return RecallResult(passages=passages, related=related, tokens=size, matches=len(judged), notes=notes)


def _chosen(reader: Reader, accepted: Accepted, judged: list[Judged], room: int) -> list[_Excerpt]:
    excerpts: list[_Excerpt] = []
    for hit, project in judged:
        path, chunk = hit.page.path, hit.page.chunks[hit.number]
        text = reader.texts[path]
        if excerpts and tokens.roughly(reader.text(hit)) > 1.3 * room:
            continue
        spans = _with_conflicts(reader, path, Span(chunk.start, chunk.end))
        marked = _markers_at(reader, path, spans[0])
        conflict = len(spans) > 1 or bool(marked) or bool(copies.original_of(path))
        spans += [span for span in marked if tokens.roughly(text[span.start : span.end]) <= room // 2]
        new = _Excerpt(hit, {hit.number}, spans, project, conflict)
        if accepted.applies:
            new.unreviewed = accepted.lacks(
                reader.page(path), [_whole_lines(text, span) for span in spans], chunk.section
            )
        kin = [old for old in excerpts if old.hit.page.path == path and old.other_project == project]
        host = next((old for old in kin if _adjoins(old, new)), None)
        heading = _heading_cost(reader, new, kin, host)
        cost = heading + sum(tokens.count(text[start:end]) for start, end in spans)
        if cost > room and not excerpts and len(spans) == 1:  # the best passage is cut rather than left out
            start = tokens.cut(reader.text(hit), room - heading - 2)
            new.spans, cost = [Span(chunk.start, chunk.start + len(start))], room if start else cost
        if cost > room:
            continue
        room -= cost
        if host:
            host.numbers.add(hit.number)
            host.spans += spans
            host.conflict |= new.conflict
            host.unreviewed |= new.unreviewed
        else:
            excerpts.append(new)
    return excerpts


def _heading_cost(reader: Reader, new: _Excerpt, kin: list[_Excerpt], host: _Excerpt | None) -> int:
    alike = [old for old in kin if (old.conflict, old.unreviewed) == (new.conflict, new.unreviewed)]
    if host in alike:
        return 0
    if alike:
        return _JOINT + (0 if any(old.section == new.section for old in alike) else tokens.count(new.section[:100]) + 1)
    return tokens.count(recall_replies.passage_heading(_passage(reader, new, "")))


def _with_conflicts(reader: Reader, path: str, span: Span) -> list[Span]:
    """Either version of a conflict is shown only together with the other."""
    spans, text = [span], reader.texts[path]
    for callout in reader.page(path).conflicts if "[!" in text else ():
        standing = callout.standing(text) or callout.block
        if callout.kind == "page" or span.overlaps(callout.span) or span.overlaps(standing):
            spans += [callout.span] if callout.kind == "page" else [standing, callout.span]
    return spans


def _markers_at(reader: Reader, path: str, span: Span) -> list[Span]:
    """The conflicts from another tool that the passage is part of, each with both sides."""
    found = reader.page(path).markers if markers.may_have(reader.texts[path]) else []
    return [conflict.span for conflict in found if conflict.span.overlaps(span)]


def _whole_lines(text: str, span: Span) -> str:
    end = text.find("\n", span.end)
    return text[text.rfind("\n", 0, span.start) + 1 : None if end < 0 else end]


def _adjoins(old: _Excerpt, new: _Excerpt) -> bool:
    return old.section == new.section and (
        bool({new.hit.number - 1, new.hit.number + 1} & old.numbers)
        or any(one.overlaps(other) for one in new.spans for other in old.spans)
    )


def _text(spans: list[Span], text: str) -> str:
    parts: list[Span] = []
    for span in sorted(spans):
        if parts and not text[parts[-1].end : span.start].strip():
            parts[-1] = Span(parts[-1].start, max(parts[-1].end, span.end))
        else:
            parts.append(span)
    return "\n\n".join(text[start:end].strip("\n") for start, end in parts)


def _passage(reader: Reader, excerpt: _Excerpt, text: str) -> Passage:
    """`text` is the whole page's, or empty if only the heading matters."""
    listing = reader.listings[excerpt.hit.page.path]
    return Passage(
        path=listing.path,
        title=listing.title,
        section=excerpt.section,
        line=text.count("\n", 0, min(excerpt.spans).start) + 1,
        rev=excerpt.hit.page.rev,
        date=date_of(listing.changed),
        text=text and _text(excerpt.spans, text),
        score=round(excerpt.hit.score, 4),
        conflict=excerpt.conflict,
        other_project=excerpt.other_project,
        unreviewed=excerpt.unreviewed,
    )
