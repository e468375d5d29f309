"""Backfill, through admission's real turn."""

import pytest

from shared.api.kueue.backfill import BACKFILL_ANNOTATION, BACKFILLED, DEADLINE_ANNOTATION
from tests.support.backfill import annotated, backfilling, limit, with_deadline
from tests.support.placement import RACK, gpu_queue, pods, racks
from tests.support.placement_world import cluster_of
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

LOWER = {"withinClusterQueue": "LowerPriority"}


def blocked(*others, running_limit=100, **spec):
    """Of 10 cpus, 6 are in use and `large` waits for 8. So 4 are free, and 2 are spare."""
    world = world_of(backfilling("q", cpu=10, **spec), *others)
    return world.submit("running", "q", cpu=6, **limit(running_limit)).submit("large", "q", cpu=8)


def starts(world, name="passer", queue="q", seconds=None, **fields):
    return name in world.submit(name, queue, **fields, **limit(seconds)).having("QuotaReserved")


@pytest.mark.parametrize(
    ("running_limit", "cpu", "seconds", "passes"),
    [
        (100, 4, 98, True),
        (100, 4, 99, False),
        (100, 4, None, False),
        (100, 2, None, True),
        (100, 5, 1, False),
        (None, 2, None, True),
        (None, 3, 1, False),
    ],
)
def test_one_passes_if_it_ends_in_time_or_uses_only_the_spare(running_limit, cpu, seconds, passes):
    assert starts(blocked(running_limit=running_limit), cpu=cpu, seconds=seconds) == passes


def test_backfill_replaces_strict_order():
    assert starts(blocked(queueingStrategy="StrictFIFO"), cpu=4, seconds=10)


@pytest.mark.parametrize(("running_limit", "seconds"), [(100, 500), (None, None), (None, 5)])
@pytest.mark.parametrize("together", [False, True])
def test_the_spare_is_given_away_only_once(running_limit, seconds, together):
    world = blocked(running_limit=running_limit).settle(1)
    for name in ("one", "two"):
        world.add(workload(name, "q", cpu=2, **limit(seconds)))
        if not together:
            world.settle()

    assert world.settle().having("Admitted") == ["one", "running"]


def test_a_short_workload_is_not_hidden_behind_a_long_one_of_its_shape():
    world = blocked()
    for name, seconds in (("long", 500), ("endless", None)):
        assert not starts(world, name, cpu=4, seconds=seconds)

    assert starts(world, "short", cpu=4, seconds=10)


def test_passers_of_several_shapes_keep_their_order():
    world = blocked()
    for name, cpu, seconds in (("p1", 4, 500), ("p2", 3, 10), ("p3", 4, 10)):
        world.add(workload(name, "q", cpu=cpu, **limit(seconds)))

    assert world.settle().having("Admitted") == ["p2", "running"]


def test_a_shortened_limit_lets_a_waiting_workload_pass():
    world = blocked().submit("passer", "q", cpu=4, **limit(500))

    assert "passer" in world.edit("passer", spec=limit(10)).settle().having("Admitted")


def test_the_room_for_passing_shrinks_as_time_goes_by():
    assert not starts(blocked().settle(60), cpu=4, seconds=50)


def test_those_that_overrun_are_ended_and_the_reserved_one_starts_on_time():
    world = blocked()
    assert starts(world, cpu=4, seconds=98)

    assert world.settle(97).having("Admitted") == ["passer", "running"]
    assert world.settle(1).having("Admitted") == ["large"]


def test_a_workload_that_can_never_fit_reserves_nothing():
    world = world_of(backfilling("q", cpu=10, queueingStrategy="StrictFIFO"))
    world.submit("running", "q", cpu=6, **limit(100)).submit("huge", "q", cpu=11)

    assert starts(world, cpu=4)


def test_only_the_first_that_does_not_fit_has_a_reservation():
    assert starts(blocked().submit("larger", "q", cpu=10), cpu=2)


def test_a_passer_is_given_a_flavor_that_is_not_reserved():
    quota = group(default={"cpu": 10}, small={"cpu": 4})
    world = world_of(flavor("small"), backfilling("q", quota))
    world.submit("running", "q", cpu=6, **limit(100)).submit("large", "q", cpu=8)

    assert starts(world, cpu=4)
    assert world.assigned("passer") == [{"cpu": "small"}]


def test_a_passer_that_can_shrink_gets_the_spare():
    world = blocked().submit("elastic", "q", pod_set({"cpu": 1}, count=4, minCount=1))

    assert world.assigned("elastic", "count") == [2]


def test_with_admission_checks_nobody_passes_on_its_limit():
    world = world_of(admission_check("check"), backfilling("q", cpu=10))
    world.submit("running", "q", cpu=6, **limit(100)).submit("large", "q", cpu=8)
    active = with_conditions({}, Active=(True, "Active"))
    world.edit("check", "AdmissionCheck", status={"conditions": active})
    checks = {"admissionChecksStrategy": {"admissionChecks": [{"name": "check"}]}}
    world.edit("q", "ClusterQueue", spec=checks)

    assert not starts(world, cpu=4, seconds=10)
    assert starts(world, "spare", cpu=2)


def test_a_bad_annotation_is_reported_and_changes_nothing():
    world = world_of(annotated(cluster_queue("q", cpu=10), {BACKFILL_ANNOTATION: "yes"}))
    world.submit("running", "q", cpu=6, **limit(100)).submit("large", "q", cpu=8)

    assert starts(world, cpu=4)
    _, message = world.condition("q", "batchyard.io/InvalidSettings", "ClusterQueue")
    assert 'backfill has no effect, as it is neither "true" nor "false"' in message


