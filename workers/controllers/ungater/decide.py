"""Decides which of a Workload's pods go to which leaf, and which must leave theirs. No I/O."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from shared.api.conditions import is_true
from shared.api.indexes import number_in
from shared.api.kueue.common import GROUP
from shared.api.kueue.topology import HOSTNAME_LABEL, TopologyRequest
from shared.api.kueue.workload import PodSet, Workload
from shared.api.kueue.workload_status import ADMITTED, EVICTED, FINISHED
from workers.controllers.ungater.pod_states import Pod
from workers.jobframework.leaves import Leaves

_COUNTED_WITH_THE_LEADER = (
    "leaderworkerset.sigs.k8s.io/worker-index",
    f"{GROUP}/pod-group-pod-index",
)


@dataclass
class Plan:
    ungate: list[tuple[Pod, dict[str, str]]] = field(default_factory=list)
    """Each with what to add to its node selector."""
    displace: list[Pod] = field(default_factory=list)
    """These are held to a leaf that has no place for them. Their job will make others."""


def is_admitted(workload: Workload) -> bool:
    conditions = workload.status.conditions
    has_ended = is_true(conditions, EVICTED) or is_true(conditions, FINISHED)
    return bool(workload.status.admission) and is_true(conditions, ADMITTED) and not has_ended


def decide(workload: Workload, pods: Sequence[Pod]) -> Plan:
    plan, by_set = Plan(), defaultdict(list)
    if not is_admitted(workload):
        return plan
    for pod in sorted(pods, key=lambda pod: pod.metadata["name"]):
        by_set[pod.pod_set].append(pod)
    for name, members in by_set.items():
        if leaves := Leaves.of(workload.status.admission, name):
            _plan_pod_set(plan, workload, leaves, members)
        else:
            plan.ungate += [(pod, {}) for pod in members if pod.is_gated]
    return plan


def _plan_pod_set(plan: Plan, workload: Workload, leaves: Leaves, pods: Sequence[Pod]) -> None:
    displaced = {pod.uid: pod for pod in _without_a_place(leaves, pods)}
    plan.displace += displaced.values()
    held = [p for p in pods if leaves.leaf_of(p.node_selector) and p.uid not in displaced]
    waiting = {p.uid: p for p in pods if p.is_gated and not leaves.leaf_of(p.node_selector)}
    ranks = {uid: _rank(workload, pod) for uid, pod in waiting.items()}
    in_order = dict(sorted(ranks.items(), key=lambda each: (each[1] is None, each[1])))
    selectors = leaves.assign(in_order, (pod.node_selector for pod in held))

    plan.ungate += [(pod, {}) for pod in held if pod.is_gated]
    lost = {node.get("name", "") for node in workload.status.unhealthy_nodes}
    plan.ungate += [
        (waiting[uid], selector)
        for uid, selector in selectors.items()
        if selector.get(HOSTNAME_LABEL) not in lost
    ]


def _without_a_place(leaves: Leaves, pods: Sequence[Pod]) -> Iterator[Pod]:
    """The pods of a node that was replaced. Also one too many that a stalled worker has sent to a
    leaf, which would wait there for ever."""
    room = Counter(leaves.sizes)
    for pod in sorted(pods, key=lambda pod: not pod.bound):
        if leaf := leaves.leaf_of(pod.node_selector):
            room[leaf] -= 1
            if leaf not in leaves.sizes or (room[leaf] < 0 and not pod.bound):
                yield pod


def _rank(workload: Workload, pod: Pod) -> int | None:
    pod_set = next((each for each in workload.spec.pod_sets if each.name == pod.pod_set), None)
    if pod_set is None:
        return None
    request = _request_of(pod_set)
    if (index := number_in(pod.labels.get(request.pod_index_label, ""), -1)) < 0:
        return None
    if request.sub_group_index_label:
        if (subgroup := number_in(pod.labels.get(request.sub_group_index_label, ""), -1)) < 0:
            return None
        index += subgroup * (pod_set.count // (request.sub_group_count or 1))
    if pod.index_offset is not None:
        return index - pod.index_offset
    follows_a_leader = request.pod_set_group_name and pod_set.count > 1
    return index - bool(follows_a_leader and request.pod_index_label in _COUNTED_WITH_THE_LEADER)


def _request_of(pod_set: PodSet) -> TopologyRequest:
    return TopologyRequest.read(pod_set.topology_request or {})
