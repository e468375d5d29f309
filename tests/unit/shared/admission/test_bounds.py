"""What one Workload can cost the others is bounded. The work is counted, not timed."""

from unittest.mock import patch

from shared.admission import cohort_scheduler, nominations, quota_request, snapshot
from tests.support.queues import cluster_queue, flavor, group, pod_set, workload
from tests.support.quota_world import world_of

FLAVORS = [f"f{number}" for number in range(64)]


def large_queue(roomy, **spec):
    quotas = {name: {"cpu": 100 if number < roomy else 1} for number, name in enumerate(FLAVORS)}
    return world_of(*map(flavor, FLAVORS), cluster_queue("q", group(**quotas), **spec))


def pod_sets(cpu):
    return [pod_set({"cpu": cpu + number}, name=f"s{number}") for number in range(18)]


def counting(owner, name):
    return patch.object(owner, name, autospec=True, side_effect=getattr(owner, name))


def test_a_search_among_flavors_ends():
    """Each of 18 pod sets needs a flavor to itself, and 17 are large enough."""
    world = large_queue(roomy=17)

    with counting(quota_request, "total") as sums:
        world.submit("w", "q", *pod_sets(51))

    assert world.condition("w", "QuotaReserved")[0] == "ExceedsMaxQuota"
    assert 17 < sums.call_count < quota_request.SEARCH_STEPS


def test_the_searches_for_victims_end():
    preemption = {"withinClusterQueue": "LowerPriority"}
    world = large_queue(roomy=18, preemption=preemption)
    for number in range(18):
        world.add(workload(f"running{number}", "q", cpu=60, priority=int(number == 0)))
    world.settle().add(workload("w", "q", *pod_sets(51), priority=1))
    world.deliver("Workload")

    with counting(nominations.Nominator, "plan") as searches:
        world.turn()

    assert searches.call_count == cohort_scheduler.MOST_VICTIM_SEARCHES


def test_another_namespaces_labels_cause_no_new_evaluation():
    world = world_of(cluster_queue("q", cpu=1)).submit("never", "q", cpu=2).submit("warm", "q")
    world.submit("both-processes", "q", cpu=3).settle(2)

    with counting(snapshot, "evaluate") as evaluations:
        world.add({"kind": "Namespace", "metadata": {"name": "other", "labels": {"a": "b"}}})
        world.settle(2)
        assert evaluations.call_count == 0
        world.add({"kind": "Namespace", "metadata": {"name": "default", "labels": {"a": "b"}}})
        world.settle(2)
        assert evaluations.call_count == 2