# Deadlines.


def test_a_deadline_counts_as_a_limit_and_admission_leaves_it_to_the_job():
    world = world_of(backfilling("q", cpu=10), pods_ready_timeout_seconds=0)
    world.add(with_deadline(workload("running", "q", cpu=6), 100))
    world.submit("large", "q", cpu=8)

    assert starts(world, cpu=4, seconds=50)
    assert world.settle(1000).having("Admitted") == ["running"]


def test_a_passer_that_outlasts_its_deadline_is_preempted_and_waits_again():
    world = blocked()
    world.add(with_deadline(workload("passer", "q", cpu=4), 90))
    assert world.settle().having(BACKFILLED) == ["passer"]

    assert "passer" in world.settle(149).having("Admitted")
    assert world.settle(1).having("Admitted") == ["large"]
    assert "outlasted the deadline" in world.condition("passer", "Evicted")[1]

    world.edit("passer", metadata={"annotations": {DEADLINE_ANNOTATION: "10"}}).finish("large")
    assert world.settle(1000).having("Admitted") == ["passer"]
    assert world.having(BACKFILLED) == []


# Cohorts.


@pytest.mark.parametrize(
    ("cpu", "seconds", "passes"), [(4, 10, True), (4, 500, False), (2, 0, True)]
)
@pytest.mark.parametrize("borrower", ["a", "z"])
def test_a_borrower_of_another_queue_passes_by_the_same_rule(borrower, cpu, seconds, passes):
    world = blocked(cluster_queue(borrower, cpu=0, cohortName="all"), cohortName="all")

    assert starts(world, queue=borrower, cpu=cpu, seconds=seconds, priority=9) == passes


def test_the_limits_of_borrowers_date_a_reservation():
    queues = backfilling("q", cpu=10, cohortName="all"), cluster_queue("b", cpu=0, cohortName="all")
    world = world_of(*queues).submit("running", "b", cpu=6, **limit(100))

    assert starts(world.submit("large", "q", cpu=8), cpu=4, seconds=50)


def borrowing(**settings):
    """`large` waits for 8 of the 10 cpus that `lender` has."""
    quotas = {"lender": 10, "other": 0}
    others = (cluster_queue(name, cpu=cpu, cohortName="all") for name, cpu in quotas.items())
    world = world_of(backfilling("q", cpu=0, cohortName="all"), *others, **settings)
    return world.submit("running", "q", cpu=6, **limit(100)).submit("large", "q", cpu=8)


@pytest.mark.parametrize(
    ("queue", "priority", "fair_sharing", "passes"),
    [
        ("lender", 0, False, True),
        ("other", 0, False, False),
        ("other", 1, False, True),
        ("other", 0, True, True),
    ],
)
def test_a_reservation_that_borrows_holds_only_against_later_borrowers(
    queue, priority, fair_sharing, passes
):
    world = borrowing(fair_sharing=fair_sharing)

    assert starts(world, queue=queue, cpu=4, priority=priority) == passes


def test_two_reservations_do_not_wait_for_each_other():
    world = world_of(*(backfilling(name, cpu=5, cohortName="all") for name in "ab"))
    world.submit("running", "a", cpu=6, **limit(100))
    world.submit("first", "b", cpu=8, **limit(100)).submit("second", "a", cpu=8)

    assert world.settle(98).having("Admitted") == ["first"]
    assert world.settle(100).having("Admitted") == ["second"]


# Preemption.


def test_a_workload_that_can_preempt_does_not_wait_for_a_reservation():
    world = blocked(preemption=LOWER)

    assert starts(world, "urgent", cpu=10, priority=1)
    assert world.having("Evicted") == ["running"]


def test_higher_priority_takes_the_reservation_over():
    world = blocked().submit("urgent", "q", cpu=10, priority=1)

    assert not starts(world, cpu=2)
    assert world.settle(100).having("Admitted") == ["urgent"]


@pytest.mark.parametrize(("cpu", "evicted"), [(1, ["lesser"]), (4, [])])
def test_one_behind_the_reservation_preempts_only_into_the_spare(cpu, evicted):
    world = world_of(backfilling("q", cpu=10, preemption=LOWER))
    world.submit("running", "q", cpu=6, priority=1, **limit(100))
    world.submit("lesser", "q", cpu=4, **limit(50)).submit("large", "q", cpu=8, priority=1)

    world.submit("behind", "q", cpu=cpu, priority=1, **limit(5))

    assert world.having("Evicted") == evicted


def test_a_reservation_stops_no_preemption_within_another_queues_own_quota():
    other = cluster_queue("other", cpu=4, cohortName="all", preemption=LOWER)
    world = world_of(backfilling("q", cpu=10, cohortName="all"), other)
    world.submit("lesser", "other", cpu=4).submit("running", "q", cpu=10, **limit(100))
    world.submit("large", "q", cpu=10)

    assert starts(world, "urgent", "other", cpu=4, priority=1)


# Nodes.


@pytest.mark.parametrize("other", ["a", "z"])
def test_of_two_trees_that_backfill_the_older_reservation_keeps_its_nodes(other):
    queues = (annotated(gpu_queue(name), {BACKFILL_ANNOTATION: "true"}) for name in ("q", other))
    world = cluster_of(*queues, *racks(a=2)).start("running", pods(1), **limit(100))
    world.start("large", pods(2, required=RACK))

    assert not world.start("long", pods(1), queue=other).hosts("long")
    assert world.start("short", pods(1), queue=other, **limit(10)).hosts("short")
    assert world.settle(100).having("Admitted") == ["large"]
