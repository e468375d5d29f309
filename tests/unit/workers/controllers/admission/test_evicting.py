"""Preemption, stops, deadlines and admission checks."""

import pytest

from shared.api.kueue.annotations import PART_ANNOTATION
from shared.api.times import format_time
from tests.support.queues import (
    admission_check,
    cluster_queue,
    flavor,
    group,
    priority_class,
    with_conditions,
    workload,
)
from tests.support.quota_world import world_of

LOWER = {"withinClusterQueue": "LowerPriority"}


def pair(preemption, cpu=(2, 2), **policy):
    ours = cluster_queue("ours", cpu=cpu[0], cohortName="c", preemption=preemption)
    return world_of(ours, cluster_queue("theirs", cpu=cpu[1], cohortName="c"), **policy)


def test_the_lowest_and_newest_go_and_only_as_many_as_needed():
    world = world_of(cluster_queue("q", cpu=5, preemption=LOWER))
    for name, cpu, priority in (("old", 2, 1), ("new", 2, 1), ("tiny", 1, 0)):
        world.submit(name, "q", cpu=cpu, priority=priority)
    world.submit("high", "q", cpu=2, priority=2)
    assert (world.having("Admitted"), world.having("Evicted")) == (["high", "old", "tiny"], ["new"])


@pytest.mark.parametrize("parts", [(0, 1), (1, 0)])
def test_a_jobs_later_workload_goes_first_even_if_both_began_in_one_second(parts):
    world = world_of(cluster_queue("q", cpu=2, preemption=LOWER))
    for part in parts:
        each = workload(f"part-{part}", "q")
        each["metadata"]["annotations"] = {PART_ANNOTATION: str(part)}
        world.add(each)
    world.settle().submit("high", "q", priority=1)
    assert world.having("Evicted") == ["part-1"]


def test_nobody_is_evicted_if_that_would_not_be_enough():
    world = world_of(cluster_queue("q", cpu=2, preemption=LOWER))
    world.submit("low", "q").submit("peer", "q", priority=1).submit("high", "q", cpu=2, priority=1)
    assert world.having("Evicted") == []


def test_an_older_workload_may_preempt_its_equal():
    policy = {"withinClusterQueue": "LowerOrNewerEqualPriority"}
    world = world_of(cluster_queue("q", cpu=2, preemption=policy))
    world.submit("first", "q").submit("big", "q", cpu=2).submit("newer", "q")
    assert world.having("Admitted") == ["first", "newer"]
    assert world.finish("first").settle().having("Admitted") == ["big"]


@pytest.mark.parametrize(("owner", "evicted"), [("sweep", []), ("other", ["running"])])
def test_a_job_does_not_preempt_its_own_pods(owner, evicted):
    world = world_of(cluster_queue("q", cpu=1, preemption=LOWER))
    world.submit("running", "q", owner="sweep").submit("more", "q", owner=owner, priority=1)
    assert world.having("Evicted") == evicted


@pytest.mark.parametrize(
    ("reclaim", "priority", "evicted"),
    [("Never", 9, []), ("LowerPriority", 0, []), ("LowerPriority", 1, ["b"]), ("Any", -1, ["b"])],
)
def test_lent_quota_is_reclaimed(reclaim, priority, evicted):
    world = pair({"reclaimWithinCohort": reclaim})
    world.submit("a", "theirs", cpu=2).submit("b", "theirs", cpu=2)
    assert world.submit("w", "ours", cpu=2, priority=priority).having("Preempted") == evicted


@pytest.mark.parametrize(
    ("threshold", "reason"), [(0, "InCohortReclaimWhileBorrowing"), (-1, None)]
)
def test_a_borrower_may_displace_a_lesser_one(threshold, reason):
    borrow = {"policy": "LowerPriority", "maxPriorityThreshold": threshold}
    world = pair({"reclaimWithinCohort": "Any", "borrowWithinCohort": borrow}, cpu=(0, 0))
    world.add(cluster_queue("lender", cpu=2, cohortName="c"))
    world.submit("low", "theirs", cpu=2).submit("high", "ours", cpu=2, priority=1)
    assert world.condition("low", "Preempted")[0] == reason


