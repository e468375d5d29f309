"""What a large cluster's turn leaves for the next, so that it need not read unchanged workers."""

from collections import defaultdict
from collections.abc import Collection, Sequence, Set
from functools import cached_property
from typing import Self

from pydantic import BaseModel

from shared.api.indexes import Indexes, format_indexes, parse_indexes
from shared.api.ray.cluster import RayCluster
from shared.api.ray.groups import WorkerGroup
from workers.controllers.ray_cluster.manifests import PodPosition, pod_name
from workers.controllers.ray_cluster.pod_states import Pod
from workers.controllers.ray_cluster.unread_workers import UnreadWorkers, WorkerState
from workers.jobframework.pod_status import is_worth_summarizing


class PodSummary(BaseModel):
    replicas: list[tuple[WorkerState, str]]
    others: list[str]
    """The names of the pods that every turn reads, such as the head and those that have crashed."""

    @classmethod
    def of(
        cls,
        cluster: RayCluster,
        cached: Sequence[Pod],
        unread: UnreadWorkers,
        being_deleted: Collection[str],
    ) -> Self | None:
        if not is_worth_summarizing(len(cached) + unread.count):
            return None
        by_state, others = defaultdict(Indexes, unread.by_state), []
        groups = _single_host_groups(cluster)
        for pod in cached:
            if _is_healthy(pod) and pod.uid not in being_deleted and _is_ours(cluster, groups, pod):
                by_state[WorkerState.of(pod)] |= {pod.replica}
            else:
                others.append(pod.name)
        replicas = [(state, format_indexes(each)) for state, each in by_state.items()]
        return cls(replicas=replicas, others=others) if replicas else None

    def holds_for(self, cluster: RayCluster) -> bool:
        return {state.group for state in self._by_state} <= _single_host_groups(cluster).keys()

    def names_to_read(self, cluster: RayCluster, changed: Set[str]) -> list[str]:
        """Besides the changed pods. A state's lowest replica is read, since the status names it."""
        names, groups = list(self.others), _single_host_groups(cluster)
        for group in groups.values():
            names += group.scale_strategy.workers_to_delete
        for state, replicas in self._by_state.items():
            positions = (PodPosition(groups[state.group], replica) for replica in replicas)
            of_state = (pod_name(cluster, position, state.series) for position in positions)
            if lowest := next((name for name in of_state if name not in changed), None):
                names.append(lowest)
        return names

    def unread(
        self, cluster: RayCluster, present: Sequence[Pod], gone: Sequence[Pod], in_cache: int
    ) -> UnreadWorkers | None:
        """None if the cache has lost a pod without mail, or if two pods compete for a replica."""
        groups, read = _single_host_groups(cluster), defaultdict(set)
        for pod in (*present, *gone):
            if _is_ours(cluster, groups, pod):
                read[pod.group, pod.series].add(pod.replica)
        rest = {s: each - read[s.group, s.series] for s, each in self._by_state.items()}
        unread = UnreadWorkers({state: each for state, each in rest.items() if each})
        is_complete = len(present) + unread.count == in_cache
        has_rivals = len(unread.ids) < unread.count or any(
            pod.replica in unread.in_group(pod.group) for pod in present if not pod.deleting
        )
        return unread if is_complete and not has_rivals else None

    @cached_property
    def _by_state(self) -> dict[WorkerState, Indexes]:
        return {state: parse_indexes(text) for state, text in self.replicas}


def _single_host_groups(cluster: RayCluster) -> dict[str, WorkerGroup]:
    """In any other group, a change to one pod concerns the rest of its replica."""
    groups = cluster.spec.worker_group_specs
    return {group.group_name: group for group in groups if group.num_of_hosts == 1}


def _is_healthy(pod: Pod) -> bool:
    return not (pod.deleting or pod.ended or pod.crashed_at or pod.unnumbered)


def _is_ours(cluster: RayCluster, groups: dict[str, WorkerGroup], pod: Pod) -> bool:
    """Whether its name follows from its replica. Those that KubeRay gave do not."""
    if pod.group not in groups or (pod.position, pod.host) != (pod.replica, 0):
        return False
    return pod.name == pod_name(cluster, PodPosition(groups[pod.group], pod.replica), pod.series)
