"""Waits for the API server to catch up with a change."""

import time
from collections.abc import Callable

from shared.errors import Problem


def wait_until_clear(obstacle: Callable[[], str], seconds: float) -> None:
    """Polls until `obstacle` returns no message. At the deadline, raises its last one."""
    deadline = time.monotonic() + seconds
    while message := obstacle():
        if time.monotonic() > deadline:
            raise Problem(message)
        time.sleep(0.2)
