"""Usage-based admission fair sharing."""

import pytest

from batchyard.cli.queues.snapshot import take_snapshot
from batchyard.cli.queues.waiting import why_it_waits
from shared.api.kueue.configuration import AdmissionFairSharing
from tests.support.queues import cluster_queue, local_queue, workload
from tests.support.quota_world import Store, world_of

BY_USAGE = {"admissionMode": "UsageBasedAdmissionFairSharing"}


def teams(cpu=1, weights=(1, 1), half_life="10m", resource_weights=None, **spec):
    """Two LocalQueues, `a` and `b`, of one ClusterQueue."""
    settings = AdmissionFairSharing(
        usage_half_life_time=half_life, resource_weights=resource_weights or {}
    )
    local_queues = [
        local_queue(name, "q", fairSharing={"weight": weight})
        for name, weight in zip("ab", weights, strict=True)
    ]
    queue = cluster_queue("q", cpu=cpu, **{"admissionScope": BY_USAGE} | spec)
    return world_of(queue, *local_queues, admission_fair_sharing=settings)


def history(world, name):
    return world.get(name, "LocalQueue")["status"]["fairSharing"]["admissionFairSharingStatus"]


def consumed(world, name):
    return float(history(world, name)["consumedResources"]["cpu"])


def contested(world):
    """`a` has run for a while, and has the older and more urgent of the two that wait."""
    world.submit("running", "a").settle(100)
    return world.submit("of-a", "a", priority=9).submit("of-b", "b")


@pytest.mark.parametrize(
    ("setup", "winner"),
    [
        ({}, "of-b"),
        ({"queueingStrategy": "StrictFIFO"}, "of-b"),
        ({"weights": (1, 0)}, "of-a"),
        ({"resource_weights": {"cpu": 0}}, "of-a"),
        ({"half_life": "0"}, "of-a"),
        ({"admissionScope": {"admissionMode": "NoAdmissionFairSharing"}}, "of-a"),
    ],
)
def test_the_team_that_has_used_less_goes_before_priority(setup, winner):
    assert contested(teams(**setup)).finish("running").settle().having("Admitted") == [winner]


@pytest.mark.parametrize(("weights", "shares"), [((1, 1), "aabb"), ((3, 1), "aaab")])
def test_the_entry_penalty_shares_out_what_comes_free_at_once(weights, shares):
    world = teams(cpu=4, weights=weights)
    for name in (f"{team}{number}" for team in "ab" for number in range(4)):
        world.add(workload(name, name[0]))

    assert "".join(name[0] for name in world.settle().having("Admitted")) == shares


def test_the_status_has_the_moving_average_and_the_penalty():
    world = teams(cpu=2).submit("w", "a", cpu=2).settle(2)
    penalty = 2 * (1 - 0.5**0.5)
    assert consumed(world, "a") == pytest.approx(penalty)

    assert consumed(world.settle(600), "a") == pytest.approx(penalty / 2 + 1)


def test_a_job_that_ends_before_its_start_is_seen_pays_the_penalty():
    world = teams()
    world.add(workload("brief", "a"))
    world.deliver("Workload")
    world.turn()

    assert consumed(world.finish("brief").settle(2), "a") == pytest.approx(1 - 0.5**0.5)


def test_an_idle_queue_causes_no_turns_and_its_use_still_fades():
    world = teams().submit("long", "a").settle(3000).finish("long").settle(400)
    assert world.timer is None

    world.settle(6000).submit("short", "b").submit("of-b", "b").submit("of-a", "a")

    assert world.finish("short").settle().having("Admitted") == ["of-a"]


def test_the_history_survives_the_loss_of_redis():
    world = contested(teams()).settle(2)
    before = history(world, "a")
    world.store = Store()
    world.relist()

    assert world.settle(2).finish("running").settle(2).having("Admitted") == ["of-b"]
    assert consumed(world, "a") > float(before["consumedResources"]["cpu"])


def test_the_victim_is_from_the_team_that_has_used_most():
    world = teams(cpu=2, preemption={"withinClusterQueue": "LowerPriority"})
    world.submit("of-a", "a", priority=1, owner="of-a").settle(600).submit("of-b", "b")

    assert world.submit("urgent", "q", priority=2).having("Evicted") == ["of-a"]


def test_a_queue_that_asks_for_it_says_when_it_is_not_configured():
    world = world_of(cluster_queue("q", cpu=1, admissionScope=BY_USAGE)).submit("w", "q")

    _, message = world.condition("q", "batchyard.io/InvalidSettings", "ClusterQueue")
    assert "add admissionFairSharing to the Configuration file" in message
    assert world.having("Admitted") == ["w"]
    assert "fairSharing" not in world.get("q", "LocalQueue")["status"]


def test_explain_names_the_team_that_has_used_less(monkeypatch):
    world = contested(teams()).settle(2)
    monkeypatch.setattr("time.time", lambda: world.api.now)
    snapshot = take_snapshot(world.api.kube)
    told = {entry.name: dict(why_it_waits(snapshot, entry)) for entry in snapshot.entries.values()}

    assert told["default/of-a"]["Place"] == "2 of 2 in ClusterQueue q, behind Workload default/of-b"
    assert told["default/of-a"]["Usage"] == (
        "LocalQueues that have lately used less than default/a (0.373) go first: default/b (0)"
    )
    assert "Usage" not in told["default/of-b"]
