"""The watch process: a thread for each stream, one for their leases, and one for timers."""

import signal
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from shared.broker import make_app, publish
from shared.errors import Problem
from shared.health import Heartbeat, serve_health
from shared.kube.client import Kube
from shared.kube.discovery import Discovery
from shared.logs import configure_logging, log, log_retry
from shared.redis_client import connect
from shared.settings import settings
from shared.store.metrics import keep_flushing_counts
from shared.store.rate_limit import throttle
from shared.store.scripts import Scripts
from shared.store.timer_notices import TimerNotices
from workers.registry import CONTROLLERS
from workers.runtime.python_gc import collect_less_often
from workers.watch.metrics import serve_metrics
from workers.watch.optional import serve_optional_stream
from workers.watch.quiet_streams import QuietStreams, Wait
from workers.watch.stream import serve_stream
from workers.watch.sweeper import Sweeper

_LEASES = "leases"
_RENEWAL_SECONDS = 1.5
_RESTART_SECONDS = 0.5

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

    quiet, sweeper = QuietStreams(scripts), Sweeper(scripts, TimerNotices(connect()), send)
    steps: dict[str, tuple[float, Step]] = {"timers and sweep": (0, lambda _: sweeper.step())}
    discovery = Discovery(kube)
    for controller in CONTROLLERS.values():
        for watch in controller.watches:
            serve = partial(serve_stream, watch, scripts, kube, send, stopping, quiet)
            if watch.optional:
                serve = partial(serve_optional_stream, discovery, *serve.args)
            steps[watch.stream] = 0, partial(_serve_then_wait, serve, quiet, stopping)
    steps[_LEASES] = _RENEWAL_SECONDS, lambda _: quiet.check()

    heartbeats = {name: Heartbeat() for name in steps}
    serve_health(heartbeats)
    log.info("watching", server=kube.transport.credentials.server)
    with ThreadPoolExecutor(len(steps)) as threads:
        loops = {
            name: threads.submit(_repeat, step, pause, heartbeats[name], stopping)
            for name, (pause, step) in steps.items()
        }
        loops[_LEASES].add_done_callback(lambda _: quiet.close())


def _serve_then_wait(
    serve: Callable[[Heartbeat], Wait | None],
    quiet: QuietStreams,
    stopping: threading.Event,
    heartbeat: Heartbeat,
) -> None:
    if wait := serve(heartbeat):
        heartbeat.beat()
        quiet.sleep(wait)
    else:
        stopping.wait(_RESTART_SECONDS)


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
