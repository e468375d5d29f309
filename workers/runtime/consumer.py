"""The part of a Celery worker that takes messages, and the proof that it still does.

A worker can stay connected and yet take nothing. So each sends itself probes, through a queue of
its own, and counts the arrival of any message as a heartbeat.
"""

import secrets
import threading
import time
from functools import partial
from typing import Any

from celery import signals
from celery.worker.consumer import Consumer
from kombu import Queue
from kombu.asynchronous import get_event_loop

from shared.broker import send_probe
from shared.errors import Problem
from shared.health import Heartbeat
from shared.settings import settings
from shared.store.keys import queue_of
from shared.store.presence import ANNOUNCE_SECONDS, announce
from shared.store.scripts import Scripts

HEARTBEAT = Heartbeat()

_PROBE_SECONDS = 5
_PROBE_LIFE_SECONDS = 60
_LONGEST_RECONNECT_SECONDS = 2
_EVENT_DELAY_SECONDS = 0.25
_FLOWER_HEARTBEAT_SECONDS = 5

# Undeclared, it exists in Redis only while it holds a probe.
_probes = Queue(queue_of(f"probes.{secrets.token_hex(8)}"), no_declare=True)


class WorkerConsumer(Consumer):  # type: ignore[misc]
    """Workers coordinate only through the store, so Celery's gossip and mingle are turned off."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        options["heartbeat_interval"] = (
            options.get("heartbeat_interval") or _FLOWER_HEARTBEAT_SECONDS
        )
        super().__init__(*arguments, **options | {"without_gossip": True, "without_mingle": True})
        self._probing: Any = None
        self._flush_due_at = 0.0
        self._announcing: Any = None
        self._scripts = Scripts.connect()
        if settings().health_port:
            self.app.amqp.queues.select_add(_probes)

    def ensure_connected(self, connection: Any) -> Any:
        """Celery's own pauses grow to 30 s, and work would wait for them after an outage."""
        ensure = partial(connection.ensure_connection, interval_max=_LONGEST_RECONNECT_SECONDS)

        def ensure_and_report(on_error: Any, *arguments: Any, **options: Any) -> Any:
            def report(*error: Any) -> None:
                HEARTBEAT.beat("cannot reach Redis")
                on_error(*error)

            return ensure(report, *arguments, **options)

        connection.ensure_connection = ensure_and_report
        try:
            return super().ensure_connected(connection)
        finally:
            del connection.ensure_connection

    def on_ready(self) -> None:
        """Called after each reconnection too."""
        super().on_ready()
        for timer in filter(None, (self._probing, self._announcing)):
            timer.cancel()
        self._announce()
        self._announcing = self.timer.call_repeatedly(ANNOUNCE_SECONDS, self._announce)
        if settings().health_port:
            seconds = min(_PROBE_SECONDS, settings().health_stall_seconds / 3)
            self._probing = self.timer.call_repeatedly(seconds, self._probe)

    def on_send_event_buffered(self) -> None:
        """Batches Flower's events, which Celery would publish one by one between turns."""
        if self.hub and time.monotonic() >= self._flush_due_at:
            self._flush_due_at = time.monotonic() + _EVENT_DELAY_SECONDS
            self.hub.call_later(_EVENT_DELAY_SECONDS, self._flush_events)

    def _announce(self) -> None:
        if self.task_consumer:  # There is none while it stops, or reconnects.
            announce(self._scripts, "worker", [queue.name for queue in self.task_consumer.queues])

    def stop(self) -> None:
        """Closing the channel gives back the wake-ups that it has taken ahead. Celery would close
        it only once the turns under way have ended."""
        super().stop()
        self.shutdown()

    def _probe(self) -> None:
        try:
            send_probe(self.app, _probes)
            self._scripts.run("expire_queue", queue=_probes.name, seconds=_PROBE_LIFE_SECONDS)
        except Problem as problem:
            HEARTBEAT.beat(str(problem))


@signals.worker_shutting_down.connect  # type: ignore[untyped-decorator]
def _wake_the_event_loop(**_: Any) -> None:
    """Celery's signal handler only sets a flag, which a busy worker would not see for seconds.
    Only a call from another thread interrupts the loop's wait."""
    if hub := get_event_loop():
        threading.Thread(target=hub.call_soon, args=(lambda: None,), daemon=True).start()


@signals.task_received.connect  # type: ignore[untyped-decorator]
def _note_progress(**_: Any) -> None:
    HEARTBEAT.beat()
