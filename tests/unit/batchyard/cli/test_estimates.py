"""Start estimates, and what `explain` says of backfill."""

import time

import pytest

from batchyard.cli.queues.estimates import Prediction, start_estimates
from batchyard.cli.queues.explain import _of_workload
from batchyard.cli.queues.snapshot import take_snapshot
from batchyard.cli.queues.waiting import why_it_waits
from tests.support.backfill import backfilling, limit
from tests.support.placement import RACK, gpu_queue, pods, racks
from tests.support.placement_world import cluster_of
from tests.support.queues import cluster_queue, pod_set
from tests.support.quota_world import world_of


def uid(world, name):
    return world.get(name)["metadata"]["uid"]


def told(world, name):
    found = start_estimates(world.api.kube, {uid(world, name)}, world.api.now)
    return found[uid(world, name)].sentence(world.api.now) if found else None


def test_an_estimate_follows_the_limits_of_those_ahead_and_costs_no_write():
    world = world_of(cluster_queue("q", cpu=1))
    for name, seconds in (("running", 100), ("next", 3600), ("endless", None), ("last", 5)):
        world.submit(name, "q", **limit(seconds))
    world.api.writes.clear()

    assert told(world, "next") == "in 1m37s, at 2027-01-15T08:01:41Z"
    assert told(world, "endless") == "in 1h1m, at 2027-01-15T09:01:41Z"
    assert told(world, "last") == "unknown, because Workload default/endless has no time limit"
    assert world.api.writes == []


def test_time_that_a_victim_has_run_counts_against_its_limit():
    world = world_of(cluster_queue("q", cpu=1, preemption={"withinClusterQueue": "LowerPriority"}))
    world.submit("victim", "q", owner="victim", **limit(100)).settle(59)
    world.submit("urgent", "q", priority=1, **limit(10)).submit("last", "q")

    assert told(world, "urgent") == "now"
    assert told(world, "last").startswith("in 50s")


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        ("StrictFIFO", "unknown, because Workload default/huge is ahead of it, and cannot be"),
        ("BestEffortFIFO", "in 8s"),
    ],
)
def test_behind_a_workload_that_can_never_fit(strategy, expected):
    world = world_of(cluster_queue("q", cpu=1, queueingStrategy=strategy))
    world.submit("running", "q", **limit(10)).submit("huge", "q", cpu=2).submit("small", "q")

    assert told(world, "small").startswith(expected)
    assert told(world, "huge") is None


def test_a_forecast_that_runs_out_of_time_says_how_far_it_came():
    world = world_of(cluster_queue("q", cpu=1)).submit("running", "q", **limit(10))
    now = world.submit("waiting", "q").api.now

    prediction = Prediction(take_snapshot(world.api.kube), now, cpu_seconds=-1)

    assert prediction.estimate(uid(world, "waiting")).short(now) == "after 0s"


def test_explain_names_the_reservation_and_the_limit_that_would_pass(monkeypatch):
    world = world_of(backfilling("q", cpu=10)).submit("running", "q", cpu=6, **limit(600))
    world.submit("large", "q", cpu=8).submit("long", "q", cpu=4)
    snapshot = take_snapshot(world.api.kube)
    monkeypatch.setattr(time, "time", lambda: world.api.now)

    large, long = (
        dict(why_it_waits(snapshot, each))
        for each in sorted(snapshot.members.all(), key=lambda e: e.rank)
    )

    assert large["Backfill"].startswith("it has its queue's reservation")
    assert long["Lacks"] == (
        "nothing: enough is free, but backfill has reserved it for Workload default/large:"
        " with a time limit under 9m58s, it would pass"
    )


def test_pods_that_must_join_their_job_wait_for_it_and_not_for_a_larger_one_elsewhere():
    world, of_job = cluster_of(*racks(a=1, b=2)), {"required_topology": RACK, "extends": "job"}
    world.start("first", pods(1), annotations=of_job).start("larger", pods(2))
    world.start("added", pods(1), annotations=of_job)

    assert told(world, "added") == "unknown, because Workload default/first has no time limit"


def test_a_gang_waits_for_another_cohort_on_its_nodes_and_not_for_a_job_without_gpus():
    world = cluster_of(*racks(a=1), gpu_queue("other"))
    world.start("small", pods(1, gpus=0)).start("neighbour", pods(1), queue="other")
    world.start("gang", pods(1))

    assert told(world, "gang") == "unknown, because Workload default/neighbour has no time limit"


def test_explain_does_not_say_that_a_workload_holds_what_it_has_given_back():
    world = world_of(cluster_queue("q", cpu=4)).submit("sweep", "q", pod_set({"cpu": 1}, 4))
    sweep = world.get("sweep")
    sweep["status"]["reclaimablePods"] = [{"name": "main", "count": 3}]

    assert dict(_of_workload(sweep, None, []))["Holds"] == "1 cpu (default), in ClusterQueue q"
