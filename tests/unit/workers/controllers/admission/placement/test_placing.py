"""Where admitted pods go, and what counts as room."""

import pytest

from shared.api.kueue.topology_assignment import read_assignment
from tests.support.placement import (
    BLOCK,
    GPU,
    HOST,
    RACK,
    bound_pod,
    gang,
    gpu_queue,
    node,
    pods,
    pool,
    racks,
    topology,
)
from tests.support.placement_world import cluster_of
from tests.support.queues import flavor

TAINT = {"key": "special", "effect": "NoSchedule"}
ONLY_THE_SECOND = {"operator": "In", "values": ["a-1"]}


def affinity(**term):
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    return {"affinity": {"nodeAffinity": required}}


def test_a_gang_waits_although_enough_gpus_are_free_and_then_lands_in_one_rack():
    world = cluster_of(*racks(a=2, b=2), bound_pod("x", "a-0", 1), bound_pod("y", "b-1", 1))
    world.start("train", pods(2, required=RACK))
    assert world.why("train")[1].endswith("and for nodes with room")

    assert world.delete("y", "Pod").settle().hosts("train") is None  # It is only terminating.
    assert world.end_pod("y").settle().hosts("train") == ["b-0", "b-1"]


@pytest.mark.parametrize(
    ("first", "pod"),
    [
        (node("a-0", unschedulable=True), {}),
        (node("a-0", ready=False), {}),
        (node("a-0", taints=[TAINT]), {}),
        (
            node("a-0", taints=[TAINT | {"effect": "NoExecute"}]),
            {"tolerations": [{"operator": "Exists", "tolerationSeconds": 5}]},
        ),
        (node("a-0", pool="other"), {}),
        (node("a-0", block=None), {}),
        (node("a-0", gpus=7), {}),
        (node("a-0"), {"nodeSelector": {HOST: "a-1"}}),
        (node("a-0"), affinity(matchFields=[{"key": "metadata.name"} | ONLY_THE_SECOND])),
        (node("a-0"), affinity(matchExpressions=[{"key": HOST} | ONLY_THE_SECOND])),
    ],
)
def test_a_node_that_would_not_take_the_pod_is_left_out(first, pod):
    world = cluster_of(first, node("a-1")).start("one", pods(1, pod=pod))
    assert world.hosts("one") == ["a-1"]
    assert world.start("two", pods(1, pod=pod)).having("Admitted") == ["one"]


def test_the_flavors_tolerations_count_and_a_node_is_known_by_its_hostname_label():
    tainted = node("a-0", taints=[TAINT], labels={HOST: "inner-name"})
    flavor = pool(tolerations=[{"key": "special", "operator": "Exists"}])
    world = cluster_of(tainted, flavor, bound_pod("x", "a-0", 4)).start("w", pods(1, 4))
    assert world.hosts("w") == ["inner-name"]
    assert world.start("more", pods(1, 1)).having("Admitted") == ["w"]


def test_a_pod_counts_once_and_until_it_is_gone():
    world = cluster_of(node("a-0")).start("first", pods(1, 4)).run_pods("first", 4)
    world.start("second", pods(1, 4)).start("third", pods(1, 4))
    assert world.having("Admitted") == ["first", "second"]

    assert world.finish("first").settle().having("Admitted") == ["second"]
    assert world.end_pods("first").having("Admitted") == ["second", "third"]


def test_a_pod_that_is_larger_than_its_booking_or_has_none_counts_in_full():
    world = cluster_of(node("a-0")).start("w", pods(1, 2)).run_pods("w", 4)
    world.add(bound_pod("stray", "a-0", 2, workload="nobody"))
    assert world.start("three", pods(1, 3)).start("two", pods(1, 2)).having("Admitted") == [
        "two",
        "w",
    ]


def test_queues_that_share_no_quota_share_the_nodes():
    world = cluster_of(node("a-0"), gpu_queue("other"))
    for name, queue in (("one", "q"), ("two", "other")):
        world.add(gang(name, pods(1), queue=queue))
    [first] = world.settle().having("Admitted")
    assert len(world.finish(first).settle().having("Admitted")) == 1


def test_small_jobs_are_packed_so_that_nodes_and_racks_stay_whole():
    world = cluster_of(*racks(a=2, b=2), bound_pod("x", "b-1", 5))
    for name in "abcde":
        world.start(name, pods(1, 1))
    assert [world.hosts(name)[0] for name in "abcde"] == ["b-1"] * 3 + ["b-0"] * 2


def test_a_required_domain_is_the_tightest_and_is_filled_with_few_nodes():
    sizes = [node(f"a-{number}", gpus=gpus) for number, gpus in enumerate((4, 4, 3, 1))]
    world = cluster_of(*sizes, *racks(b=2)).start("w", pods(9, 1, required=RACK))
    assert world.hosts("w") == ["a-0"] * 4 + ["a-1"] * 4 + ["a-3"]


