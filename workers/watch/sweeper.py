"""Rings timers and runs the sweep, and sleeps until one of them is due."""

import time
from collections.abc import Callable, Sequence

from shared.store.keys import WakeUp
from shared.store.leases import LOOK_AHEAD_SECONDS
from shared.store.scripts import Scripts
from shared.store.sweep import expire_leases, read_due, repeat_lost_wake_ups, wake_due_keys
from shared.store.timer_notices import TimerNotices
from workers.registry import CONTROLLERS

_TIMER_SECONDS = 0.1
_SWEEP_SECONDS = 0.5
"""Neither runs more often than this, however much is due."""


class Sweeper:
    def __init__(
        self, scripts: Scripts, notices: TimerNotices, publish: Callable[[Sequence[WakeUp]], None]
    ) -> None:
        self._scripts, self._notices, self._publish = scripts, notices, publish
        self._sweep_again_at = 0.0

    def step(self) -> None:
        due = read_due(self._scripts, list(CONTROLLERS))
        if due.timer <= 0:
            self._publish(wake_due_keys(self._scripts, "timer"))
        if due.sweep <= 0 and time.monotonic() >= self._sweep_again_at:
            self._sweep_again_at = time.monotonic() + _SWEEP_SECONDS
            self._publish(sweep(self._scripts))
        if (seconds := min(due.timer, due.sweep, LOOK_AHEAD_SECONDS)) > 0:
            self._notices.wait(seconds)
        else:
            time.sleep(_TIMER_SECONDS)


def sweep(scripts: Scripts) -> Sequence[WakeUp]:
    """Finds the keys that a crash or a lost message left waiting."""
    wake_ups = expire_leases(scripts)
    for controller in CONTROLLERS.values():
        wake_ups += repeat_lost_wake_ups(scripts, controller.name, controller.required_streams)
    return wake_ups
