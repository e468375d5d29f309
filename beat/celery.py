"""The Celery app behind `celery -A beat beat`.

Beat only ticks, and only when something is due. That follows from the alarms that keys have set, so
two beats, or none for an hour, change only when things happen.
"""

import sys
import time
from functools import cache
from typing import Any

from celery import signals
from celery.beat import Scheduler

from shared.broker import make_app, send_tick
from shared.errors import Problem
from shared.health import Heartbeat, serve_health
from shared.logs import log_retry
from shared.store.presence import ANNOUNCE_SECONDS, announce
from shared.store.scripts import Scripts
from shared.store.sweep import read_due

_LOOK_SECONDS = 1
_HEARTBEAT = Heartbeat()
_scripts = cache(Scripts.connect)


class TickScheduler(Scheduler):  # type: ignore[misc]
    """Unlike Celery's default, it has no schedule, and no file for two beats to fight over."""

    _announce_at = 0.0

    def tick(self, *_: Any, **__: Any) -> float:
        """Returns the seconds until it is to be called again."""
        try:
            if (seconds := read_due(_scripts()).tick) <= 0:
                send_tick(self.app)
        except Problem as problem:
            log_retry(problem)
            _HEARTBEAT.beat(str(problem))
            return _LOOK_SECONDS
        _HEARTBEAT.beat()
        if time.monotonic() >= self._announce_at:
            self._announce_at = time.monotonic() + ANNOUNCE_SECONDS
            announce(_scripts(), "beat")
        return seconds if 0 < seconds < _LOOK_SECONDS else _LOOK_SECONDS


app = make_app()
app.conf.beat_scheduler = TickScheduler


@signals.beat_init.connect  # type: ignore[untyped-decorator]
def _prepare_beat(**_: Any) -> None:
    try:
        _scripts().refuse_an_evicting_server()
        serve_health({"ticks": _HEARTBEAT})
    except Problem as problem:
        sys.exit(f"error: {problem}")
