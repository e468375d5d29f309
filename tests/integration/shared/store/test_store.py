"""The Lua scripts, on a real Redis and a clock that the test moves."""

import time
from math import inf

import pytest
import redis

from shared.counters import TURNS, take_counts
from shared.store import metrics, sweep
from shared.store.keys import Key, backlog_of
from shared.store.leases import FAILING_AFTER, KEY_LEASE_SECONDS, KeyLease
from shared.store.metrics import flush_counts, read_totals
from shared.store.rate_limit import seconds_until_slot
from shared.store.scripts import PREFIX, DataLost, LeaseLost, Scripts
from shared.store.streams import STREAM_LEASE_SECONDS, CacheUpdate, StreamLease
from shared.store.timer_notices import TimerNotices
from tests.support.redis_scan import mentions

A, B = Key("c", "ns", "a", "uid-a"), Key("c", "ns", "b", "uid-b")
GRACE = sweep.PUBLISH_GRACE_SECONDS


def obj(name, uid=None, **fields):
    return {"metadata": {"uid": uid or name}} | fields


class Store:
    def __init__(self, client):
        self.client = client
        self.now = 1000.0
        self.scripts = Scripts(client, lambda: self.now)
        self.stream = self.list("s")

    def list(self, name, *changes):
        stream = StreamLease.acquire(self.scripts, name)
        self.listed = stream.post_page(changes)
        stream.end_list("1")
        return stream

    def put(self, name, *keys, deleted=False, **fields):
        return self.stream.post([CacheUpdate(name, obj(name, **fields), keys, deleted)], "2")

    def acquire(self, wake_up, streams=("s",)):
        return KeyLease.acquire(self.scripts, wake_up, streams)

    def turn(self, name, key, **fields):
        (wake_up,) = self.put(name, key, **fields)
        return self.acquire(wake_up)

    def sweep(self):
        expired = sweep.expire_leases(self.scripts)
        return expired + sweep.repeat_lost_wake_ups(self.scripts, "c", ["s"])


@pytest.fixture
def store(empty_redis):
    return Store(empty_redis)


def keys(wake_ups):
    return [wake_up.key for wake_up in wake_ups]


def names(lease):
    return [change.name or change.stream for change in lease.mail]


def test_mail_is_in_order_of_arrival_with_one_change_per_object_and_one_wake_up(store):
    (wake_up,) = store.put("x", A)
    assert store.put("y", A) == store.put("z", A) == store.put("x", A, n=2) == []

    lease = store.acquire(wake_up)

    assert names(lease) == ["y", "z", "x"]
    assert obj("x", n=2) in lease.members("s").present


def test_changed_members_are_those_with_mail_by_now_and_those_asked_for(store):
    store.turn("other", B).commit()
    for name in ("quiet", "asked", "early", "late", "gone"):
        store.turn(name, A).commit()
    lease = store.turn("early", A, n=2)
    store.put("late", A, n=2)
    store.put("gone", A, deleted=True)

    count, members = lease.changed_members("s", ["asked", "early", "other", "unknown"])

    assert count == 4
    assert members == ([obj("asked"), obj("early", n=2), obj("late", n=2)], [obj("gone")])
    store.client.flushall()
    with pytest.raises(LeaseLost):
        lease.changed_members("s", [])


def test_an_object_that_looks_the_same_sends_no_mail(store):
    store.turn("x", A).commit()

    assert store.put("x", A) == []


def test_a_key_has_one_holder_and_keys_do_not_wait_for_each_other(store):
    (wake_up,) = store.put("x", A)
    lease = store.acquire(wake_up)

    assert store.acquire(wake_up) is None
    assert store.turn("y", B)
    assert lease.commit() == []
    assert store.acquire(wake_up) is None


def test_mail_that_comes_during_a_turn_is_kept_for_the_next(store):
    lease = store.turn("x", A)
    assert store.put("x", A, n=2) == []

    (again,) = lease.commit()

    assert names(store.acquire(again)) == ["x"]


def test_a_last_state_is_kept_until_a_turn_has_handled_it(store):
    lease = store.turn("x", A)
    store.put("x", A, deleted=True, phase="Failed")

    lease = store.acquire(*lease.commit())
    assert lease.members("s") == ([], [obj("x", phase="Failed")])
    lease.requeue(retry_at=store.now, failed=True)
    lease = store.acquire(*sweep.wake_due_keys(store.scripts, "timer"))
    assert (names(lease), lease.failures) == (["x", "timer"], 1)
    assert lease.members("s").departed == [obj("x", phase="Failed")]

    lease.commit()
    assert [name for name in store.client.scan_iter() if "uid-a" in name] == []


