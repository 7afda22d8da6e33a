"""`read`: a page or one section, now or at an older rev."""

import time

from vaultmem import validation
from vaultmem.base.times import date_of
from vaultmem.errors import NotFoundError
from vaultmem.index.history import Revision
from vaultmem.ops import showing
from vaultmem.page import names
from vaultmem.page.encoding import decode, rev_of
from vaultmem.page.model import Page
from vaultmem.page.sections import find_section
from vaultmem.results.pages import ReadResult
from vaultmem.settings.caller import Caller
from vaultmem.state import showings
from vaultmem.state.counts import READ, VISIT
from vaultmem.state.session_log import SessionLog, page_key, whole_page_key
from vaultmem.store import lookup, revs
from vaultmem.store.review_status import ReviewStatus
from vaultmem.store.store import Store


def read(
    store: Store, caller: Caller, reference: str, section: str | None, rev: str | None, as_of: object = None
) -> ReadResult:
    if (moment := validation.as_of(as_of)) and moment <= time.time() and not rev:
        path, rev = _as_of(store, reference, moment)
    else:
        path = (lookup.existing_or_former if rev else lookup.require_page)(store, reference)
    committed = store.worktree.committed(path)
    if rev:
        data = at_rev(store, path, rev)
    else:
        data = lookup.load(store, path)
        if not committed or not committed.id.startswith(rev_of(data)):
            store.revs.keep(data)
    text = decode(data).text
    page = Page(path, store.redact(text) if store.guard.scanner([committed]).new_secrets(text) else text)
    content = page.text
    linked = names.split_reference(reference)[1]
    if name := section or ("" if linked.startswith("^") else linked):
        found = find_section(page.sections, name)
        content = page.text[found.start : found.end]
    for kind in (VISIT, READ) if caller.counts_visits else ():
        store.state.counts.add(kind, [path])
    if caller.counts_visits:
        showings.record(store.state.folder, showings.READ, [path])
    if caller.context and not (rev or name):
        showing.mark(
            SessionLog(store.state.folder, caller.context), [page_key(path), whole_page_key(path, rev_of(data))]
        )
    targets = store.catalog.resolve_links(path, [link.target for link in page.links])
    return ReadResult(
        path=path,
        title=page.title,
        type=page.type,
        rev=rev_of(data),
        content=content,
        sections=[section.label for section in page.sections],
        links=list(dict.fromkeys(found or target for target, found in targets.items())),
        backlinks=store.catalog.backlinks(path),
        tags=page.tags,
        aliases=page.aliases,
        unreviewed=ReviewStatus(store).is_unreviewed(page),
    )


def _as_of(store: Store, reference: str, moment: float) -> tuple[str, str]:
    """Return the page's path, and its last rev before the moment."""
    history, path = store.history(), lookup.existing_or_former(store, reference)
    # The name may be an alias now, as after a merge.
    key = names.link_key(names.split_reference(reference)[0])
    namesakes = history.former_paths(key) if key != names.link_key(path) else []
    path = next((one for one in namesakes if (then := _last_before(history.of_page(one), moment)) and then.rev), path)
    if store.index.is_ignored(path):
        raise NotFoundError(f"Git now ignores {path}, so its past is not shown. `history` lists its versions.")
    then = _last_before(revisions := history.of_page(path), moment)
    if then and then.rev:
        return path, then.rev
    if then:
        what = f"it was deleted or moved on {date_of(then.commit.time)}"
    else:
        what = f"it was first committed on {date_of(revisions[-1].commit.time)}" if revisions else "it is not committed"
    raise NotFoundError(f"{path} did not exist as of {date_of(moment - 1)}: {what}. `history` lists its versions.")


def _last_before(revisions: list[Revision], moment: float) -> Revision | None:
    return next((revision for revision in revisions if revision.commit.time < moment), None)


def at_rev(store: Store, path: str, rev: str) -> bytes:
    current = store.worktree.read(path)
    if current is not None and rev_of(current).startswith(revs.checked(rev)):
        return current
    return store.revs.text(path, rev)
