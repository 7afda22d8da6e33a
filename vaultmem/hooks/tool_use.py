"""The capture buffer: checksums of what was edited and run, and never any text of it."""

from vaultmem.base import appdata, commands
from vaultmem.clients.events import Event, Reply
from vaultmem.settings.config import UserConfig
from vaultmem.state.session_log import SessionLog

EDIT, FAIL, PASS, FIX = "edit", "fail", "pass", "fix"

_POINTS = {EDIT: 1.0, FAIL: 1.0, PASS: 0.25, FIX: 3.0}  # and one more for each file
_SUBSTANTIAL = 6
_MAX_NUDGES = 3
_NUDGE = (
    "vaultmem: `{program}` failed earlier and passes now. If the cause was not obvious, "
    "`remember` it in one line, with `auto` and a `confidence`: the error's own words in backticks, the cause, "
    "the fix, and the paths of the files. The lesson then comes back when that error or those files do."
)


def is_on(settings: UserConfig) -> bool:
    return settings.capture_buffer and settings.auto_capture != "off"


def after_tool(event: Event, settings: UserConfig, session: SessionLog) -> Reply:
    call = event.call
    if not is_on(settings):
        return Reply()
    if call.edited:
        session.add(EDIT, *map(appdata.checksum, call.edited))
    elif not call.is_unfinished and (words := commands.command_words(call.command)) and words[0] != "vaultmem":
        return _after_command(event, words, session)
    return Reply()


def _after_command(event: Event, words: list[str], session: SessionLog) -> Reply:
    key = " ".join(appdata.checksum(word)[:6] for word in words[:12])
    if commands.has_failed(event.call.command, event.call.output, event.call.code):
        session.add(FAIL, key)
        return Reply()
    rows = session.rows(FAIL, FIX)
    failing = [failed for failed, kind in {value: kind for kind, value, _ in rows}.items() if kind == FAIL]
    # `pytest` passing fixes `pytest tests/a.py`, but not the other way round.
    fixed = [failed for failed in failing if f"{failed} ".startswith(f"{key} ")]
    if not fixed:
        session.add(PASS)
        return Reply()
    session.add(FIX, *fixed)
    if event.agent or len(session.rows("nudged")) >= _MAX_NUDGES or not session.claim("nudged", [key]):
        return Reply()
    plain = [word for word in words[:2] if word.replace(".", "").replace("-", "").isalnum() and len(word) < 20]
    return Reply(_NUDGE.format(program=" ".join(plain) or "A command"))


def is_substantial(session: SessionLog) -> bool:
    rows = session.rows(*_POINTS)
    files = {value for kind, value, _ in rows if kind == EDIT}
    return len(files) + sum(_POINTS[kind] for kind, _, _ in rows) >= _SUBSTANTIAL