@pytest.mark.parametrize("uid", ["x", "successor"])
def test_the_keys_of_both_the_old_and_the_new_version_get_mail(store, uid):
    store.turn("x", A).commit()

    old, new = map(store.acquire, store.put("x", B, uid=uid, n=2))

    assert old.members("s").present == []
    assert [each["metadata"]["uid"] for each in old.members("s").departed] == ["x"]
    assert new.members("s") == ([obj("x", uid, n=2)], [])


def test_a_stalled_worker_is_fenced_out_and_its_mail_goes_to_the_next(store):
    stalled = store.turn("x", A)
    store.now += KEY_LEASE_SECONDS - 1
    stalled.renew()
    store.now += KEY_LEASE_SECONDS - 1
    assert store.sweep() == []

    store.now += 2
    successor = store.acquire(*store.sweep())

    assert names(successor) == ["x"]
    for attempt in (stalled.renew, stalled.commit, lambda: stalled.members("unread")):
        with pytest.raises(LeaseLost):
            attempt()


def test_a_key_that_keeps_killing_its_workers_is_slowed_down_and_counted(store):
    store.turn("x", A)
    for _ in range(FAILING_AFTER - 1):
        store.now += KEY_LEASE_SECONDS
        store.acquire(*store.sweep())

    store.now += KEY_LEASE_SECONDS
    assert store.sweep() == []
    assert metrics.read_backlog(store.scripts, "c", ["s"]).failing == 1

    store.now += sweep.CRASH_PAUSE_SECONDS
    store.acquire(*sweep.wake_due_keys(store.scripts, "timer")).commit()
    assert metrics.read_backlog(store.scripts, "c", ["s"]).failing == 0


def test_each_clock_rings_its_own_alarm_once_and_a_commit_replaces_both(store):
    store.turn("x", A).commit(timer=store.now + 5, tick=store.now + 5, memo={"kept": []})
    assert sweep.wake_due_keys(store.scripts, "tick") == []

    store.now += 5
    lease = store.acquire(*sweep.wake_due_keys(store.scripts, "tick"))
    assert sweep.wake_due_keys(store.scripts, "tick") == []
    assert (names(lease), lease.memo) == (["tick"], {"kept": []})

    lease.commit()
    assert sweep.wake_due_keys(store.scripts, "timer") == []


def test_a_lost_wake_up_is_repeated_when_the_queue_is_empty(store):
    store.put("x", A)
    assert store.sweep() == []

    store.now += GRACE

    assert keys(store.sweep()) == [A]
    assert store.sweep() == []


def test_a_wake_up_in_a_backlog_is_repeated_only_once_overtaken(store):
    store.client.rpush(backlog_of("c"), "a backlog")
    store.put("x", A)
    store.now += 3600
    assert store.sweep() == []

    store.turn("y", B)

    assert keys(store.sweep()) == [A]


def test_a_key_that_passes_the_backlog_does_not_have_it_repeated(store):
    store.turn("x", A)
    store.client.rpush(backlog_of("c"), "a backlog")
    store.put("y", B)
    store.now += 3600

    store.acquire(*store.sweep()).commit()

    assert store.sweep() == []


def test_no_key_is_served_before_all_its_streams_are_listed(store):
    (wake_up,) = store.put("x", A)
    store.client.rpush(backlog_of("c"), "a backlog")

    assert store.acquire(wake_up, ["s", "other"]) is None
    assert sweep.repeat_lost_wake_ups(store.scripts, "c", ["s", "other"]) == []

    store.list("other")
    assert store.acquire(*store.sweep(), ["s", "other"])


def test_a_standby_takes_over_from_the_resume_point_and_fences_the_holder(store):
    store.put("x", A)
    assert StreamLease.acquire(store.scripts, "s") is None

    store.now += STREAM_LEASE_SECONDS

    assert StreamLease.acquire(store.scripts, "s").version == "2"
    with pytest.raises(LeaseLost):
        store.put("y", A)


def test_a_list_that_was_cut_short_is_not_resumed(store):
    store.stream.post_page([])
    store.stream.release()

    assert StreamLease.acquire(store.scripts, "s").version is None


