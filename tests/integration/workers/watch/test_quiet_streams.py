"""Streams that sleep, on a real Redis and a clock that the test moves."""

from contextlib import ExitStack
from dataclasses import replace

import pytest

from shared.errors import Unreachable
from shared.health import Heartbeat
from shared.store.presence import read_presence
from shared.store.scripts import Scripts
from shared.store.streams import ABSENT, STREAM_LEASE_SECONDS, CacheUpdate, StreamLease
from workers.controllers.ungater.controller import UNGATER
from workers.runtime.namespaces import NAMESPACES
from workers.runtime.topologies import TOPOLOGY_STREAMS
from workers.watch.quiet_streams import QuietStreams
from workers.watch.stream import holding, serve_stream, standing_by


class Watcher(ExitStack):
    def __init__(self, client):
        super().__init__()
        self.now, self.woken = 1000.0, set()
        self.scripts = Scripts(client, lambda: self.now)
        self.quiet = QuietStreams(self.scripts)

    def wait(self, wait):
        self.enter_context(self.quiet.waiting(wait, lambda: self.woken.add(wait.watch.stream)))

    def hold(self, stream):
        lease = StreamLease.acquire(self.scripts, stream)
        lease.end_list("1")
        self.wait(holding(replace(NAMESPACES, stream=stream), lease, Heartbeat()))
        return lease

    def check(self, after=0):
        self.now += after
        self.woken.clear()
        self.quiet.check()
        return self.woken


@pytest.fixture
def watcher(empty_redis):
    with Watcher(empty_redis) as made:
        yield made


def test_only_the_leases_of_waiting_streams_are_renewed(watcher):
    watcher.hold("quiet")
    StreamLease.acquire(watcher.scripts, "stuck")

    for _ in range(2 * STREAM_LEASE_SECONDS):
        assert not watcher.check(after=1)

    assert StreamLease.acquire(watcher.scripts, "quiet") is None
    assert StreamLease.acquire(watcher.scripts, "stuck")


def test_a_stream_wakes_when_its_lease_or_the_data_is_lost(watcher, empty_redis):
    watcher.hold("taken"), watcher.hold("kept")
    watcher.now += STREAM_LEASE_SECONDS
    StreamLease.acquire(watcher.scripts, "taken")
    assert watcher.check() == {"taken"}

    empty_redis.flushdb()
    assert watcher.check() == {"taken", "kept"}


def test_a_standby_wakes_when_the_lease_is_released_or_runs_out(watcher):
    leases = {name: StreamLease.acquire(watcher.scripts, name) for name in ("released", "killed")}
    for name in leases:
        watcher.wait(standing_by(replace(NAMESPACES, stream=name), Heartbeat()))
    assert not watcher.check()

    leases["released"].release()
    assert watcher.check() == {"released"}
    assert watcher.check(after=STREAM_LEASE_SECONDS) == {"released", "killed"}


def test_a_stream_of_placement_wakes_when_a_flavor_gets_a_topology(watcher):
    watch = UNGATER.watches[0]
    given = (watch, watcher.scripts, None, list, None, watcher.quiet, Heartbeat())
    assert serve_stream(*given) is None  # It caches the kind as absent.
    watcher.wait(serve_stream(*given))
    topologies, flavors = map(watcher.hold, TOPOLOGY_STREAMS)
    racks = {"metadata": {"name": "racks", "uid": "1"}}

    topologies.post([CacheUpdate("racks", racks)], "2")
    assert not watcher.check()
    flavors.post([CacheUpdate("racks", racks | {"spec": {"topologyName": "racks"}})], "2")
    assert watcher.check() == {watch.stream}


def test_doctor_misses_no_holder_of_a_stream_that_is_not_needed(watcher):
    watcher.hold("held")
    unneeded = StreamLease.acquire(watcher.scripts, "unneeded")
    unneeded.end_list(ABSENT)
    unneeded.release()
    streams = ["held", "unneeded", "forgotten"]

    assert read_presence(watcher.scripts, streams).unheld == ["forgotten"]
    watcher.now += STREAM_LEASE_SECONDS
    assert read_presence(watcher.scripts, streams).unheld == streams


def test_every_stream_wakes_when_redis_cannot_be_reached(watcher, monkeypatch):
    def fail(*_, **__):
        raise Unreachable("gone")

    watcher.hold("quiet")
    monkeypatch.setattr(watcher.scripts, "run", fail)

    with pytest.raises(Unreachable):
        watcher.check()
    assert watcher.woken == {"quiet"}
