"""Give up on work that takes too long, on any system. A hook's process imports this before it connects."""

import _thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    T = TypeVar("T")


def call_with_timeout(seconds: float, work: "Callable[[], T]") -> "T":
    """Return what `work` returns, or raise TimeoutError. Late work goes on in a thread that does not delay the exit."""
    done = _thread.allocate_lock()
    done.acquire()
    results: list[T] = []
    errors: list[BaseException] = []

    def run() -> None:
        try:
            results.append(work())
        except BaseException as error:
            errors.append(error)
        finally:
            done.release()

    _thread.start_new_thread(run, ())
    if not done.acquire(timeout=seconds):
        raise TimeoutError
    if errors:
        raise errors[0]
    return results[0]
