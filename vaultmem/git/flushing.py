"""Run fsync calls in parallel. A file system commits simultaneous syncs together, so they cost one wait."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor


@cache
def _pool(_process: int) -> "ThreadPoolExecutor":
    """Return this process's thread pool. A fork has none of its parent's threads."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(6, "vaultmem-flush")


@contextmanager
def in_background(flushes: Iterable[Callable[[], None]]) -> Iterator[None]:
    """Run the calls in threads while the block runs, and wait for all of them when it exits."""
    running = []
    for flush in flushes:
        try:
            running.append(_pool(os.getpid()).submit(flush))
        except RuntimeError:  # Python is exiting, and starts no more work
            flush()
    try:
        yield
    finally:
        errors = [error for future in running if (error := future.exception())]
    if errors:
        raise errors[0]


def in_parallel(flushes: Iterable[Callable[[], None]]) -> None:
    with in_background(flushes):
        pass
