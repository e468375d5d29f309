"""The histograms of waiting time."""

from shared.api.times import format_time
from tests.support.queues import admission_check, cluster_queue, with_conditions
from tests.support.quota_world import world_of
from workers.controllers.admission.metrics import collect

NAMES = ("quota_reserved", "admission", "admission_checks")


def observed(world, part, **labels):
    samples = {
        each.name: each.value
        for family in collect(world.store)
        for each in family.samples
        if each.labels == {"cluster_queue": "q"} | labels
    }
    return [samples[f"kueue_{name}_wait_time_seconds_{part}"] for name in NAMES]


def test_each_wait_counts_from_the_creation_or_from_the_last_loss_of_quota():
    world = world_of(cluster_queue("q", cpu=1, preemption={"withinClusterQueue": "LowerPriority"}))
    world.submit("low", "q").settle(500).submit("high", "q", priority=1).settle(30)
    world.finish("high").settle(500).submit("next", "q", priority=1).settle(7)
    world.finish("next").settle()

    assert observed(world, "count") == [5, 5, 5]
    assert observed(world, "sum") == [37, 37, 0]
    assert observed(world, "bucket", le="10.0") == [4, 4, 5]


def test_the_time_in_checks_is_told_apart():
    check = admission_check("check")
    world = world_of(check, cluster_queue("q", cpu=1, admissionChecks=["check"]))
    world.submit("w", "q").settle(20)
    active = with_conditions(check, Active=(True, "Ready"))
    world.edit("check", "AdmissionCheck", status={"conditions": active}).settle(100)
    assert observed(world, "count") == [1, 0, 0]

    ready = {"state": "Ready", "lastTransitionTime": format_time(world.api.now)}
    [state] = world.get("w")["status"]["admissionChecks"]
    world.edit("w", status={"admissionChecks": [state | ready]}).settle()

    assert observed(world, "sum") == [20, 120, 100]
