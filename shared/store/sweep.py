"""Wakes keys for alarms, expired leases and lost wake-ups. Many processes may do so at once."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from shared.store.keys import AHEAD_OF_ALL, WakeUp, backlog_of
from shared.store.leases import FAILING_AFTER
from shared.store.scripts import Scripts

PUBLISH_GRACE_SECONDS = 2
CRASH_PAUSE_SECONDS = 30


class Due(NamedTuple):
    """The seconds until each has something to do. They are infinite if nothing is in sight."""

    timer: float
    tick: float
    sweep: float


def read_due(scripts: Scripts, controllers: Sequence[str] = ()) -> Due:
    seconds = scripts.run("read_due", controllers=controllers, grace=PUBLISH_GRACE_SECONDS)
    return Due(*map(float, seconds))


def wake_due_keys(scripts: Scripts, clock: Literal["timer", "tick"]) -> list[WakeUp]:
    """Watch processes call it for timers, and beat's task for ticks."""
    return scripts.run_and_wake("wake_due_keys", clock=clock)


def expire_leases(scripts: Scripts) -> list[WakeUp]:
    """These keys have already waited in the backlog once, so they now skip it."""
    expired = scripts.run_and_wake(
        "expire_leases", failing_after=FAILING_AFTER, pause=CRASH_PAUSE_SECONDS
    )
    return [WakeUp(key, AHEAD_OF_ALL) for key, _ in expired]


def repeat_lost_wake_ups(scripts: Scripts, controller: str, streams: Sequence[str]) -> list[WakeUp]:
    return scripts.run_and_wake(
        "repeat_wake_ups",
        controller=controller,
        streams=streams,
        queue=backlog_of(controller),
        grace=PUBLISH_GRACE_SECONDS,
    )
