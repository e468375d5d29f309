"""What dashboards, provisioners and admission checks' controllers expect to see."""

import pytest

from shared.api.kueue.annotations import RUNNING_ANNOTATION
from shared.api.kueue.common import IN_USE_FINALIZER
from tests.support.queues import (
    admission_check,
    cluster_queue,
    flavor,
    group,
    pod_set,
    with_conditions,
    workload,
)
from tests.support.quota_world import world_of

GATE = "kueue.x-k8s.io/admission-gated-by"


def with_checks(*rules):
    queue = cluster_queue(
        "q",
        group(default={"cpu": 1}, spot={"cpu": 0}),
        admissionChecksStrategy={"admissionChecks": list(rules)},
    )
    checks = [admission_check(rule["name"]) for rule in rules]
    world = world_of(queue, flavor("spot"), *checks)
    for check in checks:
        status = {"conditions": with_conditions(check, Active=(True, "Active"))}
        world.edit(check["metadata"]["name"], "AdmissionCheck", status=status)
    return world.settle()


def checks_of(world, name):
    checks = world.get(name)["status"].get("admissionChecks", ())
    return {each["name"]: each["state"] for each in checks}


def pass_checks(world, name, state="Ready"):
    checks = [each | {"state": state} for each in world.get(name)["status"]["admissionChecks"]]
    return world.edit(name, status={"admissionChecks": checks}).settle()


def reasons(world):
    sent, world.events[:] = [event.reason for event in world.events], []
    return sorted(sent)


def test_getting_and_losing_quota_are_events():
    world = world_of(cluster_queue("q", cpu=1, preemption={"withinClusterQueue": "LowerPriority"}))

    assert reasons(world.submit("low", "q", owner="low")) == ["Admitted", "QuotaReserved"]
    assert reasons(world.submit("high", "q", priority=1)) == ["EvictedDueToPreempted", "Preempted"]
    assert reasons(world.release("low").settle()) == ["Admitted", "QuotaReserved"]


def test_with_a_check_the_two_events_come_apart():
    world = with_checks({"name": "c"})

    assert reasons(world.submit("w", "q")) == ["QuotaReserved"]
    assert reasons(pass_checks(world, "w")) == ["Admitted"]


def test_a_deactivation_is_a_warning():
    world = with_checks({"name": "c"}).submit("rejected", "q")
    pass_checks(world, "rejected", "Rejected").submit("slow", "q", maximumExecutionTimeSeconds=5)
    pass_checks(world, "slow").settle(5)

    warned = [event.reason for event in world.warnings()]

    assert warned == ["AdmissionCheckRejected", "MaximumExecutionTimeExceeded"]


@pytest.mark.parametrize("has_finished", [False, True])
def test_another_controllers_workload_loses_its_finalizer_once_it_has_no_owner(has_finished):
    world = world_of(cluster_queue("q", cpu=1)).submit("w", "q", owner="job")
    world.edit("w", metadata={"finalizers": [IN_USE_FINALIZER]}).submit("next", "q")
    if has_finished:
        world.finish("w")

    assert world.delete("w").settle().get("w")
    assert world.edit("w", metadata={"ownerReferences": None}).settle().get("w") is None
    assert world.having("Admitted") == ["next"]


def test_a_waiting_workload_lists_the_checks_that_apply_in_any_flavor():
    world = with_checks(
        {"name": "always"},
        {"name": "both", "onFlavors": ["default", "spot"]},
        {"name": "one", "onFlavors": ["default"]},
    )
    world.submit("first", "q").submit("second", "q")

    assert checks_of(world, "first") == dict.fromkeys(("always", "both", "one"), "Pending")
    assert checks_of(world, "second") == dict.fromkeys(("always", "both"), "Pending")
    world.edit("q", "ClusterQueue", spec={"admissionChecksStrategy": None}).settle()
    assert checks_of(world, "second") == {}


def test_a_check_that_passed_while_the_workload_waited_still_counts():
    world = with_checks({"name": "c"}).submit("first", "q").submit("second", "q")

    assert pass_checks(world, "second").having("Admitted") == []
    assert world.delete("first").settle().having("Admitted") == ["second"]


def test_a_deleted_check_stays_while_a_queue_lists_it():
    world = with_checks({"name": "c"})

    assert world.delete("c", "AdmissionCheck").settle().get("c", "AdmissionCheck")
    assert world.condition("q", "Active", "ClusterQueue")[0] == "Ready"
    assert world.delete("q", "ClusterQueue").settle().get("c", "AdmissionCheck") is None


@pytest.mark.parametrize("kind", ["ClusterQueue", "LocalQueue"])
@pytest.mark.parametrize("change", ["deleted", "Hold", "HoldAndDrain"])
def test_a_reservation_that_is_not_admitted_is_released_without_an_eviction(kind, change):
    world = with_checks({"name": "c"}).submit("w", "q", owner="job")

    if change == "deleted":
        world.delete("q", kind).settle()
    else:
        world.edit("q", kind, spec={"stopPolicy": change}).settle()

    assert "admission" not in world.get("w")["status"]
    assert world.condition("w", "Evicted") == (None, None)


def test_a_runtime_class_that_does_not_exist_adds_no_overhead():
    pods = pod_set({"cpu": 1}, pod={"runtimeClassName": "absent"})

    world = world_of(cluster_queue("q", cpu=1)).submit("w", "q", pods)

    assert world.assigned("w", "resourceUsage") == [{"cpu": "1"}]


def gated(**annotations):
    world = world_of(cluster_queue("q", cpu=2, queueingStrategy="StrictFIFO"))
    held = workload("held", "q")
    held["metadata"]["annotations"] = {GATE: "example.com/x"} | annotations
    world.add(held)
    return world.submit("next", "q").settle(2)


def test_a_gated_workload_waits_outside_the_queue_until_its_annotation_is_gone():
    world = gated()

    reason, message = world.condition("held", "QuotaReserved")
    assert (reason, "example.com/x" in message) == ("AdmissionGated", True)
    assert world.having("Admitted") == ["next"]
    assert world.get("q", "ClusterQueue")["status"]["pendingWorkloads"] == 0
    assert "AdmissionGated" in reasons(world)
    world.edit("held", metadata={"annotations": {GATE: None}}).settle()
    assert world.having("Admitted") == ["held", "next"]
    assert reasons(world) == ["AdmissionGateCleared", "Admitted", "QuotaReserved"]


def test_a_gate_does_not_keep_adopted_pods_from_being_charged():
    assert gated(**{RUNNING_ANNOTATION: "true"}).having("Admitted") == ["held", "next"]
