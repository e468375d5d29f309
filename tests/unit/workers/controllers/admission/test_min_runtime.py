"""`batchyard.io/min-runtime` on a ClusterQueue."""

import pytest

from batchyard.cli.queues import waiting
from batchyard.cli.queues.snapshot import take_snapshot
from shared.admission.scheduler import schedule
from tests.support.queues import admission_check, cluster_queue, with_conditions
from tests.support.quota_world import world_of
from workers.controllers.admission.ledger import Ledger

INVALID = "batchyard.io/InvalidSettings"
WITHIN = {"withinClusterQueue": "LowerPriority"}


def protected(name, runtime, **spec):
    queue = cluster_queue(name, **spec)
    queue["metadata"]["annotations"] = {"batchyard.io/min-runtime": runtime}
    return queue


def rechecks(world):
    return Ledger.load(world.store, {}, world.settings).progress.rechecks


def annotate(world, runtime):
    annotations = {"batchyard.io/min-runtime": runtime}
    world.edit("q", "ClusterQueue", metadata={"annotations": annotations}).settle(2)


def test_the_preemptor_waits_for_exactly_that_long_and_nothing_polls():
    world = world_of(protected("q", "10m", cpu=1, preemption=WITHIN)).submit("low", "q")
    began = world.api.now
    world.submit("high", "q", priority=1).settle(20)
    assert world.having("Admitted") == ["low"]

    assert rechecks(world) == {"q": began + 600}
    assert world.settle(began + 599 - world.api.now).having("Admitted") == ["low"]
    assert world.settle(1).having("Admitted") == ["high"]
    assert rechecks(world) == {}


@pytest.mark.parametrize("fair_sharing", [False, True])
def test_it_holds_against_the_owner_of_borrowed_quota_too(fair_sharing):
    owner = cluster_queue("own", cpu=1, cohortName="c", preemption={"reclaimWithinCohort": "Any"})
    world = world_of(owner, protected("q", "1m", cpu=0, cohortName="c"), fair_sharing=fair_sharing)
    world.submit("borrower", "q").submit("owner", "own")

    assert world.settle(58).having("Admitted") == ["borrower"]
    assert world.settle(1).having("Admitted") == ["owner"]


def test_work_that_has_run_long_enough_is_taken_instead():
    world = world_of(protected("q", "1m", cpu=2, preemption=WITHIN)).submit("old", "q", priority=1)
    world.settle(60).submit("young", "q").submit("high", "q", priority=2)

    assert world.having("Admitted") == ["high", "young"]


def test_newcomers_cannot_keep_the_preemptor_waiting_for_ever():
    world = world_of(protected("q", "1m", cpu=2, preemption=WITHIN)).submit("low", "q")
    world.submit("high", "q", cpu=2, priority=1).submit("newcomer", "q")
    assert world.having("Admitted") == ["low"]

    assert world.settle(58).having("Admitted") == ["high"]


def test_nothing_is_kept_for_one_that_could_not_preempt_enough_anyway():
    world = world_of(protected("q", "1m", cpu=3, preemption=WITHIN))
    world.submit("top", "q", priority=9).submit("low", "q")
    world.submit("high", "q", cpu=3, priority=1).submit("newcomer", "q")

    assert world.having("Admitted") == ["low", "newcomer", "top"]


def test_the_clock_starts_again_at_each_admission():
    world = world_of(protected("q", "1m", cpu=1, preemption=WITHIN)).submit("low", "q")
    world.settle(60).submit("first", "q", priority=1).finish("first").settle()

    assert world.submit("second", "q", priority=1).settle(58).having("Admitted") == ["low"]


def test_the_time_in_admission_checks_is_not_runtime():
    check = admission_check("check")
    world = world_of(
        check, protected("q", "1m", cpu=1, preemption=WITHIN, admissionChecks=["check"])
    )
    active = with_conditions(check, Active=(True, "Ready"))
    world.edit("check", "AdmissionCheck", status={"conditions": active}).submit("low", "q")
    [state] = world.settle(600).get("low")["status"]["admissionChecks"]
    world.edit("low", status={"admissionChecks": [state | {"state": "Ready"}]}).settle()

    assert world.submit("high", "q", priority=1).settle(58).having("Admitted") == ["low"]
    assert world.settle(1).having("QuotaReserved") == ["high"]


def test_removing_it_takes_effect_at_once():
    world = world_of(protected("q", "1h", cpu=1, preemption=WITHIN)).submit("low", "q")
    annotate(world.submit("high", "q", priority=1), None)

    assert world.having("Admitted") == ["high"]


@pytest.mark.parametrize("value", ["10", "-5m", "ten minutes", "", "9" * 30 + "h"])
def test_a_bad_value_is_named_until_it_is_corrected(value):
    world = world_of(protected("q", value, cpu=1)).submit("w", "q")

    assert "min-runtime has no effect" in world.condition("q", INVALID, "ClusterQueue")[1]
    assert world.having("Admitted") == ["w"]
    annotate(world, "10m")
    assert world.condition("q", INVALID, "ClusterQueue") == (None, None)


def test_explain_says_who_is_protected_and_until_when(monkeypatch):
    world = world_of(protected("q", "10m", cpu=2, preemption=WITHIN)).submit("low", "q")
    began = world.api.now
    world.submit("high", "q", cpu=2, priority=1).submit("behind", "q")
    monkeypatch.setattr("time.time", lambda: world.api.now)
    snapshot = take_snapshot(world.api.kube)
    told = {e.name: dict(waiting.why_it_waits(snapshot, e)) for e in snapshot.entries.values()}

    assert told["default/high"]["Preempts"] == (
        "Workload default/low, once the batchyard.io/min-runtime of their ClusterQueue is over:"
        " in 9m, at 2027-01-15T08:10:01Z"
    )
    assert "kept for Workload default/high" in told["default/behind"]["Lacks"]
    assert schedule(snapshot, world.api.now).rechecks == {"q": began + 600}
