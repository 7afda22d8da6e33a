"""Keep forgotten facts out of a merge, where the usual rule would let an addition or an edit bring them back."""

import re
from collections.abc import Iterable

from vaultmem.base.regex import lazy
from vaultmem.git.objects import BLOB
from vaultmem.git.repository import Repository
from vaultmem.git.trees import Entry
from vaultmem.page import code_stamps, entries, facts
from vaultmem.page.encoding import decode
from vaultmem.page.model import Page

_FORGOT = lazy(r"(?<=\n)Forgot (\S+) in (.+)$", re.M)  # in the body, never the subject


def note(fact_id: str, path: str) -> str:
    """Return the line that records a forgotten fact in a commit's body."""
    return f"Forgot {fact_id} in {path}"


def without_forgotten(repository: Repository, merged: str, base: str | None, side: str, commits: Iterable[str]) -> str:
    """Remove the facts that `side` forgot, where the other side added the same one or only moved it."""

    def page(tree: str | None, path: str) -> tuple[Entry | None, Page]:
        entry = repository.trees.lookup(tree, path)
        return entry, Page(path, decode(repository.objects.read(entry.id)).text if entry and entry.is_file else "")

    for fact_id, path in sorted({found for c in commits for found in _FORGOT.findall(repository.commit(c).message)}):
        entry, result = page(merged, path)
        in_base, in_side = (f"^{fact_id}" in page(tree, path)[1].text for tree in (base, side))
        if entry and not in_side and not (in_base and result.conflicts):
            same = (
                f for f in facts.facts_of(result) if f.id == fact_id == facts.id_for(f.text, f.project) and not f.remark
            )
            text = entries.without(result.text, [fact.span for fact in same])
            data = decode(repository.objects.read(entry.id)).encode(text)
            merged = repository.trees.splice(merged, {path: Entry(entry.mode, repository.objects.add(BLOB, data))})
    return merged


def only_new_facts(before: bytes, after: bytes) -> bytes | None:
    """Return a deleted page with only its new facts, if the other side did nothing but add facts. Else None."""
    source = decode(after)
    old, new = (Page("", code_stamps.without_stamps(text)) for text in (decode(before).text, source.text))
    known = {fact.id for fact in facts.facts_of(old)}
    added = [fact.span for fact in facts.facts_of(new) if fact.id not in known and facts.is_ours(new, fact)]
    if not added or entries.without(new.text, added) != old.text or source.raw is None:
        return None
    lines = "".join(f"{new.text[start:end]}\n" for start, end in added)
    return source.encode(f"{new.text[: new.frontmatter.body_start]}## {facts.HEADING}\n\n{lines}")