@pytest.mark.parametrize("loss", ["rolled back", "another server"])
def test_after_a_loss_every_stream_lists_again_and_every_key_is_mailed(store, loss):
    other = store.list("other")
    store.turn("x", A).commit()
    snapshot = {name: store.client.dump(name) for name in store.client.scan_iter()}
    store.stream.post([], "3")
    if loss == "rolled back":
        for name, data in snapshot.items():
            store.client.restore(name, 0, data, replace=True)
    else:
        store.client.set(PREFIX + "run-id", "of the server that made the snapshot")

    for stream in (store.stream, other):
        with pytest.raises(DataLost):
            stream.renew()
        stream.release()

    assert metrics.read_backlog(store.scripts, "c", ["other"]).synced == 0
    store.list("s", CacheUpdate("x", obj("x"), [A]))
    assert keys(store.listed) == [A]


def test_an_emptied_redis_does_not_look_like_a_key_without_objects(store):
    small = store.turn("x", A)
    for number in range(100):
        store.put(f"many-{number}", B)
    store.now += GRACE + 1
    large = store.acquire(*store.sweep())
    assert len(large.members("s").present) == 100

    store.client.flushall()

    assert small.members("s").present == [obj("x")]
    with pytest.raises(LeaseLost):
        large.members("s")


def test_all_processes_share_one_rate_limit_that_lets_a_seconds_worth_go_at_once(store):
    other = Scripts(store.client, lambda: store.now)

    waits = [seconds_until_slot(scripts, 2) for scripts in (store.scripts, other) * 2]
    store.now += 60

    assert waits == [0, 0, 0.5, 1]
    assert [seconds_until_slot(other, 2) for _ in range(3)] == [0, 0, 0.5]


def test_a_lease_that_comes_back_in_a_snapshot_is_void(store):
    lease = store.turn("x", A)
    store.client.set(PREFIX + "run-id", "that of the server which made the snapshot")

    store.list("other")

    with pytest.raises(LeaseLost):
        lease.renew()
    assert keys(store.sweep()) == [A]


def test_the_census_counts_changes_until_they_are_handled_and_times_the_longest_wait(store):
    def backlog():
        backlog = metrics.read_backlog(store.scripts, "c", ["s"])
        return backlog.waiting, backlog.changes, backlog.longest_wait

    (first,) = store.put("x", A)
    store.now += 5
    store.put("x", A, n=2)
    store.put("y", A, B)
    store.now += 2
    assert backlog() == (2, 3, 7)

    store.acquire(first).requeue(retry_at=store.now, failed=True)
    assert backlog() == (1, 3, 2)

    lease = store.acquire(*sweep.wake_due_keys(store.scripts, "timer"))
    store.put("x", A, n=3)
    lease.commit()
    assert backlog() == (2, 2, 2)


def test_a_schedule_becomes_overdue_with_no_turn_and_leaves_nothing_when_it_goes(store):
    store.turn("x", A).commit(tick=store.now + 10, overdue=store.now + 20)
    store.turn("y", B).commit(overdue=store.now + 30)
    assert metrics.read_lateness(store.scripts) == (0, {})

    store.now += 25
    assert metrics.read_lateness(store.scripts) == (15, {"ns": 1})
    store.now += 5
    store.turn("x", A, n=2).requeue(retry_at=store.now, failed=True)
    assert metrics.read_lateness(store.scripts).overdue == {"ns": 2}

    store.turn("x", A, deleted=True).commit()
    store.turn("y", B, deleted=True).commit()
    assert metrics.read_lateness(store.scripts) == (0, {})
    assert mentions(store.client, "uid-") == []


def test_counts_add_up_once_and_outlast_an_outage(store, tmp_path):
    unreachable = Scripts(redis.Redis.from_url(f"unix://{tmp_path}/none"))
    take_counts()

    for scripts in (store.scripts, unreachable, store.scripts):
        TURNS.add("c", "handled")
        flush_counts(scripts)
    flush_counts(store.scripts)

    assert read_totals(store.scripts)[TURNS.name] == {("c", "handled"): 3}


def test_the_time_until_something_is_due_follows_alarms_leases_and_wake_ups(store):
    assert sweep.read_due(store.scripts, ["c"]) == (inf, inf, inf)
    (wake_up,) = store.put("a", A)
    assert sweep.read_due(store.scripts, ["c"]).sweep == GRACE
    lease = store.acquire(wake_up)
    assert sweep.read_due(store.scripts, ["c"]).sweep == KEY_LEASE_SECONDS

    lease.commit(timer=store.now + 3, tick=store.now - 1)

    assert sweep.read_due(store.scripts, ["c"]) == (3, -1, inf)


def test_a_timer_that_is_due_soon_ends_the_wait_of_a_watch_process(store):
    notices = TimerNotices(store.client)
    notices.wait(30)  # The subscription's own confirmation ends it.

    store.turn("a", A).commit(timer=store.now + 0.25)

    started = time.monotonic()
    notices.wait(30)
    assert time.monotonic() - started < 30
