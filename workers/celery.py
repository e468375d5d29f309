"""The Celery app behind `celery -A workers worker` and `celery -A workers flower`."""

import os
import socket
from functools import cache, partial
from typing import Any

from celery import signals
from celery.exceptions import TimeLimitExceeded, WorkerLostError
from kombu import Queue

from shared.broker import PROBE_TASK, TICK_QUEUE, TICK_TASK, TURN_TASK, make_app, publish
from shared.errors import Problem
from shared.health import serve_health
from shared.kube.client import Kube
from shared.logs import current_key, log, log_retry
from shared.store.keys import Key, WakeUp, queue_of
from shared.store.metrics import keep_flushing_counts
from shared.store.rate_limit import throttle
from shared.store.scripts import Scripts
from shared.store.sweep import wake_due_keys
from workers.registry import CONTROLLERS
from workers.runtime.consumer import HEARTBEAT, WorkerConsumer
from workers.runtime.flower import TurnRequest, set_safe_defaults
from workers.runtime.python_gc import collect_less_often
from workers.runtime.runner import Runner

app = make_app()
app.conf.update(
    task_queues=[
        Queue(name, routing_key=name)
        for name in dict.fromkeys((TICK_QUEUE, *map(queue_of, CONTROLLERS)))
    ],
    task_default_queue=TICK_QUEUE,
    # A turn renews its lease for as long as it lives, so a hung one has to be killed.
    task_time_limit=300,
    worker_consumer=WorkerConsumer,
    worker_concurrency=4,
    worker_prefetch_multiplier=1,
    worker_send_task_events=True,
    worker_disable_rate_limits=True,
    worker_enable_prefetch_count_reduction=False,
)
set_safe_defaults()


@cache
def _runner() -> Runner:
    """Made on first use, so that each forked process has its own connections."""
    scripts = Scripts.connect()
    kube = Kube.connect(throttle=throttle(scripts))
    keep_flushing_counts(scripts)
    return Runner(scripts, kube, partial(publish, app))


@app.task(name=TURN_TASK, send_events=False, Request=TurnRequest)  # type: ignore[untyped-decorator]
def turn(key: str, woken_at: str) -> str:
    current_key.set(key)  # It stays set, for what Celery logs of a task that has raised.
    wake_up = WakeUp(Key.parse(key), woken_at)
    if wake_up.key.controller not in CONTROLLERS:
        return ""
    try:
        return _runner().run(CONTROLLERS[wake_up.key.controller], wake_up).summary
    except Problem as problem:  # The sweep will wake the key again.
        log_retry(problem)
        return f"SyncFailed: {problem}"


@app.task(name=TICK_TASK, send_events=False)  # type: ignore[untyped-decorator]
def tick() -> None:
    """Beat's tick posts mail and decides nothing, so a second beat does no harm."""
    current_key.set("")
    try:
        publish(app, wake_due_keys(_runner().scripts, "tick"))
    except Problem as problem:
        log_retry(problem)


@app.task(name=PROBE_TASK, send_events=False)  # type: ignore[untyped-decorator]
def probe() -> None:
    """Its arrival is all that matters."""


@signals.task_failure.connect  # type: ignore[untyped-decorator]
def _name_a_killed_turn(exception: BaseException, args: list[str], **_: Any) -> None:
    """The turn cannot log this itself, and Celery's own line names only the task's id."""
    if args and isinstance(exception, TimeLimitExceeded | WorkerLostError):
        log.error("a turn's process was killed", key=args[0], error=str(exception))


@signals.celeryd_init.connect  # type: ignore[untyped-decorator]
def _prepare_worker(instance: Any, **_: Any) -> None:
    try:
        Kube.connect()
        Scripts.connect().refuse_an_evicting_server()
        serve_health({"consumer": HEARTBEAT})
    except Problem as problem:
        raise SystemExit(f"error: {problem}") from None
    collect_less_often()
    # Celery names all of a machine's workers alike, and Flower would show them as one.
    if instance.hostname == f"celery@{socket.gethostname()}":
        instance.hostname = f"worker-{os.getpid()}@{socket.gethostname()}"
