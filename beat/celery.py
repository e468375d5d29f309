"""The Celery app behind `celery -A beat beat`.

Beat only ticks, once a second. What is due follows from the alarms that keys have set, so two
beats, or none for an hour, change only when things happen.
"""

import sys
from functools import cache
from typing import Any

from celery import signals
from celery.beat import Scheduler

from shared.broker import make_app, send_tick
from shared.errors import Problem, Unreachable
from shared.health import Heartbeat, serve_health
from shared.logs import log_retry
from shared.store.presence import announce
from shared.store.scripts import Scripts

_HEARTBEAT = Heartbeat()
_scripts = cache(Scripts.connect)


class TickScheduler(Scheduler):  # type: ignore[misc]
    """Unlike Celery's default, it keeps no file for two beats to fight over."""

    def apply_entry(self, entry: Any, producer: Any = None) -> None:
        try:
            send_tick(self.app)
        except Unreachable as problem:
            log_retry(problem)
            _HEARTBEAT.beat(str(problem))
        else:
            _HEARTBEAT.beat()
            announce(_scripts(), "beat")

    # The base class would block here, with a connection of its own, until Redis is back.
    producer = None


app = make_app()
app.conf.update(
    beat_scheduler=TickScheduler,
    beat_schedule={"tick": {"task": "tick", "schedule": 1.0}},
    result_expires=None,  # Or Celery adds a nightly clean-up of results, which we never store.
)


@signals.beat_init.connect  # type: ignore[untyped-decorator]
def _prepare_beat(**_: Any) -> None:
    try:
        _scripts().refuse_an_evicting_server()
        serve_health({"ticks": _HEARTBEAT})
    except Problem as problem:
        sys.exit(f"error: {problem}")
