"""The Celery configuration that workers, watchers and beat have in common.

Celery only carries wake-ups. Order, exclusivity and delivery come from the store, so messages are
never redelivered, retried or delayed, and have no results.
"""

import logging
from collections.abc import Iterable
from typing import Any

import redis
from celery import Celery, signals
from kombu import Queue
from kombu.exceptions import OperationalError

from shared.errors import Problem, Unreachable
from shared.logs import configure_logging
from shared.redis_client import broker_settings
from shared.store.keys import AHEAD_OF_ALL, BACKLOG_PRIORITY, WakeUp, queue_of

TURN_TASK = "batchyard.turn"
TICK_TASK = "batchyard.tick"
PROBE_TASK = "batchyard.probe"
TICK_QUEUE = queue_of("ticks")

_OUTAGES = (OperationalError, redis.RedisError)


def make_app() -> Celery:
    try:
        connection = broker_settings(
            priority_steps=[0, BACKLOG_PRIORITY],
            sep=":",  # Between a queue and its priority, in the name of a list.
            # Acks cost two round trips a message, and can kill the worker when Redis restarts.
            ack_emulation=False,
            socket_keepalive=True,
        )
    except Problem as problem:  # Celery would wrap it in a traceback.
        raise SystemExit(f"error: {problem}") from None
    app = Celery("batchyard")
    app.conf.update(
        connection,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        accept_content=["json"],
        task_serializer="json",
        event_serializer="json",
        task_ignore_result=True,
        task_publish_retry=False,
    )
    return app


def publish(app: Celery, wake_ups: Iterable[WakeUp]) -> None:
    """Sends wake-ups. The sweep repeats any that this fails to send."""
    for key, woken_at in wake_ups:
        subject = "/".join(filter(None, (key.namespace, key.name)))
        _send(
            app,
            TURN_TASK,
            args=(str(key), woken_at),
            queue=queue_of(key.controller),
            priority=0 if woken_at == AHEAD_OF_ALL else BACKLOG_PRIORITY,
            argsrepr=f"{key.controller} {subject}".rstrip(),  # What Flower shows.
        )


def send_tick(app: Celery) -> None:
    # Ticks pile up while no worker runs, and only the latest matters.
    _send(app, TICK_TASK, queue=TICK_QUEUE, expires=5)


def send_probe(app: Celery, queue: Queue) -> None:
    _send(app, PROBE_TASK, queue=queue, exchange="", routing_key=queue.name)


def _send(app: Celery, task: str, **options: Any) -> None:
    try:
        app.send_task(task, ignore_result=True, **options)
    except _OUTAGES as error:
        raise Unreachable(f"cannot send a message through Redis: {error}") from None


@signals.setup_logging.connect  # type: ignore[untyped-decorator]
def _use_our_logging(**_: Any) -> None:
    configure_logging()
    for handler in logging.getLogger().handlers:
        handler.addFilter(_drop_outage_traceback)


def _drop_outage_traceback(record: logging.LogRecord) -> bool:
    if record.exc_info and isinstance(record.exc_info[1], _OUTAGES):
        record.exc_info = None
    return True
