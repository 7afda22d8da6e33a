"""The program that runs one detached job: `python -m vaultmem.server.jobs NAME ROOT CALLER SCOPE`."""

import os
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from vaultmem.errors import VaultError
from vaultmem.git import packing
from vaultmem.server import session_jobs
from vaultmem.server.pool import VaultPool
from vaultmem.settings.caller import Caller
from vaultmem.store.vaults import Vaults


def _embed(vaults: Vaults) -> None:
    if hasattr(os, "nice"):
        os.nice(10)
    embedders = [*vaults.each(lambda store: store.embedder()).values(), vaults.docs.embedder() if vaults.docs else None]
    for embedder in filter(None, embedders):
        embedder.update(wait=False)


def _pack(vaults: Vaults) -> None:
    packing.pack(vaults.default.repository)


JOBS: dict[str, Callable[[Vaults], object]] = {
    "start-session": session_jobs.start,
    "brief": session_jobs.brief,
    "brief-subagent": session_jobs.brief_subagent,
    "end-session": session_jobs.end,
    "index": session_jobs.index,
    "sync": session_jobs.sync,
    "embed": _embed,
    "pack": _pack,
}


def main(name: str, root: str, who: str, scope: str = "alone") -> None:
    caller = Caller.from_json(who)
    # Only a hook's job has nobody else to report for it. Another's vault may have been a temporary one.
    errors = session_jobs.recording_errors() if caller.session else suppress(VaultError)
    with errors, closing(VaultPool(Path(root), alone=scope == "alone")) as pool:
        JOBS[name](Vaults(pool, caller))


if __name__ == "__main__":
    main(*sys.argv[1:])
