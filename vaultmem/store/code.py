"""An open vault and its caller's code: stamp what is written, and stamp older memories from the history."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from itertools import islice

from vaultmem.anchors import evidence
from vaultmem.anchors.checkout import Checkout
from vaultmem.anchors.mentions import Mentions
from vaultmem.anchors.page_check import PageCheck
from vaultmem.errors import ConfigError
from vaultmem.index.claim_log import ClaimLog
from vaultmem.settings import project_keys
from vaultmem.settings.caller import Caller
from vaultmem.settings.project import Project
from vaultmem.state.counts import CHECKOUT
from vaultmem.store.store import Store
from vaultmem.text import builtins, claims, code_stamps, limits, secrets
from vaultmem.text.claims import Claim
from vaultmem.text.code_stamps import Stamp
from vaultmem.text.model import Page
from vaultmem.text.types import PAST_TYPES, SCRATCHPAD

READ_SECONDS, _WRITE_SECONDS = 2.0, 3.0
_MAX_STAMPED, _MAX_TRIED = 12, 100  # claims in one write; the others are stamped from the history when they are shown
_MAX_FRONTMATTER = limits.FRONTMATTER_BYTES * 3 // 4  # the rest is left for the user's own keys


def checkout_of(store: Store, seconds: float = READ_SECONDS, *, use_cache: bool = True) -> Checkout:
    with suppress(ConfigError):  # the project's config is broken, which is no reason to refuse a write or a recall
        return checkout_in(store.project, store.settings.projects, store.caller, seconds, use_cache=use_cache)
    return Checkout("", [], seconds)


def checkout_in(
    project: Project, renames: Mapping[str, str], caller: Caller, seconds: float, *, use_cache: bool = True
) -> Checkout:
    keys = project_keys.all_keys(project.repository, renames)
    return Checkout(
        project.code_root, keys, seconds, is_unnamed=project.is_unnamed, use_cache=use_cache, folder=caller.folder
    )


def page_check(log: ClaimLog, checkout: Checkout, path: str, text: str, changed: float) -> PageCheck:
    """`changed` dates the claims that are not committed yet."""
    return PageCheck(checkout, text, partial(_backfill, log, checkout, path, text, changed))


def describes_present(page: Page) -> bool:
    return page.type not in PAST_TYPES and page.path != SCRATCHPAD and not builtins.is_builtin(page)


def stamped(store: Store, before: str, page: Page, *, is_own: bool = False) -> str:
    """Return the page's text with a stamp for each new claim that cites the caller's code.

    The claims that `before` has keep their stamps, whether or not the writer sent those back.
    `is_own` says that the new claims are of the caller's project, whatever the page's is.
    """
    stamps = [*code_stamps.stamps_of(before), *code_stamps.stamps_of(page.text)]
    if (
        describes_present(page)
        and store.is_for_project
        and (is_own or _is_for_caller(store, page))
        and (checkout := checkout_of(store, _WRITE_SECONDS))
    ):
        old = {claim.key for claim in claims.claims_of(before)} | {stamp.key for stamp in stamps}
        new = (claim for claim in claims.claims_of(page.text) if claim.key not in old)
        stamps += (made := _stamps_for(new, checkout, is_shared=store.is_shared))
        if made:
            note_checkout(store)
    return with_stamps(page, stamps)


def stamp_line(store: Store, words: str) -> str:
    """Return the stamp of a fact that is not stored yet, or "" if it cites no code."""
    if not (store.is_for_project and (checkout := checkout_of(store, _WRITE_SECONDS))):
        return ""
    return "".join(stamp.line for stamp in _stamps_for([Claim(0, 0, words)], checkout, is_shared=store.is_shared))


def without_private_stamps(store: Store, page: Page) -> str:
    """Return the text for a team, without the stamps that name code which only the caller's checkout has."""
    checkout, stamps = checkout_of(store, _WRITE_SECONDS), code_stamps.stamps_of(page.text)
    private = [
        stamp
        for stamp in stamps
        if checkout.owns(stamp) and checkout.reveals(stamp, code_stamps.without_stamps(page.text))
    ]
    for stamp in private:
        checkout.keep_locally(stamp)
    return (
        code_stamps.with_stamps(page.text, set(stamps) - set(private), page.frontmatter.end) if private else page.text
    )


def note_checkout(store: Store) -> None:
    """Record where the caller's code is, so that the web UI can check memories against it."""
    with suppress(ConfigError):
        store.session_state.counts.add(CHECKOUT, filter(None, [store.project.code_root]))


def with_stamps(page: Page, stamps: Iterable[Stamp]) -> str:
    """Return the page's text with those of the stamps whose claims it has, if its frontmatter can take them."""
    if not ((stamps := list(stamps)) or code_stamps.PREFIX in page.text):
        return page.text
    block, keys = page.frontmatter, {claim.key for claim in claims.claims_of(page.text)}
    if block.problem or block.braces or min(claims.body_start(page.text), len(page.text)) != block.body_start:
        return page.text
    # A path and a hash in a row may look like a credential, and the write would be refused.
    stamps = [stamp for stamp in stamps if stamp.key in keys and not secrets.find(stamp.line)]
    room = _MAX_FRONTMATTER - len(code_stamps.LINE.sub("", page.text[: block.end]).encode())
    fitting = [stamp for stamp in dict.fromkeys(stamps) if (room := room - len(stamp.line)) >= 0]
    return code_stamps.with_stamps(page.text, fitting, block.end)


def _is_for_caller(store: Store, page: Page) -> bool:
    """Whether the page may be about the caller's code: it names that project, or has no `project` key at all."""
    with suppress(ConfigError):
        named = store.current_key(page.frontmatter.text("project"))
        return not page.frontmatter.find("project") or named == store.project_key
    return False


def _stamps_for(new: Iterable[Claim], checkout: Checkout, *, is_shared: bool) -> list[Stamp]:
    stamps: list[Stamp] = []
    with suppress(TimeoutError):
        for claim in islice(new, _MAX_TRIED):
            if len(stamps) == _MAX_STAMPED:
                break
            if (stamp := checkout.stamp(claim)).anchors and not (is_shared and checkout.reveals(stamp, claim.words)):
                stamps.append(stamp)
            elif Mentions(claim.words).may_cite_code:
                checkout.keep_locally(stamp)  # or the history would supply code that has just been deleted
    return stamps


def _before_rewording(text: str, claim: Claim) -> Stamp | None:
    """Return a stamp that has lost its claim, if this one says the same of the code."""
    keys, mentions = {one.key for one in claims.claims_of(text)}, Mentions(claim.words)
    orphans = (stamp for stamp in code_stamps.stamps_of(text) if stamp.key not in keys and stamp.anchors)
    return next((stamp for stamp in orphans if evidence.says_the_same(stamp.anchors, mentions)), None)


def _backfill(log: ClaimLog, checkout: Checkout, path: str, text: str, changed: float, claim: Claim) -> Stamp | None:
    """Return the stamp that the claim had, also in other words; else one from the code's history."""
    if not Mentions(claim.words).may_cite_code:
        return None
    origin = log.origins(path).get(claim.key)
    if origin and (dropped := code_stamps.parse(origin.stamps)):
        stamp = dropped[-1]
    elif earlier := _before_rewording(text, claim):
        stamp = earlier._replace(key=claim.key)
    else:
        stamp = checkout.stamp_at(claim, int(min(origin.time, changed) if origin else changed))
    checkout.keep_locally(stamp)
    return stamp
