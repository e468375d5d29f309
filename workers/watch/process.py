"""The watch process: a thread for each stream, and one for timers and the sweep."""

import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from shared.broker import make_app, publish
from shared.errors import Problem
from shared.health import Heartbeat, serve_health
from shared.kube.client import Kube
from shared.kube.discovery import Discovery
from shared.logs import configure_logging, log, log_retry
from shared.settings import settings
from shared.store.keys import WakeUp
from shared.store.metrics import keep_flushing_counts
from shared.store.rate_limit import throttle
from shared.store.scripts import Scripts
from shared.store.sweep import expire_leases, repeat_lost_wake_ups, wake_due_keys
from workers.registry import CONTROLLERS
from workers.runtime.python_gc import collect_less_often
from workers.watch.metrics import serve_metrics
from workers.watch.optional import serve_optional_stream
from workers.watch.stream import serve_stream

_TIMER_SECONDS = 0.1
_SWEEP_SECONDS = 0.5
_STANDBY_SECONDS = 0.5

Step = Callable[[Heartbeat], None]


def watch_until_signalled() -> None:
    configure_logging()
    collect_less_often()
    scripts = Scripts.connect()
    kube = Kube.connect(throttle=throttle(scripts))
    send = partial(publish, make_app())
    scripts.refuse_an_evicting_server()
    keep_flushing_counts(scripts)
    if port := settings().metrics_port:
        serve_metrics(scripts, port)

    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())

    steps: dict[str, tuple[float, Step]] = {
        "timers": (_TIMER_SECONDS, lambda _: send(wake_due_keys(scripts, "timer"))),
        "sweep": (_SWEEP_SECONDS, lambda _: send(sweep(scripts))),
    }
    discovery = Discovery(kube)
    for controller in CONTROLLERS.values():
        for watch in controller.watches:
            serve = partial(serve_stream, watch, scripts, kube, send, stopping)
            if watch.optional:
                serve = partial(serve_optional_stream, discovery, *serve.args)
            steps[watch.stream] = _STANDBY_SECONDS, serve

    heartbeats = {name: Heartbeat() for name in steps}
    serve_health(heartbeats)
    log.info("watching", server=kube.transport.credentials.server)
    with ThreadPoolExecutor(len(steps)) as threads:
        for name, (pause, step) in steps.items():
            threads.submit(_repeat, step, pause, heartbeats[name], stopping)


def sweep(scripts: Scripts) -> Sequence[WakeUp]:
    """Finds the keys that a crash or a lost message left waiting."""
    wake_ups = expire_leases(scripts)
    for controller in CONTROLLERS.values():
        wake_ups += repeat_lost_wake_ups(scripts, controller.name, controller.required_streams)
    return wake_ups


def _repeat(step: Step, pause: float, heartbeat: Heartbeat, stopping: threading.Event) -> None:
    while not stopping.is_set():
        try:
            step(heartbeat)
            heartbeat.beat()
        except Exception as error:
            log_retry(error)
            heartbeat.beat(str(error) if isinstance(error, Problem) else type(error).__name__)
            stopping.wait(1)
        stopping.wait(pause)
