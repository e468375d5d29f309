"""What cannot be placed is named in status, and delays nobody."""

import pytest

from tests.support.placement import BLOCK, HOST, RACK, node, pods, pool, racks, topology
from tests.support.placement_world import cluster_of
from tests.support.queues import flavor

_GROUP = {"podSetGroupName": "g"}


@pytest.mark.parametrize(
    ("pod_sets", "reason", "words"),
    [
        ([pods(1, required="row")], "Misconfigured", f"no level row among {BLOCK}, {RACK}, {HOST}"),
        ([pods(1, preferred="tier:x")], "Misconfigured", "no level tier:x"),
        ([pods(1, required=7)], "Misconfigured", "cannot read required"),
        ([pods(1, required=RACK, preferred=RACK)], "Misconfigured", "only one of"),
        ([pods(3, slices=[(RACK, 2)])], "Misconfigured", "slice size 2 does not divide its 3 pods"),
        ([pods(2, slices=[(RACK, 0)])], "Misconfigured", "1 or more"),
        ([pods(6, slices=[(RACK, 3), (HOST, 2)])], "Misconfigured", "the one before it, 3"),
        ([pods(2, slices=[(HOST, 2), (RACK, 1)])], "Misconfigured", "must be narrower"),
        ([pods(2, podSetSliceSize=2)], "Misconfigured", "a level and a size"),
        (
            [pods(1, name="a", required=RACK, **_GROUP), pods(1, required=BLOCK, **_GROUP)],
            "Misconfigured",
            "asks for another level",
        ),
        (
            [pods(4, required=RACK)],
            "TopologyPlacementFailed",
            "it needs 4 nodes with 8 GPUs in one rack; rack a, the largest, has 3",
        ),
        ([pods(1, 9)], "TopologyPlacementFailed", "1 node with 9 GPUs; the cluster has 0"),
        (
            [pods(3, name="a", required=RACK), pods(3, required=RACK)],
            "TopologyPlacementFailed",
            "all its pod sets at once",
        ),
    ],
)
def test_it_is_named_and_delays_nobody(pod_sets, reason, words):
    world = cluster_of(*racks(a=3, b=2), queueingStrategy="StrictFIFO")
    world.start("bad", *pod_sets).start("good", pods(1))
    assert world.having("Admitted") == ["good"]
    assert world.why("bad")[0] == reason
    assert words in world.why("bad")[1]


def test_a_gang_that_was_too_large_starts_when_its_rack_grows():
    world = cluster_of(*racks(a=1)).start("w", pods(2, required=RACK))
    world.add(node("a-1", ready=False))
    assert world.settle().why("w")[0] == "WaitingForQuota"
    world.edit("a-1", "Node", status=node("a-1")["status"])
    assert world.settle().hosts("w") == ["a-0", "a-1"]


def test_nodes_that_lack_a_level_are_named():
    world = cluster_of(node("a-0", block=None)).start("w", pods(1))
    assert world.why("w")[1].endswith(f"a-0 lacks the label {BLOCK}")


def test_a_flavor_whose_topology_does_not_exist_admits_by_quota_and_says_so():
    world = cluster_of(pool(topologyName="later"), *racks(a=1))
    world.start("plain", pods(9)).start("prefers", pods(9, preferred=RACK))
    optional = {"required_topology": RACK, "topology_optional": "true"}
    world.start("volcano", pods(2, slices=[("tier:1", 2)]), annotations=optional)
    world.start("requires", pods(1, required=RACK))

    assert world.having("Admitted") == ["plain", "prefers", "volcano"]
    said = [name for name in world.having("Admitted") if "without its topo" in world.why(name)[1]]
    assert said == ["prefers", "volcano"]
    assert "the Topology later of flavor gpu does not exist" in world.why("requires")[1]
    _, message = world.condition("q", "batchyard.io/InvalidSettings", "ClusterQueue")
    assert "create the Topology later" in message

    world.add(topology(name="later"))
    assert world.settle(1).hosts("requires") == ["a-0"]
    assert world.condition("q", "batchyard.io/InvalidSettings", "ClusterQueue") == (None, None)


def test_a_topology_stays_while_a_flavor_names_it():
    world = cluster_of(topology(name="unused"))
    world.delete("racks", "Topology").delete("unused", "Topology").settle()
    assert list(world.api.objects["Topology"]) == ["racks"]


def test_nonsense_in_a_pod_set_that_gets_no_topology_stops_nothing():
    cloud = flavor("cloud", nodeLabels={"pool": "cloud"})
    world = cluster_of(node("a-0"), cloud, flavors=("gpu", "cloud"))
    odd = pods(2, 1, "odd", {"nodeSelector": {"pool": "cloud"}}, min_count=1, slices=[(RACK, 0)])
    world.start("w", odd, pods(1), annotations={"topology_optional": "true"})
    assert world.hosts("w") == ["a-0"]