def test_a_preferred_level_widens_one_step_at_a_time():
    world = cluster_of(*racks(a=2, b=1), node("c-0", block="far"), node("d-0", block="far"))
    assert world.start("w", pods(3, preferred=RACK)).racks("w") == {"a", "b"}
    assert world.finish("w").start("all", pods(5, preferred=RACK)).racks("all") == set("abcd")


def test_each_slice_lies_in_one_domain_and_has_adjacent_ranks():
    world = cluster_of(*racks(a=3, b=1, c=2)).start("w", pods(4, slices=[(RACK, 2)]))
    assert world.hosts("w") == ["a-0", "a-1", "c-0", "c-1"]


def test_partial_admission_gives_whole_slices():
    world = cluster_of(*racks(a=3, b=3)).start("w", pods(8, min_count=1, slices=[(RACK, 2)]))
    assert world.hosts("w") == ["a-0", "a-1", "b-0", "b-1"]


def test_a_leader_shares_its_workers_domain_and_does_not_take_their_room():
    group = {"required": RACK, "podSetGroupName": "g"}
    world = cluster_of(*racks(a=2, b=2), node("b-small", gpus=1), node("c-small", gpus=1))
    world.start("w", pods(1, 1, "leader", **group), pods(2, 8, "workers", **group))
    assert world.hosts("w", "leader") + world.hosts("w", "workers") == ["b-small", "b-0", "b-1"]


@pytest.mark.parametrize("level", [RACK, "tier:1"])
def test_a_whole_job_takes_one_domain_even_across_flavors(level):
    nodes = (*racks(a=3, b=3), node("b-cpu", gpus=0, pool="cpu"), node("c-cpu", gpus=0, pool="cpu"))
    world = cluster_of(*nodes, pool("cpu"), flavors=("cpu", "gpu"))
    sets = pods(1, 0, "head"), pods(2, 8, "large"), pods(2, 4, "small")
    world.start("ray", *sets, annotations={"required_topology": level})
    assert world.racks("ray") == {"b"}
    assert world.hosts("ray", "head") == ["b-cpu"]


@pytest.mark.parametrize(("tier", "most"), [(0, 1), (1, 2), (2, 3), (3, 4), (99, 4)])
def test_tiers_count_up_from_the_host(tier, most):
    world = cluster_of(*racks(a=2, b=1), node("c-0", block="far"))
    for name, count in (("more", most + 1), ("most", most)):
        world.start(name, pods(count), annotations={"required_topology": f"tier:{tier}"})
    assert world.having("Admitted") == ["most"]


def test_a_job_that_grows_stays_in_its_domain_and_holds_up_no_other():
    whole = {"required_topology": RACK}
    world = cluster_of(*racks(a=2, b=3)).start("first", pods(1), owner="job", annotations=whole)
    for name in ("second", "third"):
        world.start(name, pods(1), owner="job", annotations=whole | {"extends": "job"})
    world.start("other", pods(1), owner="other", annotations=whole)
    assert [world.hosts(name) for name in ("second", "third", "other")] == [["a-1"], None, ["b-0"]]


def test_a_pod_set_that_grows_stays_in_its_own_domain():
    world = cluster_of(*racks(a=3, b=1)).start("first", pods(2, required=RACK), owner="job")
    world.add(node("0-0"))
    world.start("more", pods(1, required=RACK), owner="job", annotations={"extends": "job"})
    assert world.hosts("more") == ["a-2"]


def test_a_flavor_with_quota_and_no_room_gives_way_to_the_next_at_once():
    objects = (node("a-0"), node("b-0", pool="spare"), pool("spare"), flavor("cloud"))
    world = cluster_of(*objects, flavors=("gpu", "spare", "cloud"))
    for name in "abc":
        world.add(gang(name, pods(1)))
    world.deliver("Workload")
    world.turn()
    assert [world.assigned(name)[0][GPU] for name in "abc"] == ["gpu", "spare", "cloud"]
    assert world.hosts("c") is None
    assert "asks" not in world.start("asks", pods(1, preferred=RACK)).having("Admitted")


def test_a_topology_that_ends_above_the_host_still_gets_each_pod_a_node():
    world = cluster_of(topology(BLOCK, RACK), *racks(a=1)).start("w", pods(2, 4, required=RACK))
    [assignment] = world.assigned("w", "topologyAssignment")
    assert read_assignment(assignment) == ([BLOCK, RACK, HOST], [(("b", "a", "a-0"), 2)])


def test_nothing_is_placed_or_lost_until_nodes_and_pods_are_both_listed():
    world = cluster_of(*racks(a=2), flavor("cloud"), flavors=("gpu", "cloud")).start("old", pods(1))
    world.mark_listed(["Pod"], listed=False)
    world.delete("a-0", "Node").start("new", pods(1))
    assert (world.hosts("old"), world.having("Admitted")) == (["a-0"], ["old"])

    world.mark_listed()
    assert world.settle().hosts("old") == ["a-1"]
    assert world.assigned("new") == [{GPU: "cloud"}]
