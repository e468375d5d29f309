"""The watch process: a thread for each stream, and one for timers and the sweep."""

import signal
import threading
from collections.abc import Callable, Sequence
from functools import partial

from shared.broker import make_app, publish
from shared.kube.client import Kube
from shared.logs import complain, configure_logging, log
from shared.settings import settings
from shared.store import upkeep
from shared.store.keys import WakeUp
from shared.store.rate_limit import throttle
from shared.store.scripts import Scripts
from workers.controllers import CONTROLLERS
from workers.watch.metrics import serve_metrics
from workers.watch.stream import serve_stream

_TIMER_SECONDS = 0.1
_SWEEP_SECONDS = 0.5
_STANDBY_SECONDS = 0.5


def watch_until_signalled() -> None:
    configure_logging()
    scripts = Scripts.connect()
    kube = Kube.connect(throttle=throttle(scripts))
    send = partial(publish, make_app())
    if port := settings().metrics_port:
        serve_metrics(scripts, port)

    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())

    steps: list[tuple[float, Callable[[], None]]] = [
        (_TIMER_SECONDS, lambda: send(upkeep.ring_alarms(scripts, "timer"))),
        (_SWEEP_SECONDS, lambda: send(sweep(scripts))),
    ]
    for controller in CONTROLLERS.values():
        for watch in controller.watches:
            serve = partial(serve_stream, watch, scripts, kube, send, stopping)
            steps.append((_STANDBY_SECONDS, serve))

    threads = [
        threading.Thread(target=_repeat, args=(step, pause, stopping)) for pause, step in steps
    ]
    log.info("watching", server=kube.transport.credentials.server)
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def sweep(scripts: Scripts) -> Sequence[WakeUp]:
    """Finds the keys that a crash or a lost message left waiting."""
    wake_ups = upkeep.expire_leases(scripts)
    for controller in CONTROLLERS.values():
        wake_ups += upkeep.repeat_lost_wake_ups(scripts, controller.name, controller.streams)
    return wake_ups


def _repeat(step: Callable[[], None], pause: float, stopping: threading.Event) -> None:
    while not stopping.is_set():
        try:
            step()
        except Exception as error:
            complain(error)
            stopping.wait(1)
        stopping.wait(pause)
