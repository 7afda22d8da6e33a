"""Embed a vault's pages in a process of its own, which outlives the command that started it."""

import os
import sys
from contextlib import closing
from pathlib import Path

from vaultmem.store.store import Store

if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(10)
    with closing(Store(Path(sys.argv[1]))) as store:
        store.aids.semantic().update(wait=False)
