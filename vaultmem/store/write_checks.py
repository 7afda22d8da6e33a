"""What a write may not do to a page. A fault that the page already had is no reason to refuse."""

import os
from collections.abc import Iterable, Sequence

from vaultmem import validation
from vaultmem.errors import InvalidInputError, StorageError
from vaultmem.merge.outcome import Collision
from vaultmem.replies import parts
from vaultmem.store.store import Store
from vaultmem.text import code_stamps, limits, placeholders, secrets
from vaultmem.text.model import Page
from vaultmem.text.types import FOLDERS

_SMALL_LOSS = 200  # characters; a stub may be rewritten freely
_FEW_WORDS = 50


def check_size(data: bytes) -> None:
    if len(data) > limits.PAGE_BYTES:
        raise InvalidInputError(validation.TEXT_TOO_LARGE)


def check_page(store: Store, new: Page, old: Page | None) -> None:
    block = new.frontmatter
    if block.problem and not (old and old.frontmatter.problem and old.frontmatter.past_limit >= block.past_limit):
        advice = (
            "Move the bulk into the body."
            if block.past_limit
            else "Fix it; a value with a colon or a symbol needs quotes."
        )
        raise InvalidInputError(f"Bad frontmatter, {block.problem}. {advice}")
    types = [*FOLDERS, *store.settings.types]
    if new.type and new.type not in types and not (old and old.type == new.type):
        raise InvalidInputError(f"Unknown type {new.type[:60]!r}. Use one of: {', '.join(types)}.")


def check_losses(base: Page, written: Page, current: Page, result: Page) -> None:
    """Refuse a whole-page write that drops most of the page, a hidden credential or an open conflict."""
    before, after = (len(code_stamps.without_stamps(page.text).strip()) for page in (base, written))
    if 2 * after < before and (before - after >= _SMALL_LOSS or not after):
        raise InvalidInputError(
            f"This would drop most of {current.path} ({before:,} characters to {after:,}). "
            "Use `edit` to change a part, or pass `force` if the rest should go."
        )
    if written.text.count(secrets.BLANK) > base.text.count(secrets.BLANK) and secrets.find(base.text):
        raise InvalidInputError(f"`read` hid a credential in {current.path}, and this would overwrite it. Use `edit`.")
    kept = {callout.other for callout in result.conflicts}
    if len(result.conflicts) < len(current.conflicts) or any(
        callout.other not in kept for callout in current.conflicts
    ):
        raise InvalidInputError(
            f"This would drop an open [!conflict] callout from {current.path}. "
            "Keep it, settle it with `edit`, or pass `force`."
        )


def check_placeholder(base: Page, text: str, advice: str) -> None:
    if note := placeholders.find(code_stamps.without_stamps(base.text), code_stamps.without_stamps(text)):
        raise InvalidInputError(
            f"{note[:100]!r} looks like a placeholder, and the text of {base.path} that it stands for would be lost. "
            f"Nothing was written. {advice}"
        )


def check_unread_parts(base: Page, text: str) -> None:
    """Refuse a write that lacks what comes after the part of the page that one `read` gives."""
    if later := placeholders.words(base.text[len(parts.first_part(base.text)) :]):
        lost = (placeholders.words(base.text) - placeholders.words(text)) & later
        if lost.total() > min(_FEW_WORDS, later.total() // 2):
            raise InvalidInputError(
                f"{base.path} is longer than one `read` shows, and this would drop text from its later parts. "
                "Nothing was written. Use `edit` to change a part, or pass `force` if that text should go."
            )


def check_writable(store: Store, paths: Iterable[str]) -> None:
    folder = store.worktree.folder
    for path in paths:
        if reason := store.worktree.why_not_committable(path):
            raise InvalidInputError(
                f"{path} cannot be committed: {reason}. Use another place, or change it in an editor."
            )
        info = folder.stat_file(path)
        if info and not (info.st_mode & 0o222 and os.access(folder.native(path), os.W_OK)):
            raise StorageError(f"{path} is read-only. Make it writable and try again.")


def describe_collisions(collisions: Sequence[Collision], current: str) -> str:
    """List both versions of each colliding line, saying which the page has now."""
    lines = []
    for collision in collisions[:5]:
        now, wanted = collision.standing, collision.other
        if collision.remark:
            lines.append(f"{now[:500]} {collision.remark}")
            continue
        if now not in current or (wanted in current and len(wanted) > len(now)):
            now, wanted = wanted, now
        lines += [f"now:   {now[:500] or '(removed)'}", f"yours: {wanted[:500] or '(removed)'}"]
    if len(collisions) > 5:
        lines.append(f"and {len(collisions) - 5} more")
    return "\n".join(lines)
