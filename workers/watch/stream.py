"""Keeps one kind flowing into Redis, or stands by while another process does."""

import threading
from collections.abc import Callable, Sequence
from contextlib import closing, suppress

from shared.errors import Problem
from shared.health import Heartbeat
from shared.kube.client import Kube
from shared.kube.listwatch import ListEnded
from shared.logs import log
from shared.store.keys import WakeUp
from shared.store.scripts import DataLost, LeaseLost, Scripts
from shared.store.streams import StreamLease
from workers.runtime.controller import Watch
from workers.watch.batcher import in_batches
from workers.watch.cache_writer import CacheWriter
from workers.watch.namespaces import updates_in_scope

_PAUSES_PER_RENEWAL = 3


def serve_stream(
    watch: Watch,
    scripts: Scripts,
    kube: Kube,
    publish: Callable[[Sequence[WakeUp]], None],
    stopping: threading.Event,
    heartbeat: Heartbeat,
) -> None:
    """Returns when another process has the stream, or it must start over. Call it again."""
    lease = StreamLease.acquire(scripts, watch.stream)
    if lease is None:
        return
    log.debug("took a stream", stream=watch.stream)
    writer, quiet_pauses = CacheWriter(watch, lease, kube), 0
    try:
        with closing(in_batches(updates_in_scope(watch, kube, lease.version))) as updates:
            for update in updates:
                if stopping.is_set():
                    return
                quiet_pauses = quiet_pauses + 1 if update is None else 0
                if update is not None:
                    publish(writer.post(update))
                elif quiet_pauses % _PAUSES_PER_RENEWAL == 0:
                    lease.renew()  # It also finds data loss on a stream that is quiet.
                heartbeat.beat("" if lease.version else "listing")
                if isinstance(update, ListEnded):
                    log.info("listed", stream=watch.stream)
    except LeaseLost:
        log.warning("the stream's lease was lost", stream=watch.stream)
    except DataLost:
        log.warning("Redis lost data, so listing again", stream=watch.stream)
    finally:
        with suppress(Problem):
            lease.release()
