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
from workers.watch.quiet_streams import QuietStreams, StreamState, Wait

_UPDATES_PER_CHECK = 8


def serve_stream(
    watch: Watch,
    scripts: Scripts,
    kube: Kube,
    publish: Callable[[Sequence[WakeUp]], None],
    stopping: threading.Event,
    quiet: QuietStreams,
    heartbeat: Heartbeat,
) -> Wait | None:
    """Call it again when it returns. If it has nothing to do, it says what to wait for first."""
    is_needed = _is_needed(watch, scripts)
    if not is_needed and resume_point(scripts, watch.stream) == ABSENT:
        return Wait(watch, lambda state: state.is_needed or state.resume != ABSENT, heartbeat.beat)
    lease = StreamLease.acquire(scripts, watch.stream)
    if lease is None:
        return standing_by(watch, heartbeat)
    writer, wait = CacheWriter(watch, lease, kube), holding(watch, lease, heartbeat)
    try:
        if not is_needed:
            publish(writer.post_as_absent())
            return None
        log.debug("took a stream", stream=watch.stream)
        arriving = updates_in_scope(watch, kube, lease.version)
        batches = in_batches(arriving, partial(quiet.waiting, wait), watch.batch_seconds)
        with (
            _absent_if_forbidden(watch, writer, publish),
            closing(batches) as updates,
        ):
            for update in _while_wanted(updates, watch, scripts, stopping):
                if update is None:
                    lease.renew()  # It raises if the lease or the data has been lost.
                else:
                    publish(writer.post(update))
                wait.beat()
                if isinstance(update, ListEnded):
                    log.info("listed", stream=watch.stream)
    except LeaseLost:
        log.warning("the stream's lease was lost", stream=watch.stream)
    except DataLost:
        log.warning("Redis lost data, so listing again", stream=watch.stream)
    finally:
        with suppress(Problem):
            lease.release()
    return None


def standing_by(watch: Watch, heartbeat: Heartbeat) -> Wait:
    return Wait(watch, lambda state: state.holder is None, heartbeat.beat)


def holding(watch: Watch, lease: StreamLease, heartbeat: Heartbeat) -> Wait:
    return Wait(
        watch,
        until=lambda state: state != StreamState(lease.token, lease.resume, is_needed=True),
        beat=lambda: heartbeat.beat("" if lease.version else "listing"),
        token=lease.token,
    )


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
        is_checked = update is None or number % _UPDATES_PER_CHECK == 0
        if stopping.is_set() or (is_checked and not _is_needed(watch, scripts)):
            return
        yield update


def _is_needed(watch: Watch, scripts: Scripts) -> bool:
    return not isinstance(watch, TopologyWatch) or has_topology(partial(cached_objects, scripts))
