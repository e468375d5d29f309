"""Which node each gated pod is sent to, and which pods and places are given up."""

from dataclasses import replace
from random import Random

import pytest

from shared.api.kueue.topology import HOSTNAME_LABEL
from shared.api.kueue.topology_annotations import (
    POD_INDEX_OFFSET,
    POD_SET_LABEL,
    POD_SET_UNCONSTRAINED,
    TOPOLOGY_GATE,
    WORKLOAD_ANNOTATION,
)
from shared.api.kueue.topology_assignment import read_assignment
from shared.api.kueue.workload import Workload
from tests.unit.workers.jobframework.test_leaves import SLICED, after, hosts_of, on_hosts, placed
from tests.unit.workers.jobframework.test_workloads import request
from workers.controllers.ungater.decide import decide
from workers.controllers.ungater.pod_states import Pod, trim_pod
from workers.controllers.ungater.unused_places import without_unused_places
from workers.jobframework.decide import Action, reclaimable
from workers.jobframework.job_workload import JobWorkload

LWS_INDEX = "leaderworkerset.sigs.k8s.io/worker-index"


def workload(hosts, *conditions, status=None, **request):
    pod_set = {
        "count": len(hosts),
        "template": {},
        "topologyRequest": {"podIndexLabel": "i"} | request,
    }
    assignment = {"name": "main", "topologyAssignment": on_hosts(hosts) if hosts else None}
    common = {"status": "True", "reason": "Why", "message": "so", "lastTransitionTime": "t"}
    status = (status or {}) | {
        "admission": {"clusterQueue": "cq", "podSetAssignments": [assignment]},
        "conditions": [common | {"type": each} for each in ("Admitted", *conditions)],
    }
    return Workload.read(
        {"metadata": {"name": "w"}, "spec": {"podSets": [pod_set]}, "status": status}
    )


def manifest(name, spec, labels=None, annotations=None):
    metadata = {"name": name, "namespace": "ns", "uid": name, "resourceVersion": "1"}
    metadata["labels"] = {POD_SET_LABEL: "main"} | {k: str(v) for k, v in (labels or {}).items()}
    metadata["annotations"] = {WORKLOAD_ANNOTATION: "w"} | (annotations or {})
    return {"metadata": metadata, "spec": spec}


def gated(name, annotations=None, spec=None, **labels):
    spec = {"schedulingGates": [{"name": TOPOLOGY_GATE}]} | (spec or {})
    return Pod.from_trimmed(trim_pod(manifest(name, spec, labels, annotations)))


def standing(name, host, *, bound=True):
    spec = {"nodeSelector": {HOSTNAME_LABEL: host}} | ({"nodeName": host} if bound else {})
    return Pod.from_trimmed(trim_pod(manifest(name, spec, {}, {POD_SET_UNCONSTRAINED: "true"})))


def sent(admitted, *pods):
    return {pod.uid: to.get(HOSTNAME_LABEL) for pod, to in decide(admitted, pods).ungate}


def displaced(admitted, *pods):
    return [pod.uid for pod in decide(admitted, pods).displace]


def test_a_pod_goes_to_the_node_of_its_rank():
    assert sent(workload("aabc"), gated("x", i=3), gated("y", i=1)) == {"x": "c", "y": "a"}


def test_the_jobs_of_a_jobset_follow_each_other():
    jobs = workload("aabbcc", subGroupIndexLabel="job", subGroupCount=3)

    assert sent(jobs, gated("x", i=0, job=2), gated("y", i=1, job=1)) == {"x": "c", "y": "b"}


def test_workers_that_count_from_one_begin_at_the_first_place():
    assert sent(workload("abc"), gated("x", {POD_INDEX_OFFSET: "1"}, i=2)) == {"x": "b"}
    group = workload("abc", podIndexLabel=LWS_INDEX, podSetGroupName="g")
    assert sent(group, gated("x", **{LWS_INDEX: 2})) == {"x": "b"}
    assert sent(workload("abc", podSetGroupName="g"), gated("x", i=2)) == {"x": "c"}


@pytest.mark.parametrize("labels", [{}, {"i": "one"}, {"i": 7}, {"i": 0}, {"i": -1}])
def test_a_pod_without_a_usable_rank_takes_what_is_left(labels):
    pods = standing("s", "a"), gated("x", **labels), gated("y", i=1)

    assert sent(workload("abc"), *pods) == {"x": "c", "y": "b"}


def test_a_pod_too_many_stays_gated():
    assert sent(workload("a"), standing("s", "a"), gated("x", i=0)) == {}


