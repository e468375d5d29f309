"""Preemption and backfill, when it is room on nodes that is lacking."""

import pytest

from tests.support.placement import RACK, bound_pod, gang, gpu_queue, node, pods, racks
from tests.support.placement_world import cluster_of

LOWER = {"preemption": {"withinClusterQueue": "LowerPriority"}}


def put(world, name, hosts, gpus=8, **fields):
    """One pod on each of some hosts."""
    sets = [
        pods(1, gpus, f"p{number}", {"nodeSelector": {"kubernetes.io/hostname": host}})
        for number, host in enumerate(hosts.split())
    ]
    assert name in world.start(name, *sets, owner=name, **fields).having("Admitted")


@pytest.mark.parametrize(
    ("running", "victims"),
    [
        ({"a-0 a-1": 2, "b-0": 1, "b-1": 1}, ["b-0", "b-1"]),
        ({"a-0": 1, "a-1": 1, "b-0 b-1": 1}, ["b-0 b-1"]),
        ({"a-0": 0, "a-1": 2, "b-0": 1}, ["b-0"]),
        ({"a-0": 0, "a-1": 9, "b-0": 9, "b-1": 0}, []),
        ({"a-0 b-0 b-1": 1, "a-1": 1}, ["a-0 b-0 b-1"]),
    ],
)
def test_the_domain_with_the_lowest_priorities_and_then_the_fewest_victims(running, victims):
    world = cluster_of(*racks(a=2, b=2), **LOWER)
    for hosts, priority in running.items():
        put(world, hosts.replace(" ", "."), hosts, priority=priority)
    world.start("urgent", pods(2, required=RACK), priority=5)
    assert world.having("Evicted") == [hosts.replace(" ", ".") for hosts in victims]


def test_the_node_with_the_fewest_victims_is_cleared():
    world = cluster_of(*racks(a=2), **LOWER)
    for host, sizes in {"a-0": (4, 1, 1, 1, 1), "a-1": (3, 3, 2)}.items():
        for number, gpus in enumerate(sizes):
            put(world, f"{host}.{number}", host, gpus)
    world.start("urgent", pods(1), priority=5)
    assert world.having("Evicted") == ["a-1.0", "a-1.1", "a-1.2"]


def test_victims_are_chosen_so_that_whole_slices_fit():
    world = cluster_of(*racks(a=2, b=2, c=2, d=2), **LOWER)
    for hosts in ("a-0", "a-1", "b-0 b-1", "c-0", "d-0", "d-1"):
        put(world, hosts.replace(" ", "."), hosts)
    world.start("urgent", pods(4, slices=[(RACK, 2)]), priority=5)
    assert world.having("Evicted") == ["b-0.b-1", "c-0"]


def test_pod_sets_that_each_need_a_rack_clear_two():
    world = cluster_of(*racks(a=1, b=1, c=1), **LOWER)
    for priority, host in enumerate(("c-0", "a-0", "b-0")):
        put(world, host, host, priority=priority)
    world.start("urgent", *(pods(1, name=name, required=RACK) for name in "xy"), priority=5)
    assert world.having("Evicted") == ["a-0", "c-0"]


def test_victims_free_both_the_quota_and_the_nodes():
    world = cluster_of(*racks(a=2, b=1, c=1), gpus=24, **LOWER)
    for priority, host in enumerate(("b-0", "c-0", "a-0")):
        put(world, host, host, priority=priority)
    world.start("urgent", pods(2, required=RACK), priority=5)
    assert world.having("Evicted") == ["a-0", "b-0"]


def test_the_domain_is_kept_from_everyone_until_the_victims_pods_are_gone():
    world = cluster_of(*racks(a=2, b=2), gpu_queue("other"), **LOWER)
    world.start("victim", pods(1), owner="victim").run_pods("victim")
    put(world, "dearer", "b-0 b-1", priority=1)
    world.start("urgent", pods(2, required=RACK), priority=5).start("thief", pods(1), queue="other")
    assert world.having("Evicted") == ["victim"]

    world.release("victim").settle()  # Its controller does not wait for the pods.
    assert world.having("Admitted") == ["dearer"]
    assert world.having("Evicted") == ["victim"]

    assert world.end_pods("victim").having("Admitted") == ["dearer", "urgent"]


def test_a_nomination_that_loses_a_node_lets_the_others_go():
    world = cluster_of(*racks(a=3), gpu_queue("other"), **LOWER).start("victim", pods(1), owner="v")
    world.start("urgent", pods(3, required=RACK), priority=5).start("next", pods(1), queue="other")
    world.edit("a-2", "Node", spec={"unschedulable": True})
    assert world.settle().hosts("next") == ["a-1"]


@pytest.mark.parametrize(("lent", "evicted"), [(0, ["guest"]), (8, [])])
def test_only_a_borrower_loses_its_nodes_to_another_queue(lent, evicted):
    other = gpu_queue("other", gpus=lent, cohortName="c")
    world = cluster_of(
        node("a-0"), other, cohortName="c", preemption={"reclaimWithinCohort": "Any"}
    )
    world.start("guest", pods(1), queue="other", owner="guest").start("owner", pods(1))
    assert world.having("Evicted") == evicted


def test_other_peoples_pods_are_never_counted_on():
    world = cluster_of(*racks(a=2), bound_pod("x", "a-1", 1), **LOWER).start("low", pods(1))
    assert world.start("urgent", pods(2, required=RACK), priority=5).having("Evicted") == []


@pytest.mark.parametrize("queue", ["q", "other"])
def test_backfill_keeps_a_rack_and_lets_others_pass_elsewhere_or_in_time(queue):
    backfilling = gpu_queue()
    backfilling["metadata"]["annotations"] = {"batchyard.io/backfill": "true"}
    world = cluster_of(*racks(a=3, b=2), backfilling, gpu_queue("other"))
    put(world, "running", "a-0 a-1", queue=queue, maximumExecutionTimeSeconds=600)
    world.start("head", pods(3, required=RACK))
    for name in ("long-1", "long-2", "long-3"):
        world.add(gang(name, pods(1), queue=queue))
    world.start("short", pods(1), queue=queue, maximumExecutionTimeSeconds=60)

    placed = [world.hosts(name) for name in ("long-1", "long-2", "long-3", "short")]
    assert placed == [["b-0"], ["b-1"], None, ["a-2"]]
    assert world.finish("short").finish("running").settle().racks("head") == {"a"}
