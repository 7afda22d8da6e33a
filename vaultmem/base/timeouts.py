"""Give up on work that takes too long, on any system."""

import _thread
from collections.abc import Callable


def within(seconds: float, work: Callable[[], str]) -> str | None:
    """None if it has not answered by then. It is left running."""
    done = _thread.allocate_lock()
    done.acquire()
    answers = []

    def run() -> None:
        try:
            answers.append(work())
        finally:
            done.release()

    _thread.start_new_thread(run, ())
    done.acquire(timeout=seconds)
    return answers[0] if answers else None