def test_no_node_gets_more_pods_than_it_has_places():
    random = Random(0)
    for _ in range(100):
        hosts = random.choices("abc", k=random.randint(1, 6))
        there = random.sample(hosts, random.randint(0, len(hosts)))
        pods = [standing(f"s{n}", host) for n, host in enumerate(there)]
        pods += [gated(f"g{n}", i=random.randint(0, 7)) for n in range(len(hosts))]

        assert sorted([*there, *sent(workload(hosts), *pods).values()]) == sorted(hosts)


def test_no_pod_is_sent_on_an_admission_that_has_ended_or_to_a_lost_node():
    assert sent(workload("a", "Evicted"), gated("x", i=0)) == {}
    lost = workload("ab", status={"unhealthyNodes": [{"name": "a"}]})
    assert sent(lost, gated("x", i=0), gated("y", i=1)) == {"y": "b"}


def test_a_gate_is_only_lifted_if_there_is_no_assignment_or_the_pod_has_its_node():
    assert sent(workload(""), gated("x")) == {"x": None}
    pinned = gated("x", spec={"nodeSelector": {HOSTNAME_LABEL: "b"}}, i=0)
    assert sent(workload("ab"), pinned, gated("y", i=1)) == {"x": None, "y": "a"}


def test_only_the_pods_of_a_replaced_node_leave():
    pods = standing("x", "a"), standing("y", "b"), standing("z", "a", bound=False)

    assert displaced(workload("cbc"), *pods) == ["x", "z"]


def test_a_pod_too_many_on_a_node_leaves_only_if_it_has_not_started():
    assert displaced(workload("ab"), standing("x", "a", bound=False), standing("y", "a")) == ["x"]
    assert displaced(workload("ab"), standing("x", "a"), standing("y", "a")) == []


def test_pods_that_are_ending_or_run_by_quota_alone_are_not_kept():
    ended = manifest("x", {"schedulingGates": [{"name": TOPOLOGY_GATE}]})

    assert "workload" not in trim_pod(ended | {"status": {"phase": "Failed"}})
    assert "workload" not in trim_pod(manifest("y", {"nodeSelector": {HOSTNAME_LABEL: "a"}}))


def test_a_job_that_has_shrunk_keeps_only_the_places_of_its_pods():
    status = {"reclaimablePods": [{"name": "main", "count": 2}]}
    shrunk, pods = workload("aabc", status=status), [standing("x", "c"), standing("y", "a")]

    kept = read_assignment(without_unused_places(shrunk, pods)["main"])

    assert kept.domains == [(("a",), 1), (("c",), 1)]
    assert without_unused_places(shrunk, [pods[0], gated("y")]) == {}
    assert without_unused_places(shrunk, [pods[0], standing("y", "lost")]) == {}
    assert without_unused_places(workload("aabc", status=status, podSetSliceSize=2), pods) == {}


def shrunk_to(before, hosts):
    """The job keeps the pods in `hosts`, and the ungater gives back what it can."""
    shrunk = after(Action.SHRINK, before, *hosts)
    status = shrunk.obj["status"]
    status["reclaimablePods"] = [{"name": "w", "count": reclaimable(shrunk)["w"]}]
    pods = [replace(standing(str(index), host), pod_set="w") for index, host in hosts.items()]
    if smaller := without_unused_places(Workload.read(shrunk.obj), pods):
        status["admission"]["podSetAssignments"][0]["topologyAssignment"] = smaller["w"]
    return JobWorkload.read(shrunk.obj)


def places_of(admitted):
    [assignment] = admitted.model.status.admission.pod_set_assignments
    return "".join(leaf[0] * n for leaf, n in read_assignment(assignment.topology_assignment)[1])


def test_a_finished_slice_gives_its_nodes_back_and_the_others_keep_their_ranks():
    whole = placed("abcdefgh", of=request(templates={"w": SLICED}, sizes={"w": 8}))

    first = shrunk_to(whole, {1: "b", 4: "e", 5: "f", 7: "h"})
    assert (places_of(first), hosts_of(first, 1, 4, 5, 7)) == ("abefgh", "befh")

    second = shrunk_to(first, {1: "b", 5: "f", 7: "h"})
    assert (places_of(second), hosts_of(second, 1, 5, 7)) == ("abefgh", "bfh")

    assert hosts_of(after(Action.SHRINK, second, 5, 7), 5, 7) == "fh"
    third = shrunk_to(second, {5: "f", 7: "h"})
    assert (places_of(third), hosts_of(third, 5, 7)) == ("efgh", "fh")


def test_a_slice_stays_while_a_pod_of_another_stands_on_its_node():
    whole = placed("abcd", of=request(templates={"w": SLICED}, sizes={"w": 4}))

    assert places_of(shrunk_to(whole, {2: "c", 3: "a"})) == "abcd"
