"""Usage through admission's real turn. tests/simulation has the seeded tests."""

import copy

import pytest

from shared.api.resources import CONFIG_MAP
from shared.api.times import parse_time
from shared.api.usage_records import DAY, DayRecord
from shared.kube.errors import ApiError
from tests.support.queues import cluster_queue, pod_set, workload
from tests.support.quota_world import world_of
from tests.support.usage import finish, lose_redis, records, turn_on_all_mail, usage


def queue_of(cpu=8, **spec):
    return world_of(cluster_queue("q", cpu=cpu, **spec)).settle(20)


def usage_writes(world):
    return [path for _, path in world.api.writes if path.endswith("configmaps") or "usage" in path]


def test_the_stored_form():
    world = queue_of(cpu=2).submit("first", "q", cpu=2).submit("second", "q", cpu="1500m")
    finish(world.settle(99), "first").settle(10)
    finish(world, "second").settle(30)

    stored = world.get("batchyard-system/batchyard-usage-2027-01-15", "ConfigMap")
    assert stored["metadata"]["labels"] == {"batchyard.io/usage-month": "2027-01"}
    assert stored["data"] == {
        "version": "1",
        "until": "2027-01-15T08:02:19Z",
        "rows": '[\n{"namespace":"default","localQueue":"q","clusterQueue":"q","jobs":2,'
        '"waitSeconds":99,"longestWaitSeconds":99,"resourceSeconds":{"default":{"cpu":215.0}}}\n]\n',
    }


def test_history_outlives_its_jobs_and_queues():
    world = queue_of().submit("w", "q", cpu=2).settle(50).delete("w").settle()
    world.delete("q", "LocalQueue").delete("q", "ClusterQueue")

    assert usage(world) == (1, 100)


def test_a_job_that_is_gone_before_its_start_is_seen_counts():
    world = queue_of()
    world.add(workload("brief", "q", cpu=2))
    turn_on_all_mail(world)
    world.api.now += 1

    assert usage(finish(world, "brief").delete("brief")) == (1, 2)


def test_an_evicted_job_is_one_job_and_pays_until_it_gives_its_quota_back():
    world = queue_of(cpu=1, preemption={"withinClusterQueue": "LowerPriority"})
    world.submit("low", "q", owner="low").settle(9).submit("high", "q", priority=1)
    world.settle(5).release("low").settle(100)
    finish(world, "high").settle(20)

    assert usage(finish(world, "low")) == (2, 15 + 100 + 20)


def test_reclaimed_pods_stop_counting():
    world = queue_of().submit("w", "q", pod_set({"cpu": 1}, count=4)).settle(10)
    world.edit("w", status={"reclaimablePods": [{"name": "main", "count": 3}]}).settle(100)

    assert usage(finish(world, "w")) == (1, 40 + 100)


def test_an_outage_counts_what_ran_through_it_and_each_day_gets_its_part():
    world = queue_of().submit("through", "q").submit("ends", "q").submit("deleted", "q").settle(20)
    world.api.now += 1000
    finish(world, "ends").delete("deleted")
    world.api.now += 2 * DAY
    jobs, seconds = usage(finish(world.settle(), "through"))

    # When the deleted one went is not known. It pays until the first write that was missed.
    assert (jobs, seconds) == (3, (2 * DAY + 1022) + 1021 + 308)
    first, whole, last = (day.rows[0] for day in records(world.api.kube).values())
    assert (first.jobs, whole.resource_seconds, last.jobs) == (3, {"default": {"cpu": DAY}}, 0)


def test_what_finished_just_before_redis_was_lost_counts_once():
    world = queue_of().submit("ends", "q").submit("goes-on", "q").settle(100)
    lose_redis(finish(world, "ends").settle()).settle(100)
    lose_redis(finish(world, "goes-on").settle(30))

    assert usage(world) == (2, 101 + 200)


def test_a_restored_ledger_does_not_charge_for_what_went_long_ago():
    world = queue_of().submit("w", "q").settle(50)
    restored = copy.deepcopy(world.store)
    world.settle(50).delete("w").settle(5000)
    world.store = restored
    world.relist()

    assert usage(world) == (1, 100)


def test_the_writes_do_not_follow_the_jobs_and_stop_with_them():
    world = queue_of(cpu=40)
    for number in range(40):
        world.add(workload(f"w{number}", "q"))
    for name in world.settle(5).workloads():
        finish(world, name).settle()
    world.settle(600)

    assert len(usage_writes(world)) == 2  # One is the admission ConfigMap's creation.
    assert (usage(world), world.timer) == ((40, 200), None)


def test_nothing_is_lost_while_the_record_cannot_be_written():
    world = queue_of().submit("w", "q").settle(2)

    def refuse(kind, write):
        if kind == "ConfigMap":
            raise ApiError(403, "forbidden")
        return write()

    world.api.intercept = refuse
    finish(world.settle(98), "w").settle(100)
    assert {event.reason for event in world.warnings()} == {"UsageNotRecorded"}

    world.api.intercept = lambda kind, write: write()
    assert usage(world.settle(60)) == (1, 100)


@pytest.mark.parametrize("data", [{"version": "2"}, {"rows": "[{"}])
def test_a_record_that_cannot_be_read_is_left_alone_and_stops_no_admission(data):
    world = queue_of().submit("w", "q").settle(20)
    name = "batchyard-system/batchyard-usage-2027-01-15"
    spoilt = world.api.kube.patch(CONFIG_MAP, world.get(name, "ConfigMap"), {"data": data})

    assert world.submit("next", "q").settle(20).having("Admitted") == ["next", "w"]
    assert world.get(name, "ConfigMap") == spoilt
    assert name in world.warnings()[0].message


def test_thirteen_whole_months_are_kept():
    world = queue_of()
    for day in ("2025-11-30", "2025-12-01"):
        record = DayRecord(int(parse_time(f"{day}T12:00:00Z")), [])
        world.api.kube.create(CONFIG_MAP, record.config_map())

    kept = records(world.submit("w", "q").settle(20).api.kube)

    assert list(kept) == ["batchyard-usage-2025-12-01", "batchyard-usage-2027-01-15"]
