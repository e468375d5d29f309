"""`explain` names the real obstacle on nodes."""

import pytest

from batchyard.cli.queues.snapshot import take_snapshot
from batchyard.cli.queues.waiting import why_it_waits
from shared.api.resources import POD
from tests.support.placement import HOST, RACK, bound_pod, gang, node, pods, pool, racks
from tests.support.placement_world import cluster_of
from tests.support.queues import pod_set


def told(world, name, snapshot=None):
    snapshot = snapshot or take_snapshot(world.api.kube)
    facts = why_it_waits(snapshot, snapshot.entries[world.get(name)["metadata"]["uid"]])
    return [f"{heading}: {text}" for heading, text in facts if heading != "Place"]


def fragmented(*more, **queue):
    cordoned = node("gpu-17", "r2", unschedulable=True)
    return cluster_of(*racks(r1=4, r2=3), cordoned, *more, **queue)


BUSY = (bound_pod("x", "r1-0", 1), bound_pod("y", "r1-1", 1))


@pytest.mark.parametrize(
    ("asked", "obstacle"),
    [
        (
            pods(4, required=RACK),
            "needs 4 nodes with 8 free GPUs in one rack; rack r2 has 3, and gpu-17 is cordoned",
        ),
        (
            pods(8, 4, required=RACK),
            "needs room for 8 pods of 4 GPUs in one rack; rack r1 has room for 6",
        ),
        (
            pods(6, slices=[(RACK, 2)]),
            "needs 6 nodes with 8 free GPUs, 2 to a rack;"
            " the cluster has 4, and gpu-17 is cordoned",
        ),
    ],
)
def test_it_says_what_is_needed_and_what_the_best_domain_has(asked, obstacle):
    assert told(fragmented(*BUSY).start("w", asked), "w") == [f"Nodes: it {obstacle}"]


def test_it_names_the_resource_that_is_short():
    world = cluster_of(node("a-0"), bound_pod("x", "a-0", cpu="60"))
    asked = pod_set({"nvidia.com/gpu": 1, "cpu": 4}, 2, topologyRequest={"required": HOST})
    assert told(world.start("w", asked), "w") == [
        "Nodes: it needs room for 2 pods of 4 cpu on one node; node a-0 has room for 1"
    ]


def test_it_goes_through_the_flavors():
    world = cluster_of(node("a-0", ready=False), pool("spare"), flavors=("gpu", "spare"))
    assert told(world.start("w", pods(1)), "w") == [
        "Nodes: in flavor gpu, it needs 1 node with 8 free GPUs;"
        " the cluster has 0, and a-0 is not ready",
        "Nodes: in flavor spare, it needs 1 node with 8 free GPUs;"
        " no node has the nodeLabels of flavor spare",
    ]


def test_it_names_the_victims_that_would_clear_a_domain():
    world = cluster_of(node("a-0"), preemption={"withinClusterQueue": "LowerPriority"})
    world.start("low", pods(1)).add(gang("w", pods(1), priority=1))
    assert told(world, "w")[-1] == "Preempts: Workload default/low"


def test_without_the_right_to_list_pods_it_does_not_guess():
    world = fragmented(*BUSY).start("w", pods(4, required=RACK))
    snapshot = take_snapshot(world.api.kube)
    snapshot.inventory.listed.remove(POD)
    [fact] = told(world, "w", snapshot)
    assert "you need the right to list all nodes and pods" in fact
