"""The Celery app behind `celery -A beat beat`.

Beat only ticks, once a second. What is due follows from the alarms that keys have set, so two
beats, or none for an hour, change only when things happen.
"""

from typing import Any

from celery.beat import Scheduler

from shared.broker import make_app, send_tick
from shared.errors import Unreachable
from shared.logs import complain


class TickScheduler(Scheduler):  # type: ignore[misc]
    """Unlike Celery's default, it keeps no file for two beats to fight over."""

    def apply_entry(self, entry: Any, producer: Any = None) -> None:
        try:
            send_tick(self.app)
        except Unreachable as problem:
            complain(problem)

    # The base class would block here, with a connection of its own, until Redis is back.
    producer = None


app = make_app()
app.conf.update(
    beat_scheduler=TickScheduler,
    beat_schedule={"tick": {"task": "tick", "schedule": 1.0}},
    result_expires=None,  # Or Celery adds a nightly clean-up of results, which we never store.
)