@pytest.mark.parametrize(("weight", "ours"), [(1, 3), (2, 4), (0, 0)])
def test_fair_sharing_divides_what_is_borrowed_by_weight(weight, ours):
    world = pair({"reclaimWithinCohort": "Any"}, cpu=(0, 0), fair_sharing=True)
    world.add(cluster_queue("lender", cpu=6, cohortName="c"))
    world.edit("ours", "ClusterQueue", spec={"fairSharing": {"weight": weight}})
    for queue in ("theirs", "ours"):
        for number in range(6):
            world.submit(f"{queue}-{number}", queue)
    status = world.settle(2).get("theirs", "ClusterQueue")["status"]
    assert status["admittedWorkloads"] == 6 - ours
    assert status["fairSharing"] == {"weightedShare": 1000 * (6 - ours) // 6}


@pytest.mark.parametrize(("when", "chosen"), [("MayStopSearch", "a"), ("TryNextFlavor", "b")])
def test_preempting_or_the_next_flavor(when, chosen):
    quota, fungibility = group(a={"cpu": 1}, b={"cpu": 1}), {"whenCanPreempt": when}
    queue = cluster_queue("q", quota, preemption=LOWER, flavorFungibility=fungibility)
    world = world_of(queue, flavor("a"), flavor("b")).submit("low", "q")
    assert world.submit("high", "q", priority=1).assigned("high") == [{"cpu": chosen}]


def test_a_victim_cannot_take_back_what_it_gave_up_even_after_a_loss_of_redis():
    world = pair({"reclaimWithinCohort": "Any"}, cpu=(2, 0))
    for name in ("a", "b"):
        world.submit(name, "theirs", owner=name, priority=9)
    world.submit("w", "ours", cpu=2)
    world.store = type(world.store)()
    world.relist()
    assert world.release("a").settle().having("QuotaReserved") == ["b"]
    assert world.release("b").settle().having("QuotaReserved") == ["w"]


def test_a_higher_priority_takes_over_a_claim_and_evicts_nobody_else():
    world = world_of(cluster_queue("q", cpu=2, preemption=LOWER))
    world.submit("stays", "q", owner="stays").submit("goes", "q", owner="goes")
    world.submit("middle", "q", priority=1).delete("stays").settle()
    world.submit("other", "q", priority=9).submit("top", "q", priority=5)
    assert world.release("goes").settle().having("Admitted") == ["other", "top"]


@pytest.mark.parametrize("kind", ["ClusterQueue", "LocalQueue"])
@pytest.mark.parametrize(("policy", "left"), [("Hold", ["a"]), ("HoldAndDrain", [])])
def test_a_stop_and_its_end(kind, policy, left):
    world = world_of(cluster_queue("q", cpu=2)).submit("a", "q")
    world.edit("q", kind, spec={"stopPolicy": policy}).submit("b", "q")
    assert world.having("Admitted") == left
    world.edit("q", kind, spec={"stopPolicy": "None"}).settle()
    assert world.having("Admitted") == ["a", "b"]
    assert world.condition("a", "Requeued")[0] == (None if left else f"{kind}Restarted")


def test_pods_that_are_never_ready_back_off_and_are_given_up_on():
    world = world_of(cluster_queue("q", cpu=1), pods_ready_timeout_seconds=100, requeue_limit=2)
    world.submit("w", "q", owner="w")
    for backoff in (60, 120):
        assert world.settle(99).having("Evicted") == []
        assert world.settle(1).condition("w", "Evicted")[0] == "PodsReadyTimeout"
        assert world.release("w").settle(backoff - 1).having("Admitted") == []
        assert world.settle(1).having("Admitted") == ["w"]
    world.settle(100)
    assert world.condition("w", "Evicted")[0] == "DeactivatedDueToRequeuingLimitExceeded"


def test_pods_that_were_ready_get_time_to_recover():
    world = world_of(cluster_queue("q", cpu=1), pods_ready_timeout_seconds=100)
    world.submit("w", "q", owner="w")
    for ready, reason, seconds in ((True, "Started", 500), (False, "WaitForRecovery", 99)):
        now = format_time(world.api.now)
        conditions = with_conditions(world.get("w"), now, PodsReady=(ready, reason))
        assert (
            world.edit("w", status={"conditions": conditions}).settle(seconds).having("Evicted")
            == []
        )
    assert world.settle(1).having("Evicted") == ["w"]


def test_execution_time_adds_up_across_evictions():
    world = world_of(cluster_queue("q", cpu=1, preemption=LOWER))
    world.submit("w", "q", maximumExecutionTimeSeconds=100).settle(59)
    world.submit("high", "q", priority=1).settle(500).finish("high")
    assert world.settle(39).having("Admitted") == ["w"]
    assert world.settle(1).get("w")["spec"]["active"] is False
    assert world.edit("w", spec={"active": True}).settle(99).having("Admitted") == ["w"]


def test_a_priority_class_reaches_its_workloads():
    reference = {"group": "kueue.x-k8s.io", "kind": "WorkloadPriorityClass", "name": "p"}
    world = world_of(cluster_queue("q", cpu=1, preemption=LOWER), priority_class("p", 0))
    world.submit("a", "q").submit("b", "q", priority=0, priorityClassRef=reference)
    assert world.edit("p", "WorkloadPriorityClass", value=5).settle().having("Admitted") == ["b"]


@pytest.fixture
def checked():
    check = admission_check("c")
    world = world_of(cluster_queue("q", cpu=1, admissionChecks=["c"]), check)
    assert world.condition("q", "Active", "ClusterQueue")[0] == "AdmissionCheckInactive"
    active = with_conditions(check, Active=(True, "Active"))
    world.edit("c", "AdmissionCheck", status={"conditions": active}).submit("w", "q")
    assert world.condition("w", "Admitted")[0] == "UnsatisfiedAdmissionChecks"
    return world


def answer(world, state, **fields):
    [check] = world.get("w")["status"]["admissionChecks"]
    return world.edit("w", status={"admissionChecks": [check | {"state": state} | fields]}).settle()


def test_a_check_admits_after_a_retry(checked):
    assert answer(checked, "Retry", requeueAfterSeconds=30).settle(29).having("QuotaReserved") == []
    [check] = checked.settle(1).get("w")["status"]["admissionChecks"]
    assert (check["state"], check["retryCount"]) == ("Pending", 1)
    assert answer(checked, "Ready").having("Admitted") == ["w"]


def test_a_check_rejects_until_the_workload_is_reactivated(checked):
    answer(checked, "Rejected", message="over budget")
    reason, message = checked.condition("w", "Evicted")
    assert (reason, "over budget" in message) == ("DeactivatedDueToAdmissionCheck", True)
    assert checked.edit("w", spec={"active": True}).settle().having("QuotaReserved") == ["w"]


def test_a_deleted_queue_cancels_what_is_not_admitted_yet(checked):
    assert checked.delete("q", "ClusterQueue").settle().get("q", "ClusterQueue") is None
    assert (checked.having("QuotaReserved"), checked.having("Evicted")) == ([], [])


def test_a_workload_that_is_being_deleted_keeps_its_quota_and_gets_none():
    world = world_of(cluster_queue("q", cpu=1))
    for name in "abc":
        world.submit(name, "q", owner=name).edit(name, metadata={"finalizers": ["job"]})
    assert world.delete("a").delete("b").settle().having("Admitted") == ["a"]
    assert world.edit("a", metadata={"finalizers": []}).settle().having("Admitted") == ["c"]


@pytest.mark.parametrize(
    "nonsense", [{"state": "Maybe"}, {"state": "Retry", "requeueAfterSeconds": 10**15}]
)
def test_a_status_that_makes_no_sense_keeps_its_quota_and_stops_nobody(checked, nonsense):
    answer(checked, **nonsense).submit("next", "q")
    assert checked.warnings()[0].reason == "Unreadable"
    assert checked.condition("next", "QuotaReserved")[0] == "WaitingForQuota"
    assert checked.delete("w").settle().having("QuotaReserved") == ["next"]


def test_a_gang_that_times_out_tries_each_flavor_in_turn_and_forgets_that_once_it_is_up():
    queue = cluster_queue("q", group(default={"cpu": 1}, spot={"cpu": 1}))
    world = world_of(queue, flavor("spot"), pods_ready_timeout_seconds=9, requeue_backoff_seconds=0)
    world.submit("w", "q", owner="job")

    tried = [world.assigned("w")]
    for _ in range(3):
        tried.append(world.settle(9).release("w").settle().assigned("w"))

    assert [flavors["cpu"] for [flavors] in tried] == ["default", "spot", "default", "spot"]
    ready = with_conditions(world.get("w"), PodsReady=(True, "Started"))
    assert (
        "batchyard" not in world.edit("w", status={"conditions": ready}).settle().get("w")["status"]
    )


def test_a_gang_goes_back_to_the_flavor_in_which_it_timed_out_if_no_other_is_free():
    queue = cluster_queue("q", group(default={"cpu": 1}, spot={"cpu": 1}))
    world = world_of(queue, flavor("spot"), pods_ready_timeout_seconds=9, requeue_backoff_seconds=0)
    world.submit("w", "q", owner="job").submit("other", "q")

    assert world.settle(9).release("w").settle().assigned("w") == [{"cpu": "default"}]
