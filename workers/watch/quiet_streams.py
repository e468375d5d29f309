"""One script looks after all of a process's streams that have nothing to do.

Their threads sleep meanwhile. A thread that is stuck anywhere else loses its lease.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from shared.store.peek import cached_objects
from shared.store.scripts import Scripts
from shared.store.streams import renew_streams
from workers.runtime.controller import Watch
from workers.runtime.topologies import TOPOLOGY_STREAMS, TopologyWatch, has_topology


class StreamState(NamedTuple):
    holder: str | None
    """The token of its lease, unless that has ended."""
    resume: str | None
    is_needed: bool


class Wait(NamedTuple):
    """What a stream's thread waits for."""

    watch: Watch
    until: Callable[[StreamState], bool]
    beat: Callable[[], None]
    """Called for as long as the wait rightly goes on."""
    token: str = ""
    """Of the lease to renew meanwhile."""
    seconds: float | None = None


class QuietStreams:
    def __init__(self, scripts: Scripts) -> None:
        self._scripts = scripts
        self._waiting: dict[str, tuple[Wait, Callable[[], None]]] = {}
        self._closed = False
        self._has_topology = False
        self._topology_read_at: list[str | None] = []

    @contextmanager
    def waiting(self, wait: Wait, wake: Callable[[], None]) -> Iterator[None]:
        """`wake` may be called late or for no reason, so the woken thread must look for itself."""
        self._waiting[wait.watch.stream] = wait, wake
        try:
            if self._closed:
                wake()
            yield
        finally:
            del self._waiting[wait.watch.stream]

    def sleep(self, wait: Wait) -> None:
        woken = threading.Event()
        with self.waiting(wait, woken.set):
            woken.wait(wait.seconds)

    def check(self) -> None:
        """Renews the leases of the waiting streams, and wakes those that have something to do."""
        waiting = self._waiting.copy()
        tokens = {stream: wait.token for stream, (wait, _) in waiting.items() if wait.token}
        try:
            holders, points = renew_streams(self._scripts, list(waiting), tokens)
            self._follow_topologies(points)
        except Exception:
            self._wake_all()  # Each then meets the fault itself, and reports it.
            raise
        for stream, (wait, wake) in waiting.items():
            is_needed = self._has_topology or not isinstance(wait.watch, TopologyWatch)
            if wait.until(StreamState(holders.get(stream), points.get(stream), is_needed)):
                wake()
            else:
                wait.beat()

    def close(self) -> None:
        self._closed = True
        self._wake_all()

    def _wake_all(self) -> None:
        for _, wake in self._waiting.copy().values():
            wake()

    def _follow_topologies(self, points: dict[str, str]) -> None:
        """A stream's objects change only together with its resume point."""
        versions = [points.get(stream) for stream in TOPOLOGY_STREAMS]
        if versions != self._topology_read_at:
            self._has_topology = has_topology(partial(cached_objects, self._scripts))
            self._topology_read_at = versions
