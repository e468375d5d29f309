"""Keeps one kind flowing into Redis, or stands by while another process does."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from http import HTTPStatus

from shared.errors import Problem
from shared.health import Heartbeat
from shared.kube.client import Kube
from shared.kube.errors import ApiError
from shared.kube.listwatch import ListEnded, Update
from shared.logs import log
from shared.store.keys import WakeUp
from shared.store.peek import cached_objects, resume_point
from shared.store.scripts import DataLost, LeaseLost, Scripts
from shared.store.streams import ABSENT, StreamLease
from workers.runtime.controller import Watch
from workers.runtime.topologies import TopologyWatch, has_topology
from workers.watch.batcher import in_batches
from workers.watch.cache_writer import CacheWriter
from workers.watch.namespaces import updates_in_scope

_PAUSES_PER_RENEWAL = 3
_UPDATES_PER_CHECK = 8


def serve_stream(
    watch: Watch,
    scripts: Scripts,
    kube: Kube,
    publish: Callable[[Sequence[WakeUp]], None],
    stopping: threading.Event,
    heartbeat: Heartbeat,
) -> None:
    """Returns when another process has the stream, or it must start over. Call it again."""
    is_needed = _is_needed(watch, scripts)
    if not is_needed and resume_point(scripts, watch.stream) == ABSENT:
        heartbeat.beat()
        return
    lease = StreamLease.acquire(scripts, watch.stream)
    if lease is None:
        return
    log.debug("took a stream", stream=watch.stream)
    writer, quiet_pauses = CacheWriter(watch, lease, kube), 0
    try:
        if not is_needed:
            publish(writer.post_as_absent())
            return
        with (
            _absent_if_forbidden(watch, writer, publish),
            closing(in_batches(updates_in_scope(watch, kube, lease.version))) as updates,
        ):
            for update in _while_wanted(updates, watch, scripts, stopping):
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


@contextmanager
def _absent_if_forbidden(
    watch: Watch, writer: CacheWriter, publish: Callable[[Sequence[WakeUp]], None]
) -> Iterator[None]:
    """A missing right to list nodes or pods must stop placement alone, and not all admission."""
    try:
        yield
    except ApiError as error:
        if isinstance(watch, TopologyWatch) and error.code == HTTPStatus.FORBIDDEN:
            publish(writer.post_as_absent())
        raise


def _while_wanted(
    updates: Iterable[Update | None], watch: Watch, scripts: Scripts, stopping: threading.Event
) -> Iterator[Update | None]:
    for number, update in enumerate(updates, 1):
        is_checked = number % _UPDATES_PER_CHECK == 0
        if stopping.is_set() or (is_checked and not _is_needed(watch, scripts)):
            return
        yield update


def _is_needed(watch: Watch, scripts: Scripts) -> bool:
    return not isinstance(watch, TopologyWatch) or has_topology(partial(cached_objects, scripts))
