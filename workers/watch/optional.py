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
from shared.store.peek import resume_point
from shared.store.scripts import DataLost, LeaseLost, Scripts
from shared.store.streams import ABSENT, StreamLease
from workers.runtime.controller import Watch
from workers.watch.cache_writer import CacheWriter
from workers.watch.quiet_streams import QuietStreams, Wait
from workers.watch.stream import serve_stream, standing_by

_ABSENT_SECONDS = 8
"""How often an absent kind is looked for in the answer of discovery."""


def serve_optional_stream(
    discovery: Discovery,
    watch: Watch,
    scripts: Scripts,
    kube: Kube,
    publish: Callable[[Sequence[WakeUp]], None],
    stopping: threading.Event,
    quiet: QuietStreams,
    heartbeat: Heartbeat,
) -> Wait | None:
    """As `serve_stream`."""
    if discovery.was_served(watch.resource):
        with suppress(NotFound):
            return serve_stream(watch, scripts, kube, publish, stopping, quiet, heartbeat)
    if resume_point(scripts, watch.stream) == ABSENT or _cache_as_absent(
        watch, scripts, kube, publish
    ):
        return Wait(
            watch, lambda state: state.resume != ABSENT, heartbeat.beat, seconds=_ABSENT_SECONDS
        )
    return standing_by(watch, heartbeat)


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
