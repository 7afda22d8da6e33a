"""At Stop: send a loop's session back to its next task, or release it. In doubt it is released."""

from contextlib import suppress
from pathlib import Path

from vaultmem.base import appdata, disk, tokens
from vaultmem.state.loops import Binding, LoopBindings
from vaultmem.text import limits, loops, secrets
from vaultmem.text.encoding import decode
from vaultmem.text.model import Page

_MAX_STALLS = 3
_TASK_TOKENS = 300
_GO_ON = """\
vaultmem: the loop {path} has {settled} of {total} tasks settled. The next open task on that page is:
> {task}
Do it and verify it by real output. Then `edit` the page: change its `[ ]` to `[x]`, and append any surprise to \
Findings. If it cannot be done, or needs the user, change it to `[!]` and give the reason. {after}"""
_END = "call `vault` with action loop and target end."
_RESUME = 'To go on, say "resume the loop".'


def at_stop(root: str, bindings: LoopBindings, binding: Binding, most_stops: int) -> tuple[str, str]:
    """Return the instruction that sends the session back, or else a notice for the user that the loop has stopped."""
    page, name = _read(root, binding.path), tokens.line(binding.path, 80)
    problem = loops.problem_of(page) if page else "its page is gone or cannot be read"
    if page is None or problem:
        bindings.release(binding.path)
        return "", f"stopped the loop {name}: {problem}. Restore the page. {_RESUME}"
    tasks = loops.tasks_of(page)
    waiting = [task.text for task in tasks if task.state == loops.OPEN]
    settled = _keys([task.text for task in tasks if task.state != loops.OPEN])
    stalls = binding.stalls + 1 if binding.stops and settled <= binding.settled else 0
    if why := _why_stop(page, len(waiting), stalls, binding.stops, most_stops):
        bindings.release(binding.path)
        done = sum(task.state == loops.DONE for task in tasks)
        return "", f"stopped the loop {name} with {done} of {len(tasks)} tasks done: {why}"
    bindings.count_stop(binding.owner, stalls, settled | binding.settled)
    instruction = _GO_ON.format(
        path=name,
        settled=len(tasks) - len(waiting),
        total=len(tasks),
        task=tokens.line(secrets.masked(waiting[0][:8000]), _TASK_TOKENS),
        after=f"If the user wants to stop, {_END}" if waiting[1:] else f"It is the last, so then {_END}",
    )
    return instruction, ""


def _why_stop(page: Page, waiting: int, stalls: int, stops: int, cap: int) -> str:
    if loops.has_ended(page):
        return "it was ended."
    if not waiting:
        return "none is open. `vaultmem loop end` proposes its lessons."
    if stalls >= _MAX_STALLS:
        return f"it stopped {stalls} times with no progress. {_RESUME}"
    return f"it reached max_loop_stops, which is {cap}. {_RESUME}" if stops >= cap else ""


def _keys(texts: list[str]) -> frozenset[str]:
    """Return a checksum for each task. Two in the same words get different ones."""
    return frozenset(appdata.checksum(f"{texts[:number].count(text)} {text}") for number, text in enumerate(texts))


def _read(root: str, path: str) -> Page | None:
    folder = disk.Folder(Path(root))
    with suppress(OSError):
        if (info := folder.stat_file(path)) and info.st_size <= limits.PAGE_BYTES:
            return Page(path, decode(folder.read(path) or b"").text)
    return None
