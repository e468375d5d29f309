"""Which node each pod that we start is sent to."""

import pytest

from shared.api.kueue.topology import HOSTNAME_LABEL
from shared.api.kueue.topology_assignment import TopologyAssignment, write_assignment
from tests.unit.workers.jobframework.test_topology_requests import annotated
from tests.unit.workers.jobframework.test_workloads import ids, request, template, workload
from workers.jobframework.decide import Action, Change, reclaimable
from workers.jobframework.job_workload import JobWorkload
from workers.jobframework.patches import patch_for
from workers.jobframework.placement import PlacementConflict, on_leaves, with_gate

SLICED = annotated({"slice-required-topology": "rack", "slice-size": "2"})


def on_hosts(hosts):
    """One letter for each rank."""
    return write_assignment(TopologyAssignment([HOSTNAME_LABEL], [((host,), 1) for host in hosts]))


def placed(hosts, pods=None, **options):
    obj = workload(pods or len(hosts), "Admitted", **options).obj
    obj["status"]["admission"]["podSetAssignments"][0]["topologyAssignment"] = on_hosts(hosts)
    return JobWorkload.read(obj)


def after(action, before, *indexes, asked=None):
    change = Change(action, before, {("w", index) for index in indexes})
    patch = patch_for(change, asked or request(), 0)["metadata"]["annotations"]
    merged = before.obj["metadata"]["annotations"] | patch
    metadata = before.obj["metadata"] | {"annotations": {k: v for k, v in merged.items() if v}}
    return JobWorkload.read(before.obj | {"metadata": metadata})


def hosts_of(admitted, *indexes, standing=""):
    pods = {("w", index): template() | {"metadata": {}} for index in indexes}
    result = on_leaves(pods, admitted, "w", [{HOSTNAME_LABEL: host} for host in standing])
    return "".join(result["w", i]["spec"]["nodeSelector"][HOSTNAME_LABEL] for i in indexes)


def test_a_pod_gets_the_node_of_its_rank_in_whichever_order_they_are_made():
    assert hosts_of(placed("aabc"), 3, 0) == "ca"
    assert hosts_of(placed("aabc"), 1, 2, standing="ac") == "ab"


def test_the_pods_of_a_replaced_node_go_to_the_new_ones():
    assert hosts_of(placed("zcbb"), 0, 1, standing="bb") == "zc"


def test_a_pod_takes_the_free_place_among_pods_that_kueue_placed_without_ranks():
    assert hosts_of(placed("abc"), 0, standing="ab") == "c"


def test_a_pod_keeps_its_rank_when_others_finish():
    shrunk = after(Action.SHRINK, after(Action.SHRINK, placed("abcd"), 1, 2, 3), 2, 3)

    assert hosts_of(shrunk, 2, 3) == "cd"


def test_the_pods_that_a_partial_admission_chose_are_ranked_among_themselves():
    partial = after(Action.COVER_ADMITTED, placed("ab", ids(4), admitted=2), 1, 3)

    assert hosts_of(partial, 1, 3) == "ab"


def test_a_job_that_is_partly_done_asks_for_whole_slices_and_is_charged_for_its_pods():
    asked = request(templates={"w": SLICED}, sizes={"w": 6})
    again = placed("aabb", {("w", 1), ("w", 4), ("w", 5)}, of=asked)

    assert (again.model.spec.pod_sets[0].count, reclaimable(again)) == (4, {"w": 1})
    assert hosts_of(again, 1, 4, 5) == "abb"


def test_a_size_that_does_not_divide_is_left_for_admission_to_name():
    asked = request(templates={"w": SLICED}, sizes={"w": 3})

    assert workload(3, of=asked).model.spec.pod_sets[0].count == 3


def test_an_assignment_with_too_few_places_is_named():
    with pytest.raises(PlacementConflict, match="too few places"):
        hosts_of(placed("a", ids(2)), 0, 1)


def test_only_a_template_with_an_assignment_is_gated_and_only_once():
    own = template(schedulingGates=[{"name": "own"}])
    gated = with_gate(own, placed("a").model, "w")

    assert gated["spec"]["schedulingGates"] == [
        {"name": "own"},
        {"name": "kueue.x-k8s.io/topology"},
    ]
    assert with_gate(gated, placed("a").model, "w") == gated
    assert with_gate(own, workload(1, "Admitted").model, "w") == own
