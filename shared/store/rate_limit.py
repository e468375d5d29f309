"""One limit on API requests for all of a deployment's processes together."""

import time
from collections.abc import Callable

from shared.settings import settings
from shared.store.scripts import Scripts


def seconds_until_slot(scripts: Scripts, per_second: float) -> float:
    return float(scripts.run("take_request_slot", rate=per_second))


def throttle(scripts: Scripts) -> Callable[[], None] | None:
    """What to call before each request, if there is a limit."""
    rate = settings().api_requests_per_second
    return (lambda: time.sleep(seconds_until_slot(scripts, rate))) if rate else None
