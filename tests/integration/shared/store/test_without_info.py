"""The store on a Redis that forbids INFO, and so does not give its run_id."""

import pytest
import redis

from batchyard.install.doctor.findings import Status
from batchyard.install.doctor.inside import check_redis
from shared.errors import Problem
from shared.store.keys import Key
from shared.store.leases import KeyLease
from shared.store.metrics import read_backlog
from shared.store.scripts import PREFIX, DataLost, LeaseLost, Scripts
from shared.store.streams import CacheUpdate, StreamLease
from tests.support.redis_servers import RedisServers
from tests.support.waiting import eventually

DENIED = "user yard on >secret ~* &* +@all -@dangerous"
REMOVED = 'user yard on >secret ~* &* +@all\nrename-command INFO ""'


@pytest.fixture
def servers(tmp_path):
    with RedisServers(tmp_path) as servers:
        yield servers


def connect(port):
    url = f"redis://yard:secret@127.0.0.1:{port}"
    return Scripts(redis.Redis.from_url(url, decode_responses=True), lambda: 1000)


def fill(scripts):
    """Returns a listed stream, and a wake-up for its one key."""
    stream = StreamLease.acquire(scripts, "s")
    (wake_up,) = stream.post_page([CacheUpdate("x", {"metadata": {"uid": "x"}}, [Key("c")])])
    stream.end_list("1")
    return stream, wake_up


@pytest.mark.parametrize("config", [DENIED, REMOVED], ids=["denied", "removed"])
@pytest.mark.parametrize("first", ["the same process", "a new process"])
def test_a_restored_snapshot_is_noticed_before_any_key_is_served(servers, config, first):
    port = servers.start(config)
    scripts = connect(port)
    stream, wake_up = fill(scripts)
    servers.client(port).save()
    servers.kill(port)
    servers.start(config, port=port)
    assert read_backlog(scripts, "c", ["s"]).synced

    worker = scripts if first == "the same process" else connect(port)

    assert KeyLease.acquire(worker, wake_up, ["s"]) is None
    with pytest.raises(DataLost):
        stream.renew()


def test_a_failover_is_noticed_while_the_old_primary_still_runs(servers):
    primary = servers.start(DENIED, "repl-diskless-sync-delay 0")
    replica = servers.start(DENIED, f"replicaof 127.0.0.1 {primary}")
    scripts = connect(primary)
    lease = KeyLease.acquire(scripts, fill(scripts)[1], ["s"])
    eventually(lambda: servers.client(replica).zcard(PREFIX + "leases"))
    servers.client(replica).replicaof("NO", "ONE")

    promoted = connect(replica)
    StreamLease.acquire(promoted, "other")

    assert not read_backlog(promoted, "c", ["s"]).synced
    with pytest.raises(LeaseLost):
        promoted.run("renew_key", key=str(lease.key), token=lease.token, seconds=6)


def test_a_new_process_or_one_dropped_connection_is_no_loss(servers):
    port = servers.start(DENIED)
    admin, watcher, worker = servers.client(port), connect(port), connect(port)
    stream, wake_up = fill(watcher)
    (watchers,) = admin.client_list("pubsub")
    assert KeyLease.acquire(worker, wake_up, ["s"])

    admin.client_kill_filter(_id=watchers["id"])
    stream.renew()

    assert read_backlog(worker, "c", ["s"]).synced
    assert admin.scard(PREFIX + "subscriptions") == 2


def test_a_user_without_channels_is_told_so(servers):
    port = servers.start("user yard on >secret ~* resetchannels +@all -@dangerous")

    with pytest.raises(Problem, match="channel"):
        fill(connect(port))


def test_doctor_warns_that_it_cannot_check_the_eviction_policy(servers, monkeypatch):
    scripts = connect(servers.start(DENIED))
    monkeypatch.setattr(Scripts, "connect", lambda: scripts)

    finding, usable = check_redis()

    assert (finding.status, usable) == (Status.WARNING, scripts)
    assert "maxmemory-policy" in finding.fix
