"""Serves a kind whose CRD may be absent. While it is, the kind is cached as having no objects."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress

from shared.errors import Problem
from shared.health import Heartbeat
from shared.kube.client import Kube
from shared.kube.discovery import Discovery, is_served
from shared.kube.errors import NotFound
from shared.store.keys import WakeUp
from shared.store.scripts import DataLost, LeaseLost, Scripts
from shared.store.streams import StreamLease
from workers.runtime.controller import Watch
from workers.watch.cache_writer import CacheWriter
from workers.watch.stream import serve_stream

_ABSENT_SECONDS = 8
"""Less than the silence after which a process counts as unready."""


def serve_optional_stream(
    discovery: Discovery,
    watch: Watch,
    scripts: Scripts,
    kube: Kube,
    publish: Callable[[Sequence[WakeUp]], None],
    stopping: threading.Event,
    heartbeat: Heartbeat,
) -> None:
    """Call it again when it returns."""
    if discovery.was_served(watch.resource):
        with suppress(NotFound):
            serve_stream(watch, scripts, kube, publish, stopping, heartbeat)
            return
    if _cache_as_absent(watch, scripts, kube, publish):
        heartbeat.beat()
        stopping.wait(_ABSENT_SECONDS)


def _cache_as_absent(
    watch: Watch, scripts: Scripts, kube: Kube, publish: Callable[[Sequence[WakeUp]], None]
) -> bool:
    """False if another process has the stream."""
    lease = StreamLease.acquire(scripts, watch.stream)
    if lease is None:
        return False
    try:
        # Emptying the cache ends its jobs' Workloads, so that needs a fresh answer.
        if not lease.is_absent and not is_served(kube, watch.resource):
            publish(CacheWriter(watch, lease, kube).post_as_absent())
        return True
    except (DataLost, LeaseLost):
        return False
    finally:
        with suppress(Problem):
            lease.release()
