"""The program that runs one detached job: `python -m vaultmem.background.jobs NAME ROOT CALLER`."""

import os
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from vaultmem.background import session_jobs
from vaultmem.background.manager import Background
from vaultmem.errors import VaultError
from vaultmem.git import packing
from vaultmem.settings.caller import Caller
from vaultmem.store.store import Store


def _embed(store: Store, _: Caller) -> None:
    if hasattr(os, "nice"):
        os.nice(10)
    if embedder := store.embedder():
        embedder.update(wait=False)


def _pack(store: Store, _: Caller) -> None:
    packing.pack(store.repository)


JOBS: dict[str, Callable[[Store, Caller], object]] = {
    "start-session": session_jobs.start,
    "brief": session_jobs.brief,
    "brief-subagent": session_jobs.brief_subagent,
    "end-session": session_jobs.end,
    "index": session_jobs.index,
    "sync": session_jobs.sync,
    "embed": _embed,
    "pack": _pack,
}


def main(name: str, root: str, who: str) -> None:
    caller = Caller.from_json(who)
    # Only a hook's job has nobody else to report for it. Another's vault may have been a temporary one.
    errors = session_jobs.recording_errors() if caller.session else suppress(VaultError)
    with errors, closing(Background(Path(root))) as background:
        JOBS[name](background.store, caller)


if __name__ == "__main__":
    main(*sys.argv[1:])
