"""Parse many pages on several cores. multiprocessing would run the main script of whoever imports us again."""

import gc
import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import islice

from vaultmem.base.process import start_module
from vaultmem.index.parse import Job, ParsedPage, parse_page

_MAX_WORKERS = 4
_BATCH = 40  # pages
_AHEAD = 25  # batchs, so that the workers go on while a batch is committed


def parse_in_workers(jobs: Iterable[Job]) -> Iterator[ParsedPage]:
    """Parse the pages, keeping their order. A worker that fails leaves its share to this process."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if cores < 2:
        yield from map(parse_page, jobs)
        return
    own, started = threading.local(), []

    def work(batch: list[Job]) -> list[ParsedPage]:
        with suppress(OSError, EOFError, pickle.PickleError):
            if not hasattr(own, "worker"):
                own.worker = _start()
                started.append(own.worker)
            pickle.dump(batch, own.worker.stdin)
            own.worker.stdin.flush()
            done: list[ParsedPage] = pickle.load(own.worker.stdout)
            return done
        return list(map(parse_page, batch))

    pool, remaining = ThreadPoolExecutor(min(cores, _MAX_WORKERS)), iter(jobs)
    futures = (pool.submit(work, batch) for batch in iter(lambda: list(islice(remaining, _BATCH)), []))
    try:
        waiting: deque[Future[list[ParsedPage]]] = deque(islice(futures, _AHEAD))
        while waiting:
            waiting.extend(islice(futures, 1))
            yield from waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
        for worker in started:
            with suppress(OSError), worker:
                worker.kill()


def _start() -> subprocess.Popen[bytes]:
    return start_module("vaultmem.index.workers", stdin=subprocess.PIPE, stdout=subprocess.PIPE)


if __name__ == "__main__":
    gc.set_threshold(50_000)
    while True:  # until its input ends, which raises
        pickle.dump(list(map(parse_page, pickle.load(sys.stdin.buffer))), sys.stdout.buffer)
        sys.stdout.buffer.flush()
