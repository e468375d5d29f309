"""Runs what a turn must not wait for, such as a call to a server that may never answer.

The pool has few processes, and a turn that waited would hold one of them. A background call holds
only a thread. It starts after its turn has committed, and its result reaches the key as mail.
"""

import threading
from collections.abc import Callable
from contextvars import copy_context

from shared.logs import log_retry

_MAX_CONCURRENT = 256

_slots = threading.BoundedSemaphore(_MAX_CONCURRENT)


def in_background(call: Callable[[], None]) -> None:
    """Drops the call if too many are under way. Its key's timer will ask for it again."""
    if not _slots.acquire(blocking=False):
        return

    def run() -> None:
        try:
            call()
        except Exception as error:
            log_retry(error)
        finally:
            _slots.release()

    threading.Thread(target=copy_context().run, args=(run,), name="background", daemon=True).start()
