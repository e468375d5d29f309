"""Lost nodes, and lost records of which nodes were given."""

import orjson
import pytest

from shared.kube.errors import ApiError
from tests.support.placement import RACK, gang, gpu_queue, node, pods, racks
from tests.support.placement_world import cluster_of
from tests.support.quota_world import Store


def test_lost_nodes_are_replaced_in_their_domain_and_other_ranks_stay():
    world = cluster_of(*racks(a=6, b=7)).start("w", pods(4, required=RACK), owner="w")
    world.add(gang("newcomer", pods(2, required=RACK)))
    world.delete("a-0", "Node").edit("a-2", "Node", spec={"unschedulable": True}).settle()

    assert world.hosts("w") == ["a-4", "a-1", "a-5", "a-3"]
    assert world.racks("newcomer") == {"b"}
    [event] = [each for each in world.events if each.reason == "NodesReplaced"]
    assert "a-0 is gone" in event.message


def test_it_is_evicted_only_if_its_domain_has_no_room():
    world = cluster_of(*racks(a=2, b=3)).start("w", pods(2, required=RACK), owner="w")
    reason, message = world.delete("a-1", "Node").settle().condition("w", "Evicted")
    assert reason == "NodeFailures"
    assert "a-1 is gone" in message
    assert world.release("w").settle().racks("w") == {"b"}


def test_a_preferred_gang_takes_the_nearest_node_and_else_any():
    world = cluster_of(*racks(a=3), node("0-0", block="far")).start("w", pods(2, preferred=RACK))
    assert world.delete("a-0", "Node").settle().hosts("w") == ["a-2", "a-1"]
    assert world.delete("a-1", "Node").settle().hosts("w") == ["a-2", "0-0"]


def test_a_broken_slice_is_mended_in_its_rack_and_a_lost_one_moves_whole():
    world = cluster_of(*racks(a=2, b=3, c=4), node("d-0")).start("w", pods(4, slices=[(RACK, 2)]))
    assert world.hosts("w") == ["a-0", "a-1", "b-0", "b-1"]
    for name in ("a-0", "a-1", "b-1"):
        world.delete(name, "Node")
    assert world.settle().hosts("w") == ["c-0", "c-1", "b-0", "b-2"]


def test_a_pod_set_that_lost_its_only_node_stays_with_the_rest_of_its_job():
    world = cluster_of(*racks(a=3), node("b-0"))
    world.start("w", pods(1, name="x"), pods(1, name="y"), annotations={"required_topology": RACK})
    assert world.delete(world.hosts("w", "x")[0], "Node").settle().hosts("w", "x") == ["a-2"]


def test_a_slice_that_was_added_to_a_job_is_mended_in_its_own_rack():
    sliced = pods(2, slices=[(RACK, 2)])
    world = cluster_of(*racks(a=2, b=3)).start("first", sliced, owner="job")
    world.start("more", sliced, owner="job", annotations={"extends": "job"})
    assert world.delete("b-0", "Node").settle().hosts("more") == ["b-2", "b-1"]


def test_a_node_is_not_lost_while_a_pod_runs_on_it():
    world = cluster_of(*racks(a=2)).start("w", pods(1)).run_pods("w")
    assert world.edit("a-0", "Node", spec={"unschedulable": True}).settle().hosts("w") == ["a-0"]
    assert world.delete("w-0", "Pod").settle().hosts("w") == ["a-1"]


def test_the_node_of_a_pod_that_has_finished_is_not_missed():
    world = cluster_of(*racks(a=2)).start("w", pods(2), owner="w").run_pods("w")
    world.end_pod("w-0").edit("w", status={"reclaimablePods": [{"name": "main", "count": 1}]})
    assert world.delete("a-0", "Node").settle().having("Evicted") == []


def hold_back_a_write(world):
    """Admission's next write to a Workload times out, and may land whenever the test likes."""
    held = []

    def intercept(kind, write):
        if kind != "Workload" or held:
            return write()
        held.append(write)
        raise ApiError(504, "timeout")

    world.api.intercept = intercept
    return held


@pytest.mark.parametrize("lands_first", [True, False])
@pytest.mark.parametrize("is_replacement", [False, True])
def test_a_write_in_flight_when_redis_is_lost_books_no_node_twice(is_replacement, lands_first):
    world = cluster_of(node("a-0"), gpu_queue("other"))
    if is_replacement:
        world.start("w", pods(1)).delete("a-0", "Node").add(node("a-1"))
    else:
        world.add(gang("w", pods(1)))
    held = hold_back_a_write(world)
    world.settle()
    world.store = Store()
    world.add(gang("rival", pods(1), queue="other"))
    world.relist()
    world.turn()  # It meets the fence, and lists again.

    if lands_first:
        held[0]()
    world.turn()  # It has not heard whether the write has landed.
    world.settle(60)
    if not lands_first:
        with pytest.raises(ApiError):
            held[0]()

    assert len(world.having("Admitted")) == 1
    assert world.hosts(*world.having("Admitted")) == ["a-1" if is_replacement else "a-0"]


def test_a_preemptor_keeps_its_domain_when_redis_is_lost():
    preemption = {"withinClusterQueue": "LowerPriority"}
    world = cluster_of(*racks(a=2), gpu_queue("other"), preemption=preemption)
    world.start("victim", pods(1), owner="victim")
    world.start("urgent", pods(2, required=RACK), priority=5).start("thief", pods(1), queue="other")
    world.store = Store()
    world.relist()
    assert world.settle().release("victim").settle().having("Admitted") == ["urgent"]


def test_the_fence_is_no_larger_for_a_larger_gang():
    def record(size):
        world = cluster_of(*racks(a=size))
        hold_back_a_write(world)
        [fence] = world.start("w", pods(size)).api.objects["ConfigMap"].values()
        assert orjson.loads(fence["data"]["promises"])
        return len(fence["data"]["promises"])

    assert record(100) < record(1) + 20


def test_a_workload_that_takes_no_write_holds_up_placement_only_for_a_while():
    world = cluster_of(*racks(a=2))
    hold_back_a_write(world)
    world.start("stuck", pods(1))
    request = world.api.request

    def refuse_it(method, path, *arguments, **options):
        if "workloads/stuck" in path:
            raise ApiError(403, "refused")
        return request(method, path, *arguments, **options)

    world.api.request, world.store = refuse_it, Store()
    world.relist()
    assert world.start("next", pods(1)).settle(60).having("Admitted") == []
    assert world.settle(60).having("Admitted") == ["next"]
